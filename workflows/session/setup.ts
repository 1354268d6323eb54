import { joinBackground } from "./background.ts";
import type { Session } from "./session.ts";
import type { SessionState } from "./state.ts";
import { recordOf, runStep } from "./step.ts";
import { lap } from "./timings.ts";

export { RequiredStepFailed } from "./step.ts";

/** Runs, in order, each step that has no outcome in this sandbox yet. A background step is only set going. */
export async function setUp(session: Session): Promise<void> {
  const { state } = session;
  state.setup.steps = state.setup.steps.filter(({ name }) => state.plan.steps.some((step) => step.name === name));
  for (const step of state.plan.steps) {
    const record = recordOf(state, step);
    if (record.outcome) continue;
    if (step.background) {
      const { boot } = state.sandbox;
      if (boot && record.beside?.boot !== boot.key) record.beside = { boot: boot.key, cutOff: false };
    } else {
      await joinBackground(state, step.needs);
      await runStep(session, step, record);
      lap(state, `setup: ${step.name}`);
    }
  }
  for (const { name } of state.plan.steps.filter(({ background, required }) => background && required)) {
    await joinBackground(state, [name]);
  }
}

/** The next `up` tries a required step again. An optional one keeps its failure. */
export function forgetRequiredFailures(state: SessionState): void {
  const isRequired = (name: string): boolean => state.plan.steps.some((step) => step.name === name && step.required);
  state.setup.steps = state.setup.steps.filter(
    ({ name, record }) => !(record.outcome === "failed" && isRequired(name)),
  );
}
