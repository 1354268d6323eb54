import { workflowInfo } from "@temporalio/workflow";
import type { Supersession } from "../contract/cluster.ts";
import { closeLaunch } from "../session/launch.ts";
import type { Session } from "../session/session.ts";
import { forgive, type SessionState } from "../session/state.ts";
import { clusterActivities } from "./place.ts";

/**
 * Gives up what the session has running on its lost host, and leaves word for the host to stop it. The session's work
 * still waits on that host, so the caller must go on in a new history, from the state that this gives.
 */
export async function letGo(
  session: Session,
  how: Supersession["do"],
  amend: (state: SessionState) => void = () => {},
): Promise<SessionState> {
  const { hostQueue, sessionId } = session.state;
  await clusterActivities().supersede(hostQueue, sessionId, { do: how, from: workflowInfo().runId });
  await session.published();

  // A copy, so that none of that waiting work wakes up to the change.
  const state: SessionState = JSON.parse(JSON.stringify(session.state));
  if (state.launch && state.launch.report.state.is !== "exited") state.launch.report.state = { is: "lost" };
  closeLaunch(state, { onPurpose: false });
  doubtDelivery(state);
  forgive(state);
  Object.assign(state, { launch: null, boot: null, stopwatch: null, over: false });
  if (state.phase === "running") state.phase = "launching";
  state.snapshots.served = state.snapshots.asked;
  if (how === "stop") {
    state.silence &&= { since: state.silence.since };
  } else {
    Object.assign(state, { hostQueue: workflowInfo().taskQueue, host: null, sandbox: null, steps: [], notices: [] });
    state.silence = undefined;
  }
  amend(state);
  return state;
}

function doubtDelivery(state: SessionState): void {
  const { delivery, opening, queue } = state;
  const message = delivery?.message === null ? opening : queue.find(({ id }) => id === delivery?.message);
  if (message) message.repeat = true;
  state.delivery = null;
}
