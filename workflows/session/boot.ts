import type { OpenSandbox } from "../contract/activities.ts";
import { hasEnded } from "../contract/jobs.ts";
import { absorbAgentReport } from "./conversation.ts";
import type { Session } from "./session.ts";
import { emit, newKey, sandboxOf } from "./state.ts";

/** The boot ended under the work in hand. That work is taken up again in the next. */
export class BootEnded extends Error {
  override readonly name = "BootEnded";
}

/** Sees to it that the sandbox exists and a boot of it lives. */
export async function openSandbox({ state, host }: Session): Promise<OpenSandbox> {
  state.boot ??= { key: newKey(state, "boot"), announced: false };
  const { boot } = state;
  const opened = await host.openSandbox(sandboxOf(state));
  if (!opened) throw new BootEnded();

  const isNew = state.sandbox !== opened.identity;
  if (isNew) state.steps = [];
  state.sandbox = opened.identity;
  state.host = opened.host;
  if (!boot.announced) emit(state, "sandbox:ready", { host: opened.host, new: isNew });
  boot.announced = true;
  return opened;
}

/** Ends every process of the sandbox. No new boot is named before this, so two never live at once. */
export async function endBoot({ state, host }: Session): Promise<void> {
  if (!state.boot) return;
  const job = state.launch && !hasEnded(state.launch.report.state) ? state.launch.report.key : null;
  const report = await host.endBoot(sandboxOf(state), job);
  state.boot = null;
  if (report) absorbAgentReport(state, report);
}
