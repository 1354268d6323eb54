// The library's interface. It lies below index.ts because the dashboard, which the library serves, also calls it.

import type { Collected } from "../../activities/gc/index.ts";
import type { FailingReceiver } from "../../activities/notify/index.ts";
import type { Changes, Decision, RepoOutcome, ScanOutcome, SessionEvent } from "../../workflows/contract/index.ts";
import type { AgentInfo } from "../admin/agents.ts";
import type { Checked } from "../admin/check.ts";
import type { GcOptions } from "../admin/gc.ts";
import type { InitOptions } from "../admin/init.ts";
import type { WorkerOptions } from "../cluster/worker.ts";
import type { AdHocScan } from "../config/ad-hoc.ts";
import type { Diagnosis } from "../doctor/diagnosis.ts";
import type { DatabaseChange } from "../engine/change-database.ts";
import type { SessionStatus } from "../engine/session-status.ts";
import type { EngineStatus } from "../engine/status.ts";
import type { EngineUnit } from "../engine/systemd-unit.ts";
import type { FixOptions } from "../fixes/fix.ts";
import type { Fix, FixRun } from "../fixes/fix-types.ts";
import type { FixFilters, FixLookup } from "../fixes/fixes.ts";
import type { Finding, FindingFilters, FindingsReport } from "../scans/findings.ts";
import type { HeldRun } from "../scans/run-waits.ts";
import type { Run, RunSummary } from "../scans/runs.ts";
import type { ScanOptions } from "../scans/scan.ts";
import type { Schedule } from "../scans/schedule-status.ts";
import type { SuppressOptions } from "../scans/suppress.ts";
import type { Trend } from "../scans/trend.ts";
import type { Decided, DecideOptions } from "../sessions/decide.ts";
import type { FollowOptions } from "../sessions/events.ts";
import type { ExecOptions } from "../sessions/exec.ts";
import type { DiffOptions, Screen } from "../sessions/inspect.ts";
import type { Interrupted } from "../sessions/interrupt.ts";
import type { Message, MessagesOptions } from "../sessions/messages.ts";
import type { PlannedChange } from "../sessions/preview.ts";
import type { Removed, RmOptions } from "../sessions/rm.ts";
import type { SendOptions, Sent } from "../sessions/send.ts";
import type { UpOptions, UpStatus } from "../sessions/up.ts";

export interface DashboardOptions {
  /** Defaults to any free port. */
  port?: number;
}

export interface Dashboard {
  /** The address to open in a browser, which includes the token. */
  url: string;
  /** A new token is generated for each dashboard, and is never written to a file. */
  token: string;
  /** The codec endpoint for the `temporal` command, which must send the token as `Bearer TOKEN`. */
  codecEndpoint: string;
  close(): Promise<void>;
}

/**
 * Everything that the commands do. A session is identified by its name or its session id. Errors are `HoldfastError`s.
 */
export interface Holdfast {
  /** Writes a fleet file that fits what is installed. It never overwrites an existing one. */
  init(options?: InitOptions): Promise<Checked>;
  /** Validates the fleet file, and changes nothing. */
  check(): Promise<Checked>;
  /** Lists the built-in agents and the presets, usable or not. Needs no engine and no fleet file. */
  agents(): Promise<AgentInfo[]>;
  /** Makes seats and schedules match the fleet file. Live seats are left alone. */
  up(options?: UpOptions): Promise<UpStatus[]>;
  /** Returns what `up` would do, and changes nothing. */
  previewUp(options?: UpOptions): Promise<PlannedChange[]>;
  /**
   * Stops seats, and keeps their sandboxes and conversations. With no names, stops all seats and pauses the schedules.
   */
  down(seats?: readonly string[]): Promise<SessionStatus[]>;
  /** Ends the seats' sessions and deletes their sandboxes, but never a `dir`. */
  rm(seats: readonly string[], options?: RmOptions): Promise<Removed[]>;
  ps(options?: { all?: boolean }): Promise<SessionStatus[]>;
  /** Attaches this process's terminal to the seat's. */
  attach(seat: string): Promise<number>;
  logs(name: string, options?: FollowOptions): AsyncIterable<string>;
  /** Returns what a seat's terminal shows now, or else the end of the session's last output. */
  screen(name: string): Promise<Screen>;
  /** Runs a command in the session's sandbox, and returns its exit code. */
  exec(name: string, argv: readonly string[], options?: ExecOptions): Promise<number>;
  /** Queues a message. Once this has returned, the message is delivered whichever process dies next. */
  send(seat: string, text: string, options?: SendOptions): Promise<Sent>;
  /** Lists the seat's past messages with their outcomes and replies, oldest first, and then its queue. */
  messages(seat: string, options?: MessagesOptions): Promise<Message[]>;
  /** Removes a message from the queue. Throws `too-late` if the agent has it already. */
  withdraw(seat: string, id: string): Promise<Message>;
  /** Ends the seat's turn, which is never continued, and waits until it has ended. */
  interrupt(seat: string): Promise<Interrupted>;
  /** Returns what a seat has changed in its private clone, committed or not. */
  diff(seat: string, options?: DiffOptions): Promise<Changes>;
  /** Starts a new seat with a copy of the seat's conversation and clone, and waits until it runs or has failed. */
  fork(seat: string, name: string): Promise<SessionStatus>;
  decisions(options?: { all?: boolean }): Promise<Decision[]>;
  decide(options: DecideOptions): Promise<Decided>;
  events(options?: FollowOptions & { name?: string }): AsyncIterable<SessionEvent>;
  /**
   * Starts a run of the scan, and waits until it has ended or is `paused`. The run continues whichever process dies.
   */
  scan(name: string | AdHocScan, options?: ScanOptions): Promise<Run>;
  /** Lists the fleet's runs, newest first. A fix run has the field `fix`. */
  runs(): Promise<RunSummary[]>;
  /** For an id that may be a fix run's, use `run<RepoOutcome>`. `fixRun` has more about such a run. */
  run<Outcome extends RepoOutcome = ScanOutcome>(runId: string): Promise<Run<Outcome>>;
  /** Lists the runs whose own work is held up, as by a `repos_command`. `ps` shows the waits of single repositories. */
  heldRuns(options?: { all?: boolean }): Promise<HeldRun[]>;
  /**
   * Lists the findings of the repositories that a run covered, with the statuses that it gave them. A gate keeps its
   * own findings.
   */
  findingsOfRun(run: Run, filters?: FindingFilters): Promise<Finding[]>;
  /** Ends a run, and waits until its scanners have ended. A repository that awaits a decision is spared. */
  cancel<Outcome extends RepoOutcome = ScanOutcome>(runId: string): Promise<Run<Outcome>>;
  schedules(): Promise<Schedule[]>;
  /** Keeps a schedule from starting runs until `resumeSchedule` or `up`. A run that is under way continues. */
  pauseSchedule(scan: string): Promise<Schedule>;
  resumeSchedule(scan: string): Promise<Schedule>;
  /** Lists the fleet's findings, by scan, repository and location. Needs no engine. */
  findings(filters?: FindingFilters): Promise<Finding[]>;
  /**
   * Returns the findings by repository, clean repositories included, and the gaps in them, which are not passed to
   * `onWarning`.
   */
  findingsReport(filters?: FindingFilters): Promise<FindingsReport>;
  /** Returns, for each scan, what was open, new and fixed after each of its last 30 runs. Needs no engine. */
  trend(): Promise<Trend[]>;
  /** Leaves a finding out of lists, counts and gates, or undoes that. An unambiguous prefix of its id is enough. */
  suppress(id: string, options: SuppressOptions): Promise<Finding>;
  /** Changes all of the findings or, if one is refused, none of them. */
  suppress(ids: readonly string[], options: SuppressOptions): Promise<Finding[]>;
  /**
   * Starts a run that fixes the scan's selected findings, and waits until it has ended or is `paused`. A patch that
   * awaits the decision `publish` outlives the run.
   */
  fix(scan: string, options?: FixOptions): Promise<FixRun>;
  /** Returns a fix run as it is now, with every repository of its list. */
  fixRun(runId: string): Promise<FixRun>;
  /** Lists the fleet's fixes, newest first. It omits `nothing-to-fix`, and runs that only repeat an earlier fix. */
  fixes(filters?: FixFilters): Promise<Fix[]>;
  /** Finds a fix by its id or its run's id. `SCAN/REPO`, or a repository's name, gives the newest that has a patch. */
  getFix(id: string, options?: FixLookup): Promise<Fix>;
  /** Returns a fix's latest patch, as `git apply` takes it. The bytes are untrusted, and are not masked or escaped. */
  fixPatch(fix: string | Fix): Promise<Buffer>;
  /**
   * Frees old runs, and whatever else no fleet of the home needs. Findings are kept, unless `forget` names their scan.
   */
  gc(options?: GcOptions): Promise<Collected>;
  /** Checks the machine, the fleet file and the engine. Installs nothing, and starts no engine. */
  doctor(): Promise<Diagnosis[]>;
  /** Lists the receivers that did not accept their last notification. */
  failingReceivers(): Promise<FailingReceiver[]>;
  /** Serves the web page and Temporal's codec endpoint on loopback, until its own `close` is called. */
  dashboard(options?: DashboardOptions): Promise<Dashboard>;
  /** Runs this process as the worker of one host of a cluster, until the process ends. */
  worker(options?: WorkerOptions): Promise<void>;
  engine: {
    /**
     * Starts the engine and waits for its worker. `metrics` is `PORT`, `HOST:PORT` or `off`, and applies to later
     * starts too.
     */
    start(options?: { metrics?: string }): Promise<EngineStatus>;
    /** Moves the home to the `temporal` on `PATH`, if that passes a check on a copy of the database. */
    upgrade(): Promise<DatabaseChange>;
    /** Sets Temporal's database aside. `up` then resumes the seats from the store. */
    reset(): Promise<DatabaseChange>;
    /** Writes and enables a systemd user unit that starts the engine at boot. */
    install(): Promise<EngineUnit>;
    uninstall(): Promise<EngineUnit>;
    /** Stops the engine. Sandboxes keep running. */
    stop(): Promise<EngineStatus>;
    status(): Promise<EngineStatus>;
  };
  close(): Promise<void>;
}
