import type { Reach } from "../../activities/cluster/index.ts";
import { type Home, sessionPaths } from "../../activities/home/index.ts";
import {
  describeDisabledFiles,
  describeGuards,
  findBootPid,
  isCommandAlive,
  readJobState,
} from "../../activities/sandbox/index.ts";
import type { Decision, SessionStateName, SessionView, TeamView, Usage, Wait } from "../../workflows/contract/index.ts";
import { engineObstacle } from "./status.ts";

type ViewField =
  | ("fleet" | "name" | "kind" | "sessionId" | "state" | "activity" | "agent" | "host")
  | ("resumeDeclared" | "resumeTokenPresent" | "lastLaunch" | "restarts" | "queued" | "decision")
  | ("lastSnapshot" | "note" | "failedSteps");

export type Progress = NonNullable<TeamView["progress"]>;
export type Budget = NonNullable<TeamView["budget"]>;

export interface SessionStatus extends Pick<SessionView, ViewField> {
  /** The pid of the sandbox's outermost process. Killing it ends the boot. */
  pid: number | null;
  /** The seat that has spawned this one, or that this one was forked from. */
  parent: string | null;
  /** How many spawns, or how many forks, lie between this seat and a seat of the fleet file. */
  depth: number;
  /** The role of a seat that an agent has spawned. */
  role: string | null;
  /** The last note of the seat's agent. */
  progress: Progress | null;
  /** What the seat and its descendants have used. For a seat without any, that is its `usage`. */
  teamUsage: Usage | null;
  /** Whether the team may have spent more than `teamUsage` says, since one of its seats has reported no cost. */
  isTeamCostPartial: boolean;
  /** The seat's `budget_usd`, and what counts against it now. */
  budget: Budget | null;
  /** The seat whose used-up budget holds this seat's queue: itself, or an ancestor. */
  heldBy: string | null;
  /** The decisions that are open beside `decision`. */
  otherDecisions: Decision[];
  /** When the current activity began: the turn that is `working`, the dialog, or the wait. */
  since: string | null;
  /** When a `limited` agent will be told to continue. */
  until: string | null;
  /** The agent's total usage in this session, or null if it has reported none. */
  usage: Usage | null;
  /** What holds the session up. The `note` has the same cause. */
  wait: Wait | null;
}

/**
 * Corrects a workflow's view by what can be seen now. A workflow knows only what a worker has told it, so `running` is
 * shown only if the agent is seen to be alive: by this process, or by another host's worker that still sends
 * heartbeats.
 */
export function sessionStatusOf(home: Home, view: SessionView & { reach: Reach }): SessionStatus {
  const paths = sessionPaths(home, view.sessionId);
  let state: SessionStateName = view.state;
  if (view.reach === "silent" && ["starting", "running", "restarting"].includes(state)) state = "unknown";
  if (view.reach === "here" && state === "running" && view.job !== null && !isCommandAlive(paths, view.job)) {
    const job = readJobState(paths, view.job);
    // If the job exited by itself, only its workflow can say whether it will be restarted.
    state = job.is === "lost" ? "restarting" : "unknown";
  }
  // A wait for the provider's limit continues while the agent is suspended or restarts.
  const isCurrent = state === "running" || (view.activity === "limited" && state !== "unknown");
  const isSilent = state === "unknown" && (view.reach === "silent" || view.hostIsSilent);
  const wait = (view.reach === "here" && state !== "lost" && engineObstacle(home)) || view.wait || null;
  const boot = view.reach === "here" ? view.sandbox.boot : null;
  const pid = boot === null ? null : findBootPid(paths, boot);
  const remarks = boot && pid ? describeGuards(home, { sessionId: view.sessionId, key: boot }, view.name) : [];
  const disabled = describeDisabledFiles(home, view.sessionId, view.name);
  const note = [wait?.cause ?? view.note, disabled, ...remarks].filter(Boolean).join("\n") || null;
  const { parentage, progress, usage: teamUsage, isCostPartial, budget, heldBy } = view.team ?? {};
  return {
    fleet: view.fleet,
    name: view.name,
    kind: view.kind,
    sessionId: view.sessionId,
    state,
    activity: isCurrent ? view.activity : "unknown",
    since: (isCurrent && view.since) || null,
    until: (isCurrent && view.until) || null,
    usage: view.usage ?? null,
    agent: view.agent,
    host: view.host,
    pid,
    resumeDeclared: view.resumeDeclared,
    resumeTokenPresent: view.resumeTokenPresent,
    lastLaunch: view.lastLaunch,
    lastSnapshot: view.lastSnapshot,
    parent: parentage?.parent.name ?? view.lineage?.parent ?? null,
    depth: parentage?.depth ?? view.lineage?.depth ?? 0,
    role: parentage?.role ?? null,
    progress: progress ?? null,
    teamUsage: teamUsage ?? view.usage ?? null,
    isTeamCostPartial: isCostPartial ?? false,
    budget: budget ?? null,
    heldBy: heldBy ?? null,
    restarts: view.restarts,
    queued: view.queued,
    decision: view.decision,
    otherDecisions: view.otherDecisions ?? [],
    note: isSilent ? `Its host, ${view.host}, does not answer.` : note,
    wait,
    failedSteps: view.failedSteps,
  };
}

export const isAtRest = ({ state }: SessionStatus): boolean => !["starting", "restarting", "unknown"].includes(state);
