// `ask_human`: an agent's questions are put to a person one at a time, and each answer comes back as a message.

import { condition } from "@temporalio/workflow";
import { type Answer, OWN_ID_PREFIX, TEAM_LIMITS, type ToolCall } from "../contract/index.ts";
import type { Member } from "./member.ts";
import { listRepliesInHand, Refusal } from "./rules.ts";
import { keepAsking } from "./standing-decisions.ts";

/** An agent can call a tool before the delivery of its message has been confirmed. */
const DELIVERY_TIMEOUT_MS = 10_000;

export async function askHuman({ state, team }: Member, call: ToolCall & { tool: "ask_human" }): Promise<string> {
  if (state.messages.delivery) await condition(() => !state.messages.delivery, DELIVERY_TIMEOUT_MS);
  const earlier = team.questions.find(({ text }) => text === call.question);
  const label = earlier?.label ?? `${OWN_ID_PREFIX}answer-${call.id}`;
  if (!earlier) {
    if (team.questions.length >= TEAM_LIMITS.questions)
      throw new Refusal(
        `You have ${TEAM_LIMITS.questions} open questions already. End your turn, and wait for answers.`,
      );
    team.questions.push({ label, text: call.question });
  }
  // The work that another seat has asked for is not finished before the last answer has come.
  for (const { awaited } of listRepliesInHand(state)) if (!awaited.includes(label)) awaited.push(label);
  return "A person is being asked. The answer will arrive as a message, so do what you can meanwhile, and end your turn.";
}

export function noteAnswer({ team }: Member, { choice, note }: Answer): void {
  const [question] = team.questions;
  if (question) question.answer = choice === "answer" ? (note ?? null) : null;
}

/** Background task: asks the first question, and queues its answer. */
export function askAgentQuestions(member: Member): Promise<never> {
  const { team } = member;
  const message = (): string | undefined => {
    const [question] = team.questions;
    return question && question.answer === undefined ? `it has a question.\n${question.text}` : undefined;
  };
  return Promise.race([
    queueAnswers(member),
    keepAsking(member, {
      reason: "question",
      choices: ["answer", "dismiss"],
      message,
      isObsolete: () => false,
      fallback: "dismiss",
      act: (answer) => noteAnswer(member, answer),
    }),
  ]);
}

async function queueAnswers({ state, team, self, activities }: Member): Promise<never> {
  for (;;) {
    await condition(() => team.questions[0]?.answer !== undefined && !team.isLeaving);
    const { label = "", text: question = "", answer = null } = team.questions[0] ?? {};
    const isReplyOwed = team.owed.some(({ awaited }) => awaited.includes(label));
    const { id } = await activities.saveOwnMessage(self, label, { kind: "answer", question, answer, isReplyOwed });
    state.messages.queue.push({ id, label, from: { kind: "answer" } });
    team.questions.shift();
  }
}
