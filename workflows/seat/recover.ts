// Rebuilds the state of a seat whose workflow is gone, from what the store and the host still have.

import { CancellationScope, upsertMemo, workflowInfo } from "@temporalio/workflow";
import {
  type RecoverableSeat,
  type SeatRecovery,
  type SeatRemains,
  type SeatStart,
  type SessionActivities,
  type SessionState,
  type SessionView,
  VIEW_MEMO,
  type Wait,
  WORKFLOW_LIMITS,
} from "../contract/index.ts";
import { CallTracker, proxyHostActivities } from "../runtime/activities.ts";
import { watchCalls } from "../runtime/waits.ts";
import { setOpening } from "../session/messages.ts";
import { emit, newSession } from "../session/state.ts";
import { restoreTeam } from "../session/team.ts";
import { initialState } from "./input.ts";
import { acceptMessage } from "./queue.ts";

/**
 * The counter is advanced by this much on recovery, to skip keys that the record may not know of, such as a decision's
 * or a key press's.
 */
const KEY_MARGIN = 100;

/** Returns undefined if the seat has been removed meanwhile, and nobody has asked for a new one. */
export async function recoverState({ recover, start }: SeatRecovery): Promise<SessionState | undefined> {
  const found = await loadLostSeat(recover);
  const state = found && ("state" in found ? initialState(found) : start && stateFromRemains(found.remains, start));
  if (!found || !state) return start && initialState(start);

  const { journal, phase, host } = state;
  journal.unrecorded = journal.unrecorded.filter(({ seq }) => seq > found.seq);
  journal.seq = Math.max(found.seq, journal.unrecorded.at(-1)?.seq ?? 0);
  state.counter += KEY_MARGIN;
  state.wait = undefined;
  state.interrupts.waiting = [];
  // Signals about what other seats have spent may have gone to the lost workflow.
  if (state.team) state.team.budget.asked++;
  if (phase.is === "running") phase.launch.isUnwatched = true;
  // The outage signal may have gone to the lost workflow, so assume an outage. A host that is up ends it at once.
  if (state.plan.placement && host.name !== null) host.outage = { since: Date.now() };

  const withdrawn = journal.unrecorded.filter(({ type }) => type === "message:withdrawn").map(({ message }) => message);
  for (const message of found.queue) if (!withdrawn.includes(message.label)) acceptMessage(state, message);
  emit(state, "session:recover", { from: "state" in found ? "record" : "sandbox" });
  return state;
}

/** There is no session yet to show a wait, so this updates the view that the workflow was started with. */
async function loadLostSeat({ fleet, name }: SeatRecovery["recover"]): Promise<RecoverableSeat<SessionState> | null> {
  const { taskQueue, memo } = workflowInfo();
  const view = memo?.[VIEW_MEMO] as SessionView;
  const calls = new CallTracker(false);
  const scope = new CancellationScope();
  const show = (wait?: Wait): void => upsertMemo({ [VIEW_MEMO]: { ...view, wait, note: wait?.cause ?? null } });
  const subject = { id: view.sessionId, fleet, name, sessionId: view.sessionId };
  scope.run(() => watchCalls(calls, WORKFLOW_LIMITS.stuckMs, show, subject)).catch(() => {});
  try {
    return (await proxyHostActivities<SessionActivities>(taskQueue, calls).recoverSeat(
      fleet,
      name,
    )) as RecoverableSeat<SessionState> | null;
  } finally {
    scope.cancel();
  }
}

/** The conversation's content is unknown. So without a token from the agent's last job, a person is asked. */
function stateFromRemains(remains: SeatRemains, { identity, plan }: SeatStart): SessionState {
  const { sessionId, agent, doneSteps, lastLaunch } = remains;
  const state = newSession("seat", { ...identity, sessionId }, plan);
  state.journal.unrecorded = [];
  state.counter = remains.counter;
  state.sandbox.identity = remains.identity;
  state.setup.steps = plan.steps
    .filter(({ name, once }) => once === "sandbox" && doneSteps.includes(name))
    .map(({ name, digest }) => ({ name, record: { digest, boot: "", job: "", interruptions: 0, outcome: "done" } }));
  if (lastLaunch && plan.agent.conversation !== "none") {
    const token = agent === plan.agent.name ? lastLaunch.token : null;
    state.conversations.current = { startedBy: lastLaunch.job, token, content: "some" };
    if (lastLaunch.wasMidTurn) setOpening(state, "continue");
  }
  if (remains.team) restoreTeam(state, remains.team);
  return state;
}
