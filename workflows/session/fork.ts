import { INHERITED } from "../contract/snapshots.ts";
import { BootEnded } from "./boot.ts";
import type { Session } from "./session.ts";
import { sandboxOf } from "./state.ts";

/** Gives a fork's sandbox the parent's conversation, for the app to fork from. A shared home has it already. */
export async function inherit({ state, host }: Session): Promise<void> {
  if (!state.origin?.copied) return;
  const request = { number: INHERITED, token: state.origin.token, replace: false };
  if (!(await host.restoreSnapshot(sandboxOf(state), request))) throw new BootEnded();
}
