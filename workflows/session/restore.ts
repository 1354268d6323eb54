import { BootEnded } from "./boot.ts";
import { tellOfConversation } from "./conversation.ts";
import { codeOf, reasonOf } from "./proxy.ts";
import type { Session } from "./session.ts";
import { sandboxOf } from "./state.ts";

export class RestoreFailed extends Error {
  override readonly name = "RestoreFailed";
}

/** Puts back the snapshot that a person chose, if they chose one. */
export async function restoreChosen({ state, host }: Session): Promise<void> {
  const { snapshots, conversation } = state;
  const chosen = conversation?.restore;
  if (!chosen) return;
  const { number, token, at } = chosen;
  const isDone = await host.restoreSnapshot(sandboxOf(state), { number, token, replace: true }).catch((error) => {
    if (!codeOf(error) || codeOf(error) === "missing-secret") throw error;
    conversation.restore = undefined;
    if (codeOf(error) === "not-found") snapshots.kept = snapshots.kept.filter((kept) => kept.number !== number);
    throw new RestoreFailed(`The snapshot could not be restored. ${reasonOf(error)}`);
  });
  if (!isDone) throw new BootEnded();

  conversation.restore = undefined;
  conversation.restored = number;
  // The turn that was cut off is not in the snapshot, so there is nothing to continue.
  if (state.opening?.kind === "continue") state.opening = null;
  tellOfConversation(
    state,
    `was restored from a snapshot taken at ${at}. What was said after that is missing, but the files in your ` +
      "workspace were not rolled back.",
  );
}
