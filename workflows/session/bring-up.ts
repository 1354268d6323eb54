import { sleep } from "@temporalio/workflow";
import type { OpenSandbox, Probe } from "../contract/activities.ts";
import type { Reason } from "../contract/decisions.ts";
import { BootEnded, endBoot, openSandbox } from "./boot.ts";
import { goFresh, holdToken } from "./conversation.ts";
import { EXPLANATIONS, requestDecision } from "./decision.ts";
import { inherit } from "./fork.ts";
import { planFork, planResume, planStart, startAgent } from "./launch.ts";
import { codeOf, reasonOf } from "./proxy.ts";
import { type Facts, nextMove } from "./recovery.ts";
import { RestoreFailed, restoreChosen } from "./restore.ts";
import type { Session } from "./session.ts";
import { RequiredStepFailed, setUp } from "./setup.ts";
import { snapshotAtStop } from "./snapshots.ts";
import { emit, type SessionState, sandboxOf } from "./state.ts";
import { lap, startStopwatch } from "./timings.ts";

const SECRET_RETRY_MS = 3000;
const BOOT_RETRY_MS = 100;

/**
 * One try at getting from no agent to a running one, or to the reason that there is none. Where the phase is still
 * `launching` afterwards, the caller tries again.
 */
export async function bringUp(session: Session): Promise<void> {
  const { state } = session;
  startStopwatch(state);
  try {
    await makeMove(session);
  } catch (error) {
    const code = codeOf(error);
    if (error instanceof BootEnded) {
      await endBoot(session);
      state.notBefore = Date.now() + BOOT_RETRY_MS;
    } else if (error instanceof RestoreFailed) {
      await ask(session, "resume-failed", error.message);
    } else if (code === "missing-secret") {
      state.note = `${reasonOf(error)} Holdfast keeps trying.`;
      state.notBefore = Date.now() + SECRET_RETRY_MS;
    } else if (code === "missing-program" && state.conversation) {
      await ask(session, "pinned-unavailable", reasonOf(error));
    } else if (code || error instanceof RequiredStepFailed) {
      await endBoot(session);
      Object.assign(state, { phase: "failed", note: reasonOf(error) });
      emit(state, "session:failed", { error: state.note });
    } else {
      throw error;
    }
  }
}

async function makeMove(session: Session): Promise<void> {
  const { state } = session;
  if (state.launch && !state.launch.closed) {
    await backOff(state);
    return launch(session);
  }

  let move = nextMove(factsOf(state, null));
  let opened: OpenSandbox | undefined;
  let probe: Probe | undefined;
  if (move.do === "probe" || move.do === "start") await backOff(state);
  if (move.do === "probe") {
    opened = await prepare(session);
    await restoreChosen(session);
    probe = await askApp(session);
    move = nextMove(factsOf(state, probe));
  }

  switch (move.do) {
    case "resume":
      await awaitTurn(session);
      planResume(state);
      return launch(session);
    case "start":
      if (state.origin) return fork(session, state.origin.token);
      if (move.wasEmpty) emit(state, "session:fresh", { reason: "nothing-to-lose", by: null });
      state.conversation = null;
      if (await pinLatest(session)) opened = undefined;
      opened ??= await prepare(session);
      await awaitTurn(session);
      planStart(state, opened.freshToken);
      await launch(session);
      if (move.wasEmpty) state.note = "It was started anew, since nothing had been said to it.";
      return;
    case "fresh":
      return goFresh(state, { reason: move.reason, by: "when_unresumable" });
    case "ask":
      return ask(session, move.reason, probe?.missing ?? (await lastWords(session, move.reason)));
    case "stop":
      return stop(session, move.reason);
    default:
      state.phase = "stopped";
  }
}

function factsOf(state: SessionState, probe: Probe | null): Facts {
  const { kind, plan, pinned, conversation, ending, failedResumes } = state;
  const owner = pinned.agent.name === plan.agent.name ? "own" : "foreign";
  return {
    kind,
    restart: plan.restart,
    whenUnresumable: plan.whenUnresumable,
    ending,
    failedResumes,
    crashes: state.recentEndings.filter(({ crash }) => crash).length,
    conversation: conversation && {
      resumable: pinned.agent.conversation === "resumable",
      reportsTurns: pinned.agent.reportsTurns,
      content: conversation.content,
      token: conversation.token === null ? "none" : owner,
    },
    probe: probe && { available: probe.missing === null, exists: probe.exists },
  };
}

async function prepare(session: Session): Promise<OpenSandbox> {
  const opened = await openSandbox(session);
  lap(session.state, "sandbox");
  await setUp(session);
  return opened;
}

async function fork(session: Session, parentToken: string): Promise<void> {
  await prepare(session);
  await inherit(session);
  await awaitTurn(session);
  planFork(session.state, parentToken);
  await launch(session);
}

async function askApp({ state, host }: Session): Promise<Probe> {
  const { token = null, startedBy = "" } = state.conversation ?? {};
  const probe = await host.probe(sandboxOf(state), { token, startedBy });
  if (!probe) throw new BootEnded();
  lap(state, "probe");
  if (probe.listed && !state.conversation?.token) holdToken(state, probe.listed, "listed");
  return probe;
}

/** A new conversation takes the newest agent and backend. Says whether that cost the boot. */
async function pinLatest(session: Session): Promise<boolean> {
  const { state } = session;
  if (state.pinned.config === state.plan.config) return false;
  await endBoot(session);
  state.pinned = { config: state.plan.config, agent: state.plan.agent };
  return true;
}

async function launch(session: Session): Promise<void> {
  if (session.state.launch) await startAgent(session, session.state.launch);
  lap(session.state, "launch");
  session.state.note = null;
}

async function backOff(state: SessionState): Promise<void> {
  await pause(state, state.notBefore - Date.now());
}

async function pause(state: SessionState, ms: number): Promise<void> {
  if (ms <= 0) return;
  await sleep(ms);
  lap(state, "wait");
}

/** After a reboot every seat comes back at once, and agents that start together race on a shared login. */
async function awaitTurn({ state, host }: Session): Promise<void> {
  if (state.kind !== "seat" || state.ending?.by !== "loss" || state.pinned.agent.conversation === "none") return;
  await pause(state, await host.reserveLaunch(sandboxOf(state)));
}

async function lastWords({ state, host }: Session, reason: Reason): Promise<string> {
  if (!state.launch || state.launch.strayed || (reason !== "crash-loop" && reason !== "resume-failed")) return "";
  const output = await host.lastOutput(state.sessionId, state.launch.report.key);
  return output && `Its last output:\n${output}`;
}

async function ask(session: Session, reason: Reason, detail: string): Promise<void> {
  await endBoot(session);
  requestDecision(session.state, reason, detail);
}

async function stop(session: Session, reason: Reason | "exited"): Promise<void> {
  const { state } = session;
  await endBoot(session);
  const exit = state.ending?.by === "itself" ? `It exited with code ${state.ending.code}.` : "Its sandbox was lost.";
  state.note = reason === "exited" ? exit : `Stopped by when_unresumable: ${EXPLANATIONS[reason]}.`;
  state.phase = "stopped";
  emit(state, "session:stop", { reason });
  if (reason === "exited" && state.ending?.by === "itself" && state.ending.code === 0) await snapshotAtStop(state);
}
