import { condition } from "@temporalio/workflow";
import { NO_STATUS } from "../contract/jobs.ts";
import { endBoot } from "./boot.ts";
import { absorbAgentReport, holdToken, LISTINGS } from "./conversation.ts";
import { absorbLeftOut } from "./left-out.ts";
import { CRASH_WINDOW_MS, FAILED_RESUME_LIMIT, restartDelayMs } from "./recovery.ts";
import type { Session } from "./session.ts";
import { type Ending, emit, isAgentUp, type Launch, newKey, type SessionState, sandboxOf } from "./state.ts";
import { stopStopwatch } from "./timings.ts";

const ALIVE_IS_READY_MS = 1000;
const READY_OVERDUE_MS = 60_000;
/** Some apps name their conversation only at the first prompt, so a resume cannot wait for that for good. */
const ID_PATIENCE_MS = 3000;

/** Records a launch in a new conversation. The token is held before the job can exist, so no crash loses it. */
export function planStart(state: SessionState, freshToken: string | null): void {
  const key = planLaunch(state, false, freshToken);
  const isAgent = state.pinned.agent.conversation !== "none";
  // A scan's prompt is said with the launch.
  const content = state.kind === "scan" ? "some" : "none";
  state.conversation = isAgent ? { startedBy: key, token: null, content } : null;
  if (freshToken) holdToken(state, freshToken, "assigned");
  state.opening = state.plan.hasPrompt ? { kind: "prompt" } : null;
  state.lastLaunch = state.nextLaunch;
  state.nextLaunch = "started";
}

/** A fork's own token comes from the app. Until the fork has had a turn, it can be made again with nothing lost. */
export function planFork(state: SessionState, parentToken: string): void {
  state.conversation = { startedBy: planLaunch(state, false, parentToken), token: null, content: "none" };
  if (state.launch) state.launch.fork = true;
  state.lastLaunch = "forked";
}

export function planResume(state: SessionState): void {
  planLaunch(state, true, state.conversation?.token ?? null);
}

function planLaunch(state: SessionState, resume: boolean, token: string | null): string {
  const key = newKey(state, "agent");
  const report = { key, state: { is: "absent" as const }, offset: 0, status: NO_STATUS };
  state.launch = { resume, token, report, ready: false, silent: false, strayed: false, closed: false };
  state.listings = LISTINGS;
  if (state.ending) state.restarts++;
  return key;
}

/** Starts or adopts the job of the planned launch. */
export async function startAgent({ state, host }: Session, { report, resume, token, fork }: Launch): Promise<void> {
  const wentWithout = state.leftOut.map(({ server }) => server);
  const { leftOut, ...started } = await host.launch(sandboxOf(state), report.key, { resume, token, fork, wentWithout });
  absorbAgentReport(state, started);
  absorbLeftOut(state, leftOut, { resume });
  state.phase = "running";
}

/** Waits until the agent is ready, and has resumed the right conversation, or is gone. */
export async function awaitReady(state: SessionState): Promise<void> {
  const { launch } = state;
  const { reportsReady, reportsConversation } = state.pinned.agent;
  if (!launch || launch.ready) return;
  const isGone = (): boolean => !isAgentUp(state);
  const hasSaidReady = (): boolean => launch.report.status.ready || (state.kind === "scan" && hasSetToWork(launch));

  if (state.kind === "scan" && launch.resume) await condition(() => isGone() || hasSaidReady(), ALIVE_IS_READY_MS);
  if (state.kind === "seat" && !reportsReady) await condition(isGone, ALIVE_IS_READY_MS);
  if (state.kind === "seat" && reportsReady && !(await condition(() => isGone() || hasSaidReady(), READY_OVERDUE_MS))) {
    launch.silent = true;
    state.note = "It has not reported that it is ready, so its messages wait. Attach to see why.";
    await condition(() => isGone() || hasSaidReady());
    state.note = null;
  }
  const isNamed = (): boolean => isGone() || launch.report.status.firstConversation !== null;
  if (launch.resume && reportsConversation && !isNamed()) await condition(isNamed, ID_PATIENCE_MS);
  if (launch.strayed || (isGone() && !hasSaidReady())) return;

  launch.ready = true;
  state.ending = null;
  state.failedResumes = 0;
  stopStopwatch(state);
  if (!launch.resume) return;
  state.lastLaunch = "resumed";
  delete state.conversation?.restored;
  emit(state, "session:resume");
}

/** A headless agent takes no message, so it need not say that it is ready. */
function hasSetToWork({ report: { state: end, status } }: Launch): boolean {
  return status.firstConversation !== null || (end.is === "exited" && (end.code === 0 || end.timedOut));
}

/** Ends what is left of an agent that is no longer up. */
export async function clearAgent(session: Session): Promise<void> {
  const { launch } = session.state;
  // Only a runner that recorded an exit has also ended the agent's other processes.
  if (launch && (launch.strayed || launch.report.state.is !== "exited")) await endBoot(session);
}

/** Counts and announces the end of the agent's job, once. */
export function closeLaunch(state: SessionState, { onPurpose }: { onPurpose: boolean }): void {
  const { launch } = state;
  if (!launch || launch.closed) return;
  launch.closed = true;
  const { state: end, status } = launch.report;
  const ending: Ending =
    end.is === "exited" ? { by: "itself", code: end.code, timedOut: end.timedOut } : { by: "loss" };

  if (end.is === "refused") {
    if (!launch.resume) state.conversation = null;
    if (!launch.resume && state.lastLaunch === "fresh") state.nextLaunch = "fresh";
    return;
  }
  const how = ending.by === "itself" ? "exited" : onPurpose || launch.strayed ? "stopped" : "lost";
  emit(state, "agent:exit", { how, code: ending.by === "itself" ? ending.code : null });
  const wasMidTurn =
    status.activity === "working" || (status.activity !== "idle" && status.turnsStarted > status.turnsEnded);
  if (wasMidTurn && !launch.strayed) state.opening ??= { kind: "continue" };
  if (onPurpose) return;

  if (launch.strayed) Object.assign(state, { failedResumes: FAILED_RESUME_LIMIT, lastLaunch: null });
  else if (launch.resume && !launch.ready && ending.by === "itself") state.failedResumes++;
  const now = Date.now();
  state.recentEndings = [
    ...state.recentEndings.filter(({ at }) => at > now - CRASH_WINDOW_MS).slice(-50),
    { at: now, crash: end.is === "exited" ? end.code !== 0 : end.is === "lost" && end.alone === true },
  ];
  state.ending = ending;
  state.notBefore = now + restartDelayMs(state.recentEndings.length, ending);
}
