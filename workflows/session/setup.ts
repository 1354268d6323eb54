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

/** Runs, in order, each step that has no outcome in this sandbox yet. */
export async function setUp(session: Session): Promise<void> {
  const { state } = session;
  state.steps = state.steps.filter(({ name }) => state.plan.steps.some((step) => step.name === name));
  for (const step of state.plan.steps) {
    const record = recordOf(state, step);
    while (!record.outcome) await attempt(session, step, record);
  }
}

/** The next `up` tries a required step again. An optional one keeps its failure. */
export function forgetRequiredFailures(state: SessionState): void {
  const isRequired = (name: string): boolean => state.plan.steps.some((step) => step.name === name && step.required);
  state.steps = state.steps.filter(({ name, record }) => !(record.outcome === "failed" && isRequired(name)));
}

function recordOf(state: SessionState, step: StepPlan): StepRecord {
  const boot = state.boot?.key ?? "";
  const known = state.steps.find(({ name }) => name === step.name)?.record;
  const isSame = known?.digest === step.digest;
  if (known?.boot === NEXT_BOOT) known.boot = boot;
  if (isSame && (step.once === "sandbox" || known.boot === boot)) return known;

  const interruptions = isSame && known.outcome === null ? known.interruptions : 0;
  const record = { digest: step.digest, boot, job: newKey(state, "setup"), interruptions, outcome: null };
  state.steps = [...state.steps.filter(({ name }) => name !== step.name), { name: step.name, record }];
  state.notices = state.notices.filter((notice) => !notice.startsWith(subjectOf(step)));
  return record;
}

async function attempt(session: Session, step: StepPlan, record: StepRecord): Promise<void> {
  const { state, host } = session;
  const { job } = record;
  const end = (await session.runJob(job, () => host.runStep(sandboxOf(state), job, step.name))) ?? { is: "lost" };

  if (end.is === "exited" && end.code === 0 && !end.timedOut) {
    record.outcome = "done";
    emit(state, "setup:done", { step: step.name });
    return;
  }

  const wasCutOffHere = end.is !== "exited" && record.boot === state.boot?.key;
  if (end.is === "lost") record.interruptions++;
  const mayRetry = step.retryInterrupted && record.interruptions < INTERRUPTION_LIMIT;
  if (end.is === "refused" || (end.is === "lost" && mayRetry)) {
    Object.assign(record, { job: newKey(state, "setup"), boot: state.boot?.key ?? "" });
  } else {
    await fail(session, step, record, causeOf(end));
    if (wasCutOffHere) record.boot = NEXT_BOOT;
  }
  // Whatever is left of the step's processes goes with its boot.
  if (wasCutOffHere) throw new BootEnded();
}

async function fail({ state, host }: Session, step: StepPlan, record: StepRecord, cause: string): Promise<void> {
  const output = await host.lastOutput(state.sessionId, record.job);
  const account = `${subjectOf(step)} ${cause}.`;
  record.outcome = "failed";
  emit(state, "setup:failed", { step: step.name, required: step.required, cause, output });
  if (step.required) throw new RequiredStepFailed(output ? `${account} Its last output:\n${output}` : account);
  state.notices.push(`${account} What it was to prepare may be missing.`);
}

const subjectOf = ({ name }: StepPlan): string => `The setup step "${name}"`;

function causeOf(end: JobState): string {
  if (end.is !== "exited") return "was cut off";
  return end.timedOut ? "timed out" : `failed with exit code ${end.code}`;
}
