// Launching a session's agent or scanner: its command, its environment and, in a scan, its prompt and its time limit.
// A seat's agent runs in a terminal and gets its messages later (delivery.ts). A scan's agent runs headless.

import { lstatSync } from "node:fs";
import { join } from "node:path";
import {
  type Argv,
  HoldfastError,
  type LaunchRequest,
  type SessionConfig,
  skippedServerNotice,
  unwrapToken,
} from "../../workflows/contract/index.ts";
import { requireApprovedCommand } from "../approval/index.ts";
import {
  encodeRecord,
  HOME_RECORDS,
  readRecord,
  runFile,
  type SandboxFolders,
  type SessionPaths,
} from "../home/index.ts";
import { createFile, listFolderNames } from "../platform/index.ts";
import { type JobSpec, placeInInbox, readTimeLeft } from "../sandbox/index.ts";
import { recordLaunchSecrets, rememberSensitive, resolveJobSecrets } from "../secrets/index.ts";
import { writeBriefing } from "./briefing.ts";
import type { SessionContext } from "./context.ts";
import { prepareFixerJob, readFixerPrompt } from "./fixer.ts";
import { recordSharedLaunch } from "./resume-token.ts";
import { grantTools } from "./tools.ts";

/** Linux refuses an argument of 128 KiB, and some apps add text to their prompt before they pass it on. */
const MAX_ARGUMENT_BYTES = 100_000;

const RESUME_PROMPT =
  "You were cut off before you had finished, so continue from where you were. Your files are as you left them.";

/** Deletes each report whose name is not in `$0`, a list of the form /a/b/, and then runs the command. */
const DELETE_STALE_REPORTS = `for file in "$HOLDFAST_OUT"/*; do
  case $0 in *"/\${file##*/}/"*) ;; *) rm -rf "$file" || exit 126 ;; esac
done
exec "$@"`;

/** Returns the job that starts, resumes or forks the agent. */
export async function buildLaunchJob(session: SessionContext, key: string, request: LaunchRequest): Promise<JobSpec> {
  const { host, ref, config, agent, paths } = session;
  const { inside } = session.sandbox;
  await requireApprovedCommand(session);
  await recordLaunchSecrets(host, ref.sessionId, config);
  const secrets = await resolveJobSecrets(host, ref.sessionId, config, config.secrets);
  const token = request.token ? unwrapToken(request.token) : null;
  if (token) await rememberSensitive(host, ref.sessionId, [token]);
  const toolServer = await grantTools(session, key);
  const briefing = await writeBriefing(session, toolServer);
  // A resumed conversation has already been told of the servers that the previous launch skipped.
  const newlySkipped = briefing.leftOut.filter(
    ({ server }) => !request.resume || !request.wentWithout.includes(server),
  );
  await recordSharedLaunch(session, key);

  const isHeadless = config.kind === "scan" && agent.traits.conversation !== "none";
  const prompt = isHeadless ? buildScanPrompt(session, request, newlySkipped.map(skippedServerNotice)) : undefined;
  const argv = agent.command({ ...request, token, prompt });
  const job = {
    title: `${agent.traits.name ?? "command"} ${request.resume ? "resumed" : "started"}`,
    lateEnv: briefing.lateEnv,
    idPattern: agent.idPattern,
  };
  if (config.kind === "seat") {
    return {
      ...job,
      argv,
      env: { ...secrets, HOLDFAST_ANSWERS: join(inside.inbox, `${key}.answers`) },
      terminal: true,
    };
  }
  const scanJob =
    config.role === "fixer"
      ? prepareFixerJob(session, argv)
      : { argv: request.resume ? argv : await withoutStaleReports(paths, key, argv), env: {} };
  return {
    ...job,
    argv: scanJob.argv,
    env: { ...secrets, ...scanJob.env },
    // What a scanner or an agent prints is data. The output of a fix's commands goes to the log.
    streams: isHeadless || !config.role ? { stdout: runFile(inside, key, "stdout") } : undefined,
    headlessAgent: isHeadless,
    // An agent resumes with the time that it had left. A scanner starts over, and needs all of its time again.
    limitMs: isHeadless ? await readTimeLeft(paths, config.timeoutMs) : config.timeoutMs,
  };
}

/** Returns a function that spaces each fleet's launches `launchGapMs` apart. It returns the milliseconds to wait. */
export function createLaunchPacer(): (config: SessionConfig) => number {
  const nextFreeByFleet = new Map<string, number>();
  return (config) => {
    if (config.kind !== "seat") return 0;
    const now = performance.now();
    const launchAt = Math.max(now, nextFreeByFleet.get(config.fleet) ?? 0);
    nextFreeByFleet.set(config.fleet, launchAt + config.launchGapMs);
    return Math.round(launchAt - now);
  };
}

/** The prompt never begins with `-`, `/` or `@`, which an app would take for an option, a command or a file. */
function buildScanPrompt(
  { config, paths, sandbox: { inside } }: SessionContext,
  { resume }: { resume: boolean },
  notices: readonly string[],
): string {
  const isFixer = config.kind === "scan" && config.role === "fixer";
  const withInstructions = (task: string): string =>
    [task, ...notices.map((notice) => `[Holdfast] ${notice}`), ...(isFixer ? [] : [describeReportFormat(inside)])].join(
      "\n\n",
    );
  const given = isFixer ? readFixerPrompt(paths, resume) : resume ? "" : config.prompt;
  const task = (given || (resume ? RESUME_PROMPT : "")).replaceAll("\0", "");
  if (Buffer.byteLength(task) <= MAX_ARGUMENT_BYTES)
    return withInstructions(/^[-/@]/.test(task) ? `Your task:\n${task}` : task);
  placeInInbox(paths, "task.md", task);
  return withInstructions(
    `Your task is in ${join(inside.inbox, "task.md")}. Read that file to its end, and do as it says.`,
  );
}

function describeReportFormat({ out, workspace }: SandboxFolders): string {
  return [
    `When you have finished, write your findings to ${join(out, "findings.json")} as a JSON array, such as:`,
    '[{"rule": "unchecked-error", "level": "warning", "message": "What is wrong, and why", "path": "src/a.js", "line": 12}]',
    "`rule` is a short name for the kind of problem. `level` is note, warning or error. `path` is relative to the",
    `repository, which is at ${workspace}, and \`line\` counts from 1. If you found nothing, write [].`,
    "You may add `severity` (info, low, medium, high or critical) and `cwe`. Never quote the value of a secret.",
    `A SARIF 2.1.0 file named *.sarif in ${out} serves too. Without a report, the scan has failed.`,
    "Leave the repository's files as they are. Nobody is here to answer questions.",
  ].join("\n");
}

/**
 * Wraps the command of a scanner that starts over, so that it first deletes what an earlier launch reported: a scanner
 * that was cut off may have left a report that is valid but incomplete. The reports of setup steps stay. The job does
 * the deleting, and not the activity, since only a job is sure to run once.
 */
export async function withoutStaleReports(paths: SessionPaths, key: string, argv: Argv): Promise<Argv> {
  const file = firstLaunchFile(paths);
  await createFile(file, encodeRecord({ key, reports: listFolderNames(paths.out) }));
  const first = readRecord<{ key: string; reports: string[] }>(file, HOME_RECORDS.firstLaunch);
  // Without the record, an incomplete report cannot be told from a setup step's.
  if (!first) throw new HoldfastError("sandbox-failed", `The record ${file} is damaged. Run the scan again.`);
  return first.key === key ? argv : ["/bin/sh", "-c", DELETE_STALE_REPORTS, `/${first.reports.join("/")}/`, ...argv];
}

/** Whether a report is unchanged since before the first launch. Unlike its mtime, its ctime cannot be set back. */
export function isReportFromSetup(paths: SessionPaths, report: string): boolean {
  const [written, launched] = [report, firstLaunchFile(paths)].map((path) =>
    lstatSync(path, { throwIfNoEntry: false }),
  );
  return !!written && !!launched && written.ctimeMs < launched.mtimeMs;
}

/** The record of a scan's first launch, and of the reports that its setup steps had written by then. */
const firstLaunchFile = (paths: SessionPaths): string => join(paths.sandbox, "first-launch");
