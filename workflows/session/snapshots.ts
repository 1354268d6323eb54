import { CancellationScope, condition } from "@temporalio/workflow";
import type { SnapshotResult } from "../contract/snapshots.ts";
import { codeOf, reasonOf } from "./proxy.ts";
import type { Session } from "./session.ts";
import { type SessionState, sandboxOf } from "./state.ts";

const KEPT = 3;

const canSnapshot = ({ kind, pinned, conversation }: SessionState): boolean =>
  kind === "seat" && Boolean(pinned.agent.snapshots && conversation?.token);

/** For as long as the seat lives: takes the snapshots that are asked for, one at a time, off the path of any message. */
export async function takeSnapshots({ state, host }: Session): Promise<never> {
  const { snapshots } = state;
  for (;;) {
    await condition(() => snapshots.served < snapshots.asked && canSnapshot(state));
    const number = snapshots.asked;
    const token = state.conversation?.token ?? "";
    const keep = snapshots.kept.slice(1 - KEPT);
    const result = await host.takeSnapshot(sandboxOf(state), { number, token, keep }).catch((error): SnapshotResult => {
      if (!codeOf(error)) throw error;
      return { is: "failed", cause: reasonOf(error) };
    });
    if (result.is === "taken") snapshots.kept = [...keep, { ...result.snapshot, token }];
    snapshots.fault = result.is === "failed" ? `No snapshot of its conversation was taken. ${result.cause}` : null;
    snapshots.served = number;
  }
}

/**
 * Takes a snapshot of an agent that was stopped, and waits for it. None follows a crash, since the crash may have come
 * from the conversation's files.
 */
export async function snapshotAtStop(state: SessionState): Promise<void> {
  if (!state.launch?.ready || state.launch.strayed || !canSnapshot(state)) return;
  const number = ++state.snapshots.asked;
  await CancellationScope.nonCancellable(() => condition(() => state.snapshots.served >= number));
}
