// Which of a seat's open decisions an answer is meant for, and whether it can be given.

import { shellQuoteIfNeeded, stripControls } from "../../activities/platform/index.ts";
import { type Choice, type Decision, HoldfastError, TEAM_LIMITS } from "../../workflows/contract/index.ts";

/** `token` is allowed wherever `fresh` is offered. The caller checks that the agent can resume. */
export const offersChoice = ({ choices }: Decision, choice: Choice): boolean =>
  choices.includes(choice) || (choice === "token" && choices.includes("fresh"));

/** Returns the one open decision that offers the choice, if any. Throws if several do. */
export function chooseDecision(open: readonly Decision[], choice: Choice): Decision | undefined {
  const offering = open.filter((decision) => offersChoice(decision, choice));
  const [first] = offering;
  if (!first || offering.length === 1) return first;
  const commands = offering.map(
    ({ id, name, reason }) =>
      `  For the ${reason} decision: holdfast decide ${shellQuoteIfNeeded(name)} ${choice} --decision ${id}`,
  );
  const cause = `${first.name} has ${offering.length} open decisions that offer "${choice}", so nothing was changed.`;
  throw new HoldfastError("usage", [cause, ...commands].join("\n"));
}

/** Says why a note cannot be the answer to an agent's question, if it cannot. */
export function findAnswerFault(note: unknown): string | undefined {
  if (typeof note !== "string" || stripControls(note).trim() === "")
    return "An answer needs a text, so nothing was changed. Give it with --note TEXT.";
  if (Buffer.byteLength(note) <= TEAM_LIMITS.textBytes) return undefined;
  const limit = TEAM_LIMITS.textBytes.toLocaleString("en");
  return `The answer is over ${limit} bytes, so nothing was changed. Put it in a file, and name that.`;
}
