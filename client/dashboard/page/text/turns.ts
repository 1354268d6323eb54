import {
  type CheckResult,
  describeFailureKind,
  type FailureKind,
  isStanding,
  openDecisionsOf,
  type SessionView,
} from "../../../../workflows/contract/index.ts";
import type { SessionStatus } from "../../../engine/session-status.ts";
import type { MessageEntry } from "../../api/messages.ts";
import { capitalize, formatCount, formatElapsed, formatTime } from "./format.ts";
import type { Tone } from "./tone.ts";

export const MESSAGE_LABELS: Record<MessageEntry["kind"], string> = {
  message: "Message",
  prompt: "First prompt",
  heartbeat: "Heartbeat",
  check: "Output of the failed check",
  request: "Request",
  reply: "Reply",
  reminder: "Reminder",
  answer: "Answer to its question",
  terminal: "Typed in the terminal",
};

export const labelMessage = ({ kind, from }: Pick<MessageEntry, "kind" | "from">): string =>
  from ? `${MESSAGE_LABELS[kind]} from ${from}` : MESSAGE_LABELS[kind];

export const CHECK_LABELS: Record<CheckResult, [title: string, tone: Tone]> = {
  passed: ["Check passed", "good"],
  retrying: ["Check failed, and was handed back", "wait"],
  failed: ["Check failed, and no turn is left", "bad"],
  cancelled: ["Check cancelled", "quiet"],
};

export const describeCheck = ({ result, turns }: NonNullable<MessageEntry["check"]>): [words: string, tone: Tone] => [
  `${CHECK_LABELS[result][0]} (${formatCount(turns, "turn")})`,
  CHECK_LABELS[result][1],
];

/** Whether a failure is one that Holdfast waits out and retries by itself. */
export const isTransient = (kind: FailureKind): boolean => kind === "limit" || kind === "unavailable";

type Turn = Pick<MessageEntry, "status" | "outcome" | "pending" | "failure" | "deliveredAt" | "endedAt">;
type Seat = Pick<SessionView, "decision" | "otherDecisions"> &
  Pick<SessionStatus, "state" | "activity" | "since" | "until" | "heldBy">;

/** Describes what became of a message. While its turn is not over, the answer comes from the seat's status. */
export function describeTurn(turn: Turn, seat: Seat): [words: string, tone: Tone] {
  const { status, outcome, pending, failure, deliveredAt, endedAt } = turn;
  const cause = failure ? `${capitalize(describeFailureKind(failure))}. ` : "";
  if (status === "withdrawn") return failure ? ["Could not be delivered", "bad"] : ["Withdrawn", "quiet"];
  if (outcome === "completed") {
    return [deliveredAt && endedAt ? `Answered in ${formatElapsed(deliveredAt, endedAt)}` : "Answered", "good"];
  }
  if (outcome === "interrupted") return ["Interrupted, and not continued", "quiet"];
  if (outcome === "skipped") return [`${cause}The turn was skipped.`, "bad"];
  if (!pending) return failure ? [cause.trimEnd(), "bad"] : ["Delivered", "quiet"];

  const { state, activity, since, until, heldBy } = seat;
  // A question or a budget lets a turn run on.
  const decision = openDecisionsOf(seat).find((each) => !isStanding(each));
  if (until) return [`${cause}It continues at ${formatTime(until, { seconds: false })}.`, "held"];
  if (decision?.reason === "turn-failed") return [`${cause}It waits for your decision.`, "bad"];
  if (decision || activity === "needs-input") return ["Waits for your answer", "wait"];
  if (state === "unknown") return ["No news of this turn", "quiet"];
  if (heldBy && activity !== "working") return [`${cause || "Cut off. "}It waits for the budget of ${heldBy}.`, "held"];
  if (state !== "running") return [`${cause || "Cut off. "}It continues once the seat runs.`, "quiet"];
  if (failure) return [`${cause}It is trying again.`, "busy"];
  return [activity === "working" && since ? `Working for ${formatElapsed(since)}` : "Under way", "busy"];
}
