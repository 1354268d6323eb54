// A lost seat has no workflow to publish its view, so the view is rebuilt here from the seat's record and its sandbox.

import { type LiveSession, withReach } from "../../activities/cluster/index.ts";
import { sessionPaths } from "../../activities/home/index.ts";
import { listLiveBoots } from "../../activities/sandbox/index.ts";
import type { LostSeat } from "../../activities/sessions/index.ts";
import { countQueued, sharedQueue } from "../../activities/store/index.ts";
import { type Plan, type SessionView, seatWorkflowId } from "../../workflows/contract/index.ts";
import { newSession } from "../../workflows/session/state.ts";
import { viewOf } from "../../workflows/session/view.ts";
import type { Link } from "./link.ts";

/** The placeholder plan of a seat whose record is gone too, so that only its sandbox is left. */
const NO_PLAN: Plan = {
  config: "",
  definition: "",
  agent: {
    name: null,
    conversation: "none",
    lists: false,
    reportsReady: false,
    reportsConversation: false,
    reportsTurns: false,
    reportsCost: false,
  },
  steps: [],
  hasPrompt: false,
  restart: "never",
  emitConfig: false,
  whenUnresumable: "ask",
};

export function lastViewOfLostSeat({ host }: Link, { state, ...seat }: LostSeat): SessionView {
  return viewOf(state ?? newSession("seat", { ...seat, hostQueue: sharedQueue(host.sealer) }, NO_PLAN));
}

export async function viewLostSeat(link: Link, seat: LostSeat): Promise<LiveSession> {
  const { home, store } = link.host;
  const { fleet, name, sessionId } = seat;
  const view = lastViewOfLostSeat(link, seat);
  const [{ reach } = { reach: "here" as const }] = await link.use((client) => withReach(link.host, client, [view]));
  const [boot = null] = listLiveBoots(sessionPaths(home, sessionId));
  const agent = reach !== "here" ? "may still run" : boot ? "still runs, with nobody to look after it" : "does not run";
  const note =
    `Its workflow is gone: it was terminated or has failed, or Temporal's database was lost. Its sandbox ${agent}.\n` +
    `To go on in the same session: holdfast up ${name}`;
  const queued = Math.max(view.queued, await countQueued(store, sessionId));
  const shown = { state: "lost", note, queued, decision: null, otherDecisions: undefined, wait: undefined } as const;
  return {
    ...view,
    ...shown,
    sandbox: { ...view.sandbox, boot },
    workflowId: seatWorkflowId(fleet, name),
    reach,
    lost: seat,
  };
}
