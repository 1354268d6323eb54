// The library: `connect()` and the public types. Each method is documented in types/holdfast.ts.

import { check } from "./admin/check.ts";
import type { ConnectOptions, Context } from "./context/context.ts";
import { createContext } from "./context/create-context.ts";
import { withExplainedErrors } from "./context/explain-error.ts";
import type { SuppressOptions } from "./scans/suppress.ts";
import type { Holdfast } from "./types/holdfast.ts";

export type { FindingStatus, Level, Severity } from "../activities/findings/index.ts";
export type { Collected } from "../activities/gc/index.ts";
export type { FailingReceiver } from "../activities/notify/index.ts";
export type {
  AgentToolDefinition,
  AgentToolHandler,
  ExecResult,
  Registry,
  SandboxBackend,
  SandboxFolder,
  SandboxRequest,
  SessionConfiguration,
  SetupCallback,
  SetupOptions,
  SetupSession,
} from "../activities/plugins/index.ts";
export type {
  ChangedFile,
  Changes,
  Choice,
  Decision,
  ErrorCode,
  FailureKind,
  FixedFinding,
  FixOutcome,
  MessageKind,
  Reason,
  RepoOutcome,
  ScanOutcome,
  SessionEvent,
  Usage,
} from "../workflows/contract/index.ts";
export { HoldfastError } from "../workflows/contract/index.ts";
export type { AgentInfo } from "./admin/agents.ts";
export type { Checked } from "./admin/check.ts";
export type { GcOptions } from "./admin/gc.ts";
export type { InitOptions } from "./admin/init.ts";
export type { WorkerOptions } from "./cluster/worker.ts";
export type { AdHocScan } from "./config/ad-hoc.ts";
export type { ApprovalOptions } from "./config/approval/load-approved.ts";
export type { ConnectOptions } from "./context/context.ts";
export type { Diagnosis } from "./doctor/diagnosis.ts";
export type { DatabaseChange } from "./engine/change-database.ts";
export type { Budget, Progress, SessionStatus } from "./engine/session-status.ts";
export type { EngineStatus } from "./engine/status.ts";
export type { EngineUnit } from "./engine/systemd-unit.ts";
export type { FixOptions } from "./fixes/fix.ts";
export type { Fix, FixRun } from "./fixes/fix-types.ts";
export type { FixFilters, FixLookup } from "./fixes/fixes.ts";
export type { Finding, FindingFilters, FindingsReport, ReportedRepo } from "./scans/findings.ts";
export type { Gap } from "./scans/gaps.ts";
export type { HeldRun } from "./scans/run-waits.ts";
export type { AnyRun, Run, RunRepo, RunSummary } from "./scans/runs.ts";
export type { ScanOptions } from "./scans/scan.ts";
export type { Schedule } from "./scans/schedule-status.ts";
export type { SuppressOptions } from "./scans/suppress.ts";
export type { Trend } from "./scans/trend.ts";
export type { Decided, DecideOptions } from "./sessions/decide.ts";
export type { FollowOptions } from "./sessions/events.ts";
export type { ExecOptions } from "./sessions/exec.ts";
export type { DiffOptions, Screen } from "./sessions/inspect.ts";
export type { Interrupted } from "./sessions/interrupt.ts";
export type { Message, MessagesOptions } from "./sessions/messages.ts";
export type { PlannedChange } from "./sessions/preview.ts";
export type { Removed, RmOptions } from "./sessions/rm.ts";
export type { SendOptions, Sent } from "./sessions/send.ts";
export type { UpOptions, UpStatus } from "./sessions/up.ts";
export type { Dashboard, DashboardOptions, Holdfast } from "./types/holdfast.ts";

/**
 * Opens the library on a home. Nothing is created or contacted before a method needs it, and no engine is started
 * unless `startEngine` is set.
 */
export async function connect(connectOptions: ConnectOptions = {}): Promise<Holdfast> {
  const context = createContext(connectOptions);
  // Each method loads its own code, so that a command's start-up loads only what that command needs.
  const holdfast: Holdfast = {
    init: async (options) => (await import("./admin/init.ts")).init(context, connectOptions, options),
    check: () => check(context),
    agents: async () => (await import("./admin/agents.ts")).agents(context, connectOptions.file),
    up: async (options) => (await import("./sessions/up.ts")).up(context, options),
    previewUp: async (options) => (await import("./sessions/preview.ts")).previewUp(context, options),
    down: async (seats) => (await import("./sessions/down.ts")).down(context, seats),
    rm: async (seats, options) => (await import("./sessions/rm.ts")).rm(context, seats, options),
    ps: async (options) => (await import("./sessions/ps.ts")).ps(context, options),
    attach: async (seat) => (await import("./sessions/attach.ts")).attach(context, seat),
    screen: async (name) => (await import("./sessions/inspect.ts")).screen(context, name),
    exec: async (name, argv, options) => (await import("./sessions/exec.ts")).exec(context, name, argv, options),
    send: async (seat, text, options) => (await import("./sessions/send.ts")).send(context, seat, text, options),
    messages: async (seat, options) => (await import("./sessions/messages.ts")).messages(context, seat, options),
    withdraw: async (seat, id) => (await import("./sessions/messages.ts")).withdraw(context, seat, id),
    interrupt: async (seat) => (await import("./sessions/interrupt.ts")).interrupt(context, seat),
    diff: async (seat, options) => (await import("./sessions/inspect.ts")).diff(context, seat, options),
    fork: async (seat, name) => (await import("./sessions/fork.ts")).fork(context, seat, name),
    decisions: async (options) => (await import("./sessions/decide.ts")).decisions(context, options),
    decide: async (options) => (await import("./sessions/decide.ts")).decide(context, options),
    scan: async (name, options) => (await import("./scans/scan.ts")).scan(context, name, options),
    runs: async () => (await import("./scans/runs.ts")).runs(context),
    run: (async (runId) => (await import("./scans/runs.ts")).getRun(await context.link(), runId)) as Holdfast["run"],
    heldRuns: async ({ all } = {}) =>
      (await import("./scans/run-waits.ts")).heldRuns(await context.link(), all ? undefined : await context.fleet()),
    findingsOfRun: async (run, filters) =>
      (await import("./scans/findings.ts")).findingsOfRun(await context.link(), run, filters),
    cancel: (async (runId) =>
      (await import("./scans/runs.ts")).cancel(await context.link(), runId, context.onProgress)) as Holdfast["cancel"],
    schedules: async () => (await import("./scans/schedule-status.ts")).schedules(context),
    pauseSchedule: async (scan) => (await import("./scans/schedule-status.ts")).setSchedulePaused(context, scan, true),
    resumeSchedule: async (scan) =>
      (await import("./scans/schedule-status.ts")).setSchedulePaused(context, scan, false),
    findings: async (filters) => (await import("./scans/findings.ts")).findings(context, filters),
    findingsReport: async (filters) => (await import("./scans/findings.ts")).findingsReport(context, filters),
    trend: async () => (await import("./scans/trend.ts")).trend(context),
    suppress: (async (ids: string | readonly string[], options: SuppressOptions) =>
      (await import("./scans/suppress.ts")).suppress(context, ids, options)) as Holdfast["suppress"],
    fix: async (scan, options) => (await import("./fixes/fix.ts")).fix(context, scan, options),
    fixRun: async (runId) => (await import("./fixes/read-fixes.ts")).getFixRun(await context.link(), runId),
    fixes: async (filters) => (await import("./fixes/fixes.ts")).fixes(context, filters),
    getFix: async (id, options) => (await import("./fixes/fixes.ts")).getFix(context, id, options),
    fixPatch: async (fix) => (await import("./fixes/fixes.ts")).fixPatch(context, fix),
    async *logs(name, options) {
      yield* (await import("./sessions/logs.ts")).logs(context, name, options);
    },
    async *events(options) {
      yield* (await import("./sessions/events.ts")).events(context, options);
    },
    gc: async (options) => (await import("./admin/gc.ts")).gc(context, options),
    doctor: async () => (await import("./doctor/doctor.ts")).doctor(context, connectOptions.file),
    failingReceivers: async () => (await import("./fleet/receivers.ts")).failingReceiversOfFleet(context),
    dashboard: async (options) => (await import("./dashboard/serve.ts")).serveDashboard(holdfast, context, options),
    worker: async (options) => (await import("./cluster/worker.ts")).runWorker(context, options),
    engine: engineMethods(context),
    close: () => context.close(),
  };
  return withExplainedErrors(holdfast);
}

function engineMethods(context: Context): Holdfast["engine"] {
  return {
    async start({ metrics } = {}) {
      const applyMetrics =
        metrics === undefined
          ? undefined
          : await (await import("./engine/metrics.ts")).prepareMetricsSetting(context.home, metrics);
      const { startEngine, awaitWorker } = await import("./engine/lifecycle.ts");
      await startEngine(context.home, { ...context, stay: true });
      const status = await awaitWorker(context.home);
      await applyMetrics?.();
      return status;
    },
    upgrade: async () => (await import("./engine/change-database.ts")).upgradeTemporal(context.home, context),
    reset: async () => (await import("./engine/change-database.ts")).resetDatabase(context.home, context),
    install: async () => (await import("./engine/systemd-unit.ts")).installUnit(context),
    uninstall: async () => (await import("./engine/systemd-unit.ts")).uninstallUnit(context),
    async stop() {
      await (await import("./engine/lifecycle.ts")).stopEngine(context.home);
      return (await import("./engine/status.ts")).engineStatus(context.home);
    },
    status: async () => (await import("./engine/status.ts")).engineStatus(context.home),
  };
}
