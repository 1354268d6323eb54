import { isNewer, type JobReport } from "../contract/jobs.ts";
import { absorbDenials } from "./denials.ts";
import { emit, type SessionState } from "./state.ts";

/** How often the app's listing is tried after a launch, a message or a turn. */
export const LISTINGS = 4;

/** Takes in a report of the agent's job, and follows the conversation that it names. */
export function absorbAgentReport(state: SessionState, report: JobReport): void {
  absorbDenials(state, report);
  const { launch, conversation } = state;
  if (launch?.report.key !== report.key || launch.closed || !isNewer(report, launch.report)) return;
  const before = launch.report.status;
  const { status } = report;
  launch.report = { ...report, denials: undefined };

  if (launch.resume && status.firstConversation !== null && status.firstConversation !== launch.token) {
    launch.strayed = true;
  }
  if (!conversation || launch.strayed) return;

  const isParents = launch.fork && status.conversation === launch.token;
  if (status.conversation !== null && status.conversation !== conversation.token && !isParents) {
    if (status.conversation !== status.firstConversation && !(launch.fork && conversation.token === null)) {
      conversation.content = "switched";
      state.origin = null;
    }
    holdToken(state, status.conversation, "reported");
  }
  if (status.conversationHasTurns) conversation.content = "some";
  if (status.turnsEnded > before.turnsEnded) {
    state.listings = LISTINGS;
    state.snapshots.asked++;
  }
}

export function holdToken(
  state: SessionState,
  token: string,
  source: "assigned" | "reported" | "listed" | "given",
): void {
  if (!state.conversation) return;
  state.conversation.token = token;
  emit(state, "token:captured", { source });
}

/** Leaves the conversation behind, with its files untouched. The next launch begins another. */
export function goFresh(state: SessionState, details: { reason: string; by: string | null }): void {
  Object.assign(state, { conversation: null, origin: null, nextLaunch: "fresh", failedResumes: 0, opening: null });
  state.notices = state.notices.filter((notice) => !notice.startsWith(SUBJECT));
  // Or the new conversation would be judged, before it has begun, by how the old one ended.
  if (state.kind === "scan") state.ending = null;
  emit(state, "session:fresh", details);
}

const SUBJECT = "This conversation";

/** A notice that takes the place of any earlier one about the conversation, and is dropped with it. */
export function tellOfConversation(state: SessionState, news: string): void {
  state.notices = [...state.notices.filter((notice) => !notice.startsWith(SUBJECT)), `${SUBJECT} ${news}`];
}
