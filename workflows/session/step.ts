import type { JobState } from "../contract/jobs.ts";
import type { StepPlan } from "../contract/plan.ts";
import { BootEnded } from "./boot.ts";
import type { Session } from "./session.ts";
import { emit, newKey, type SessionState, type StepRecord, sandboxOf } from "./state.ts";

/** A step that is cut off this often is probably the cause of it. */
const INTERRUPTION_LIMIT = 10;

/** Stands for the boot of a step that failed by ending its own: were it run in the next, it would end that too. */
const NEXT_BOOT = "next";

export class RequiredStepFailed extends Error {
  override readonly name = "RequiredStepFailed";
}

export const findRecord = ({ steps }: SessionState, name: string): StepRecord | undefined =>
  steps.find((step) => step.name === name)?.record;

/** The step's record in this sandbox, or a new one where it is due to run again. */
export function recordOf(state: SessionState, step: StepPlan): StepRecord {
  const boot = state.boot?.key ?? "";
  const known = findRecord(state, step.name);
  const isUnblocked = known?.blockedBy && !state.steps.some(({ record }) => record.job === known.blockedBy);
  const isSame = known?.digest === step.digest && !isUnblocked;
  if (known?.boot === NEXT_BOOT) known.boot = boot;
  if (isSame && (step.once === "sandbox" || known.boot === boot)) return known;

  const interruptions = isSame && known.outcome === null ? known.interruptions : 0;
  const record = { digest: step.digest, boot, job: newKey(state, "setup"), interruptions, outcome: null };
  state.steps = [...state.steps.filter(({ name }) => name !== step.name), { name: step.name, record }];
  state.notices = state.notices.filter((notice) => !notice.startsWith(subjectOf(step)));
  return record;
}

/** Takes a step to its outcome. Those that it needs have theirs. */
export async function runStep(session: Session, step: StepPlan, record: StepRecord): Promise<void> {
  const { state } = session;
  const failed = state.steps.find(({ name, record }) => step.needs.includes(name) && record.outcome === "failed");
  if (failed) {
    record.blockedBy = failed.record.job;
    failStep(state, step, record, { cause: `did not run, since it needs "${failed.name}"` });
  }
  while (!record.outcome) await attempt(session, step, record);
}

async function attempt(session: Session, step: StepPlan, record: StepRecord): Promise<void> {
  const { state, host } = session;
  const { job } = record;
  if (!record.startedAt) Object.assign(record, { startedAt: Date.now(), boot: state.boot?.key ?? "" });
  const end = (await session.runJob(job, () => host.runStep(sandboxOf(state), job, step.name))) ?? { is: "lost" };

  if (end.is === "exited" && end.code === 0 && !end.timedOut) {
    record.outcome = "done";
    emit(state, "setup:done", { step: step.name, ms: timeOf(record) });
    return;
  }

  const wasCutOffHere = end.is !== "exited" && record.boot === state.boot?.key;
  if (end.is === "lost") record.interruptions++;
  const mayRetry = step.retryInterrupted && record.interruptions < INTERRUPTION_LIMIT;
  if (end.is === "refused" || (end.is === "lost" && mayRetry)) {
    Object.assign(record, { job: newKey(state, "setup"), startedAt: undefined });
  } else {
    failStep(state, step, record, { cause: causeOf(end, step), output: await host.lastOutput(state.sessionId, job) });
    if (wasCutOffHere) record.boot = NEXT_BOOT;
  }
  // Whatever is left of the step's processes goes with its boot.
  if (wasCutOffHere) throw new BootEnded();
}

export function failStep(
  state: SessionState,
  step: StepPlan,
  record: StepRecord,
  { cause, output = "" }: { cause: string; output?: string },
): void {
  const account = `${subjectOf(step)} ${cause}.`;
  record.outcome = "failed";
  emit(state, "setup:failed", { step: step.name, required: step.required, cause, output, ms: timeOf(record) });
  if (step.required) {
    record.failure = output ? `${account} Its last output:\n${output}` : account;
    throw new RequiredStepFailed(record.failure);
  }
  state.notices.push(`${account} What it was to prepare may be missing.`);
}

const timeOf = ({ startedAt }: StepRecord): number | null => (startedAt ? Date.now() - startedAt : null);

const subjectOf = ({ name }: StepPlan): string => `The setup step "${name}"`;

function causeOf(end: JobState, { isCallback }: StepPlan): string {
  if (end.is !== "exited") return "was cut off";
  if (end.timedOut) return end.excess ?? "timed out";
  return isCallback ? "failed" : `failed with exit code ${end.code}`;
}
