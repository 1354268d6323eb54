// A job's life is kept in files that are named for its key, so any process can read its state after any crash:
//
//   inbox/KEY.job   the host has queued the script (start-job.ts)
//   jobs/KEY.claim  the host has taken the key, which it can do only once
//   run/KEY.alive   a pipe that the runner holds open while the job runs
//   run/KEY.exit    the runner has recorded the exit code
//   jobs/KEY.end    the host has made the ending final (`settleJob`)
//
// The sandbox can write run/, can only read inbox/, and cannot see jobs/.

import { closeSync, existsSync, lstatSync, readSync } from "node:fs";
import { basename, join } from "node:path";
import { hasEnded, type JobState, runOfSession } from "../../workflows/contract/index.ts";
import {
  encodeRecord,
  HOME_RECORDS,
  inspectFile,
  isDamage,
  readRecord,
  reportMissingFile,
  runFile,
  type SessionPaths,
} from "../home/index.ts";
import {
  createFile,
  hasCode,
  listFolderNames,
  openUntrusted,
  readUntrusted,
  replaceFile,
  waitUntil,
} from "../platform/index.ts";
import { isBootAlive, listLiveBoots, sendBootOrder } from "./core/boot-pipe.ts";

/** A live runner can stay silent, as on a full disk. After this long, its pipes decide. */
const PING_TIMEOUT_MS = 5000;

/** The record that a job's key is taken. It lies outside the sandbox, so nothing inside can make a job run twice. */
export interface JobClaim {
  boot: string;
  claimedAt: number;
  /** The heading of the job's output in `logs`. Holdfast's internal jobs have none. */
  title?: string;
  /** The job is an agent without a terminal. Its stdout belongs to the log, and it may exit 0 or 1 at a shutdown. */
  headlessAgent?: boolean;
  /** When the job times out, in milliseconds of the monotonic clock. */
  deadline?: number;
  /** The pattern of the conversation ids that the job may report. */
  idPattern?: string;
  /** The job is held to the resource limits of a scan. */
  limited?: boolean;
}

interface JobEnding {
  state: JobState;
  at: number;
}

export const jobFile = (paths: SessionPaths, key: string, kind: "claim" | "end" | "watch" | "fold" | "tools"): string =>
  join(paths.jobs, `${key}.${kind}`);

/** The script lies in the inbox from just before the claim until the job is seen to run. */
export const jobScriptFile = (paths: SessionPaths, key: string): string => join(paths.inbox, `${key}.job`);

/** A key counts as claimed even if its claim is damaged, or has vanished while the job is being watched. */
export function readJobClaim(paths: SessionPaths, key: string): JobClaim | undefined {
  const file = jobFile(paths, key, "claim");
  const isLost = (): boolean =>
    existsSync(jobFile(paths, key, "watch")) && !existsSync(file) && !existsSync(paths.tombstone);
  const claim =
    inspectFile<JobClaim>(file, HOME_RECORDS.claim) ??
    (isLost() ? reportMissingFile(file, HOME_RECORDS.claim) : undefined);
  return isDamage(claim) ? inferClaim(paths, key) : claim;
}

/**
 * Stands in for a damaged claim. A running job must be in the one live boot. Any other job is given no boot, so that no
 * runner is ever told to start it.
 */
function inferClaim(paths: SessionPaths, key: string): JobClaim {
  return {
    boot: (isPipeHeld(paths, key) && listLiveBoots(paths)[0]) || "no-boot",
    claimedAt: lstatSync(runFile(paths, key, "alive"), { throwIfNoEntry: false })?.mtimeMs ?? 0,
    // Without any pattern, the agent's move to another conversation would go unnoticed.
    idPattern: key.startsWith("agent-") ? "[\\w.:-]+" : undefined,
    limited: runOfSession(basename(paths.root)) !== undefined,
  };
}

/** Claims the key of a job that has not started, so that no late attempt can start it. */
export async function refuseJobUnlessClaimed(paths: SessionPaths, key: string): Promise<void> {
  if (readJobClaim(paths, key) || !existsSync(paths.jobs)) return;
  const claim: JobClaim = { boot: "no-boot", claimedAt: Date.now() };
  if (!(await createFile(jobFile(paths, key, "claim"), encodeRecord(claim)))) return;
  await createFile(jobFile(paths, key, "end"), encodeRecord({ state: { is: "refused" }, at: Date.now() }));
}

/**
 * A damaged ending counts as `lost`: by the sandbox's own files, a step that was cut off and then exited 0 would pass.
 */
export function readJobEnding(paths: SessionPaths, key: string): JobEnding | undefined {
  const ending = inspectFile<JobEnding>(jobFile(paths, key, "end"), HOME_RECORDS.ending);
  return isDamage(ending) ? { state: { is: "lost" }, at: Date.now() } : ending;
}

export function listJobKeys(paths: SessionPaths, kind: "claim" | "end" | "watch"): string[] {
  return listFolderNames(paths.jobs)
    .filter((name) => name.endsWith(`.${kind}`))
    .map((name) => name.slice(0, -kind.length - 1));
}

export function listUnsettledJobs(paths: SessionPaths, boot: string): string[] {
  const settled = new Set(listJobKeys(paths, "end"));
  return listJobKeys(paths, "claim").filter((key) => !settled.has(key) && readJobClaim(paths, key)?.boot === boot);
}

/** Reads a job's state, and writes nothing. */
export function readJobState(paths: SessionPaths, key: string): JobState {
  const ending = readJobEnding(paths, key);
  if (ending) return ending.state;
  const claim = readJobClaim(paths, key);
  if (!claim) return { is: "absent" };

  // The order of these checks matters: the job may move from script to pipe to exit file in between.
  const isQueued = existsSync(jobScriptFile(paths, key));
  const bootLives = isBootAlive(paths, claim.boot);
  if (isQueued && !existsSync(runFile(paths, key, "alive"))) return { is: bootLives ? "running" : "refused" };
  if (isPipeHeld(paths, key)) return { is: "running" };

  const timedOut = existsSync(runFile(paths, key, "late"));
  const code = Number.parseInt(readUntrusted(runFile(paths, key, "exit"), { limit: 8 })?.data.toString() ?? "", 10);
  if (!Number.isNaN(code) || timedOut) return { is: "exited", code: Number.isNaN(code) ? 137 : code, timedOut };
  return { is: "lost" };
}

/**
 * Whether the boot of a lost job lives on. The processes of a killed boot die in any order, so its runner may still
 * hold its pipes when the job is gone. The runner is therefore asked for an answer, which a killed process cannot give.
 */
async function hasBootSurvived(paths: SessionPaths, key: string): Promise<boolean> {
  const boot = readJobClaim(paths, key)?.boot;
  if (!boot || !sendBootOrder(paths, boot, `ping ${key}`)) return false;
  // A boot outlives its processes while its container is being removed, so the runner's own pipe is checked too.
  const isAlive = (): boolean => isBootAlive(paths, boot) && isPipeHeld(paths, boot);
  await waitUntil(() => existsSync(runFile(paths, key, "pong")) || !isAlive(), PING_TIMEOUT_MS, 20);
  return isAlive();
}

/**
 * Reads a job's state and, if the job has ended, makes that final. The first ending that the host records stands,
 * whatever the sandbox writes later. The options end a job that is still running.
 */
export async function settleJob(
  paths: SessionPaths,
  key: string,
  { cutOff = false, overdue = false, excess = "" } = {},
): Promise<JobState> {
  let state = readJobState(paths, key);
  if (state.is === "lost" && !readJobEnding(paths, key) && (await hasBootSurvived(paths, key))) {
    state = { is: "lost", alone: true };
  }
  if (state.is === "running" && cutOff) state = { is: "lost" };
  if (state.is === "running" && overdue) state = { is: "exited", code: 137, timedOut: true };
  if (state.is === "running" && excess) state = { is: "exited", code: 137, timedOut: true, excess };
  if (!hasEnded(state) || existsSync(paths.tombstone)) return state;
  if (!existsSync(jobFile(paths, key, "end"))) {
    await createFile(jobFile(paths, key, "end"), encodeRecord({ state, at: Date.now() } satisfies JobEnding));
  }
  return readJobEnding(paths, key)?.state ?? state;
}

/** Waits up to `timeoutMs` for a job to end, and returns its state. */
export async function awaitJob(paths: SessionPaths, key: string, timeoutMs: number): Promise<JobState> {
  await waitUntil(() => readJobState(paths, key).is !== "running", timeoutMs, 50);
  return settleJob(paths, key);
}

/** Whether the job's pipe has a writer. Reading an empty pipe fails with EAGAIN if it has, and returns 0 if not. */
export function isPipeHeld(paths: SessionPaths, key: string): boolean {
  const fd = openUntrusted(runFile(paths, key, "alive"), { kind: "pipe" });
  if (fd === undefined) return false;
  try {
    return readSync(fd, Buffer.alloc(1)) > 0;
  } catch (error) {
    if (hasCode(error, "EAGAIN")) return true;
    throw error;
  } finally {
    closeSync(fd);
  }
}

/** Stricter than the state `running`: this is already false while the runner cleans up after the command. */
export function isCommandAlive(paths: SessionPaths, key: string): boolean {
  return isPipeHeld(paths, key) && !(["ending", "exit"] as const).some((kind) => existsSync(runFile(paths, key, kind)));
}

/** The monotonic clock is the same for all processes, and stands still while the machine sleeps. */
export const monotonicMs = (): number => Number(process.hrtime.bigint() / 1_000_000n);

// A job that a power cut ended may be found hours later, and those hours must not count against its time limit. So the
// time that it has left is recorded while it runs.

const timeLeftFile = (paths: SessionPaths, key: string): string => join(paths.jobs, `${key}.left`);

/** Call this only for a job that this process has seen running: a deadline from before a reboot is on another clock. */
export async function recordTimeLeft(paths: SessionPaths, key: string): Promise<void> {
  const { headlessAgent, deadline } = readJobClaim(paths, key) ?? {};
  if (!headlessAgent || deadline === undefined || existsSync(paths.tombstone)) return;
  await replaceFile(timeLeftFile(paths, key), encodeRecord({ leftMs: deadline - monotonicMs() }));
}

/** Returns what the session's earlier launches have left of the time limit that they share. */
export async function readTimeLeft(paths: SessionPaths, limitMs: number): Promise<number> {
  let leftMs = limitMs;
  for (const file of listJobKeys(paths, "claim").map((key) => timeLeftFile(paths, key))) {
    leftMs = Math.min(leftMs, readRecord<{ leftMs: number }>(file, HOME_RECORDS.timeLeft)?.leftMs ?? leftMs);
  }
  return Math.max(1, leftMs);
}
