// `remind`: a durable timer that queues a message from the agent to itself.

import { condition } from "@temporalio/workflow";
import { OWN_ID_PREFIX, TEAM_LIMITS, type ToolCall } from "../contract/index.ts";
import { emit } from "../session/state.ts";
import type { Member } from "./member.ts";
import { describeReplyDuty, Refusal } from "./rules.ts";

export async function remind(member: Member, call: ToolCall & { tool: "remind" }): Promise<string> {
  const { seat, state, team, self, activities } = member;
  const label = `${OWN_ID_PREFIX}reminder-${call.id}`;
  const { id, digest } = await activities.saveOwnMessage(self, label, { kind: "reminder", text: call.text });
  const fingerprint = `${call.afterMs} ${digest}`;
  const earlier = team.reminders.find((each) => each.fingerprint === fingerprint);
  const dueAt = earlier?.dueAt ?? Date.now() + call.afterMs;
  const due = new Date(dueAt).toISOString();
  // A reminder with this call's own label was set before a new history took the call over.
  if (earlier && earlier.label !== label) return `That reminder is set already, for ${due}.`;
  if (!earlier) {
    if (team.reminders.length >= TEAM_LIMITS.reminders)
      throw new Refusal(`You have ${TEAM_LIMITS.reminders} reminders waiting already, so this one was not set.`);
    team.reminders.push({ id, label, dueAt, fingerprint });
    emit(state, "reminder:set", { message: label, due, fingerprint });
  }
  // The seat's record goes to the store with that event, so the reminder then outlives even the workflow.
  await seat.flush({ unlessStalled: true });
  return `The reminder is set for ${due}. It will arrive as a message. ${describeReplyDuty(state)}`.trim();
}

/** Background task: queues each reminder when it is due. A stopped seat gets it once it is started. */
export async function fireReminders({ state, team }: Member): Promise<never> {
  const nextDue = (): number => Math.min(...team.reminders.map(({ dueAt }) => dueAt));
  for (;;) {
    await condition(() => team.reminders.length > 0);
    const dueAt = nextDue();
    if (await condition(() => nextDue() !== dueAt, Math.max(1, dueAt - Date.now()))) continue;
    for (const { id, label } of team.reminders.filter((each) => each.dueAt <= dueAt))
      state.messages.queue.push({ id, label, from: { kind: "reminder" } });
    team.reminders = team.reminders.filter((each) => each.dueAt > dueAt);
  }
}
