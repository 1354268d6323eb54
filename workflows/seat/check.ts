// `send --until`: the agent works, a command checks the work, and a failure is handed back, up to a limit of turns.

import { type CheckResult, OWN_ID_PREFIX, type PendingCheck, type SessionState } from "../contract/index.ts";
import { rethrowIfUnexpected, rootMessageOf } from "../runtime/activities.ts";
import { endCurrentBoot } from "../session/boot.ts";
import { emit, newKey, type Session, sandboxRefOf, sandboxRefWithRecord } from "../session/state.ts";

/** Applies if the seat has no `turn_timeout`. */
const DEFAULT_CHECK_TIMEOUT_MS = 30 * 60_000;
/** A command that takes its sandbox down this often is probably the cause of the interruptions. */
const MAX_CHECK_INTERRUPTIONS = 10;

export async function runCheck(session: Session, check: PendingCheck): Promise<void> {
  const { state } = session;
  state.note = { is: "awaiting-check" };
  try {
    await runCheckJob(session, check);
  } catch (error) {
    rethrowIfUnexpected(error);
    finishCheck(state, check, "failed", `It could not be run: ${rootMessageOf(error)}`);
  } finally {
    if (state.note?.is === "awaiting-check") state.note = null;
  }
}

async function runCheckJob(session: Session, check: PendingCheck): Promise<void> {
  const { state, host } = session;
  const boot = state.sandbox.boot?.key;
  if (!check.job || check.job.boot !== boot) check.job = { key: newKey(state, "check"), boot };
  const { key: job } = check.job;
  const { message, turn, maxTurns } = check;
  const isCancelled = (): boolean => !state.turns.checks.includes(check);
  const limitMs = state.plan.turnTimeoutMs ?? DEFAULT_CHECK_TIMEOUT_MS;
  const end = await session.runJob(
    job,
    () => host.runCheck(sandboxRefWithRecord(state), job, { message, limitMs }),
    isCancelled,
  );
  if (isCancelled()) return host.killJob(sandboxRefOf(state), job);

  if (end?.is !== "exited") {
    // End the boot, and with it what is left of the command's processes. The check runs again in the next boot.
    await endCurrentBoot(session);
    check.interruptions = (check.interruptions ?? 0) + (end?.is === "lost" ? 1 : 0);
    if (check.interruptions >= MAX_CHECK_INTERRUPTIONS)
      finishCheck(state, check, "failed", "It was cut off again and again.");
    return;
  }
  if (end.code === 0 && !end.timedOut) return finishCheck(state, check, "passed", "");

  const output = await host.lastOutput(state.sessionId, job);
  if (turn >= maxTurns) return finishCheck(state, check, "failed", output);
  const label = `${OWN_ID_PREFIX}${job}`;
  const id = await host.saveCheckFailure(state.sessionId, { job, message, as: label });
  if (isCancelled()) return;
  finishCheck(state, check, "retrying", output);
  state.messages.queue.unshift({ id, label, check: { message, turn: turn + 1, maxTurns } });
}

function finishCheck(state: SessionState, check: PendingCheck, result: CheckResult, output: string): void {
  if (!state.turns.checks.includes(check)) return;
  state.turns.checks = state.turns.checks.filter((each) => each !== check);
  emit(state, "check:done", { message: check.message, turns: check.turn, result, output });
}
