import { type Choice, type Decision, openDecisionsOf, type Reason } from "../../../../workflows/contract/index.ts";
import type { SessionStatus } from "../../../engine/session-status.ts";
import { hasConversation } from "../../../sessions/predicates.ts";
import type { OpenDecision } from "../../api/decisions.ts";
import { capitalize, formatTime } from "./format.ts";

export const REASON_LABELS: Record<Reason, string> = {
  permission: "Permission",
  "needs-input": "Open dialog",
  "turn-failed": "Failed turn",
  "host-lost": "Host does not answer",
  "resume-failed": "Resume failed",
  "crash-loop": "Keeps crashing",
  "pinned-unavailable": "Agent or backend missing",
  "launch-only": "Agent cannot resume",
  "no-token": "No resume token",
  "token-mismatch": "Another agent's conversation",
  "conversation-gone": "Conversation gone",
  publish: "Verified fix",
  question: "Question",
  budget: "Budget used up",
};

type Wording = [button: string, effect: string];

/** The wording of each choice, in the order of the buttons. */
const CHOICE_WORDING: Record<Choice, Wording> = {
  answer: ["Send the answer", "it gets the answer as a message"],
  continue: ["Grant the budget again", "it may spend its budget again"],
  restore: ["Restore the snapshot", "it resumes from the snapshot"],
  fresh: ["Start a new conversation", "it starts afresh"],
  retry: ["Try again", "it tries again"],
  token: ["Give a resume token…", "it resumes with the token"],
  allow: ["Allow", "it may use the tool"],
  deny: ["Deny", "it may not use the tool"],
  skip: ["Skip this turn", "it gives that turn up"],
  dismiss: ["Close the dialog", "its dialog is closed"],
  publish: ["Publish", "the patch is approved"],
  discard: ["Discard", "the patch is discarded"],
  stop: ["Leave it stopped", "it stays stopped"],
};

/** Returns the wording of a choice. `dismiss` and `stop` mean something else for a question and a budget. */
export function wordingOfChoice(choice: Choice, reason: Reason | undefined): Wording {
  if (reason === "question" && choice === "dismiss") return ["Give no answer", "it is told that there is no answer"];
  if (reason === "budget" && choice === "stop") return ["Stop the team", "it stops, and so do its descendants"];
  return CHOICE_WORDING[choice];
}

export function wordingOf(decision: OpenDecision, choice: Choice): Wording {
  const { kind, reason, snapshotAt } = decision;
  const [button, effect] = wordingOfChoice(choice, reason);
  if (kind === "scan" && reason === "turn-failed") {
    if (choice === "skip") return ["Give up this repository", "this repository is given up"];
    if (choice === "stop")
      return ["Cancel the run", "this repository is given up, and a run that it paused is cancelled"];
  }
  if (choice === "stop" && (reason === "turn-failed" || reason === "needs-input")) return ["Stop the seat", "it stops"];
  if (choice === "fresh" && !hasConversation(decision)) return ["Start it afresh", effect];
  return [choice === "restore" && snapshotAt ? `${button} of ${formatTime(snapshotAt)}` : button, effect];
}

/** Returns the choices to offer. A wrong token leads to one of two decisions that accept `token` without listing it. */
export function choicesOf({ choices, reason, resumeDeclared }: OpenDecision): Choice[] {
  const takesToken = resumeDeclared && (reason === "conversation-gone" || reason === "resume-failed");
  return (Object.keys(CHOICE_WORDING) as Choice[]).filter(
    (choice) => choices.includes(choice) || (choice === "token" && takesToken),
  );
}

/** Splits a decision's message into its first line, without the session's name, and the rest. */
export function splitMessage({ name, message }: Decision): [headline: string, details: string] {
  const [first = "", ...rest] = message.replace(`${name}: `, "").split("\n");
  return [capitalize(first), rest.join("\n")];
}

/** Says who gave an answer: a person, or one of two settings of the fleet file. */
export function describeDecider(by: string): string {
  return by === "decision_timeout" || by === "when_unresumable" ? `by the setting ${by}` : `by ${by}`;
}

/** Returns what a person should know about a session beyond its state. */
export const remarkOnSession = ({ note, failedSteps }: SessionStatus): string | null =>
  note ?? (failedSteps.length > 0 ? `Setup failed in: ${failedSteps.join(", ")}.` : null);

/** Says in a line for each open decision, or else in one line, what holds a seat up. */
export function summarizeSeat(seat: SessionStatus): string {
  const headlines = openDecisionsOf(seat).map((decision) => splitMessage(decision)[0]);
  return headlines.join("\n") || (remarkOnSession(seat)?.split(/ Its last output:|\n/)[0] ?? "");
}
