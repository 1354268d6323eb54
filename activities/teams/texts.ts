// The messages that agents get from each other, from their reminders and from a person's answers. Each begins with
// Holdfast's own words about its sender, so that the app can never take it for a `/` or `!` command.

import type {
  Letter,
  OfferedBranch,
  OwnMessage,
  Parentage,
  RequestOutcome,
  Sender,
  SessionView,
} from "../../workflows/contract/index.ts";
import { stripControls } from "../platform/index.ts";
import type { Reply } from "../store/index.ts";

const MARK = "[Holdfast]";
/** Accents, and characters that are blank or invisible. */
const FAINT = /[\p{M}\p{Z}\p{C}\p{Default_Ignorable_Code_Point}\u2800]/gu;
const MAX_QUESTION_SHOWN = 200;

/** How a message's receiver is related to its sender. */
export interface Relation {
  /** The sender, as in "your child tests". */
  sender: string;
  /** The receiver's own parent. */
  parent?: string;
}

export function relationOf(from: Sender, to: Pick<SessionView, "sessionId" | "team">): Relation {
  const parent = to.team?.parentage?.parent;
  const isChild = from.parentage?.parent.sessionId === to.sessionId;
  const title = isChild ? "your child" : parent?.sessionId === from.sessionId ? "your parent" : "the agent";
  return { sender: `${title} ${from.name}`, parent: parent?.name };
}

/**
 * A one-line text stays on the line of its header, as with notices: an app that reads lines would take the header for
 * the whole message.
 */
function compose(header: readonly (string | false | null | undefined)[], rawBody = ""): string {
  const body = withoutMark(rawBody).trim();
  const line = withoutMark(header.filter(Boolean).join(" ")).replace(/\s+/g, " ");
  return `${MARK} ${line}${body.includes("\n") ? "\n" : " "}${body}`.trimEnd();
}

/** An agent's text must not pass for Holdfast's, and so for a person's answer. */
function withoutMark(text: string): string {
  // Normalizing a long run of accents takes quadratic time, so they are removed first.
  const looksOf = (word: string): string => word.replace(FAINT, "").normalize("NFKD").replace(FAINT, "").toLowerCase();
  return stripControls(text).replace(/[[［【]([^[［【\]］】]*)[\]］】]/g, (bracketed, word: string) =>
    looksOf(word) === "holdfast" ? `(quoted: ${word})` : bracketed,
  );
}

export function composeTask({ parent, depth }: Parentage, name: string, prompt: string, hasClone: boolean): string {
  return compose(
    [
      `You are ${name}, at depth ${depth}, and this task is from your parent ${parent.name}, an agent.`,
      hasClone && "Commit your work, since only commits reach it.",
      "What you say at the end of this turn is your reply to it. The task:",
    ],
    prompt,
  );
}

export function composeRequest({ sender }: Relation, text: string, branch: OfferedBranch | null): string {
  const duty = "What you say at the end of this turn is your reply to it. The message:";
  return compose([`This message is from ${sender}.`, describeBranch(branch), duty], text);
}

const NO_REPLY: Record<Exclude<RequestOutcome, "answered">, string> = {
  interrupted: "its turn was interrupted before it had finished",
  skipped: "its turn failed, and a person gave it up",
  withdrawn: "that was withdrawn before it got it",
  "no-turn": "it began no turn when it was given that",
  lost: "Holdfast lost its record. It may have done the work, so ask it for the result",
};

export function composeReply(
  { sender, parent }: Relation,
  { outcome, key, isPartial }: Letter & { is: "reply" },
  replies: readonly (Reply | undefined)[],
  branch: OfferedBranch | null,
): string {
  const request = key === undefined ? "its task" : `your message ${JSON.stringify(key)}`;
  const body = replies.map((reply) => reply?.text ?? "").join("\n\n");
  return compose(
    [
      outcome === "answered"
        ? `This is the reply from ${sender} to ${request}.`
        : `No reply will come from ${sender} to ${request}: ${NO_REPLY[outcome]}.`,
      describeBranch(branch),
      describeUnheardTurn(parent),
      isPartial && "It missed the answer to a question or one of its turns, so its work may be unfinished.",
      replies.some((reply) => reply?.truncated) && "Part of its text was too long or is lost.",
      body.trim() === "" ? outcome === "answered" && "It said nothing." : "It said:",
    ],
    body,
  );
}

const describeUnheardTurn = (parent: string | undefined): string | undefined =>
  parent && `Nobody gets what you say in this turn, so use send for anything that ${parent} should know.`;

export function composeReport(
  { sender }: Relation,
  { event, cause, isAwaited }: Letter & { is: "report" },
  branch: OfferedBranch | null,
): string {
  const outlook = event === "removed" ? "No reply will come from it." : "It replies only if a person starts it again.";
  return compose(
    [
      `This is news of ${sender}: it has ${event === "removed" ? "been removed" : event}.`,
      isAwaited && outlook,
      describeBranch(branch),
      cause && "The cause:",
    ],
    cause ?? "",
  );
}

function describeBranch(offer: OfferedBranch | null): string | null {
  if (!offer || "fault" in offer) return offer && `Its branch cannot be fetched: ${JSON.stringify(offer.fault)}.`;
  const { branch, commit, fetch, remark = "" } = offer;
  return `Its branch is ${branch} at ${commit.slice(0, 12)}. To merge it, run: ${fetch} && git merge FETCH_HEAD (in your workspace). ${remark}`;
}

export function composeOwnMessage(message: OwnMessage, parent?: string): string {
  if (message.kind === "reminder")
    return compose(
      ["This is a reminder that you set yourself.", describeUnheardTurn(parent), "It says:"],
      message.text,
    );
  const { question, answer, isReplyOwed } = message;
  const quoted = JSON.stringify(
    question.length > MAX_QUESTION_SHOWN ? `${question.slice(0, MAX_QUESTION_SHOWN)}…` : question,
  );
  const duty = isReplyOwed
    ? "What you say at the end of this turn is part of your reply to the agent that waits for it."
    : describeUnheardTurn(parent);
  return answer === null
    ? compose([`No person will answer your question ${quoted}. Go on as well as you can without an answer.`, duty])
    : compose([`A person has answered your question ${quoted}.`, duty, "The answer:"], answer);
}
