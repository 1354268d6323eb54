import { type CancellationScope, condition } from "@temporalio/workflow";
import { letGo } from "../cluster/let-go.ts";
import { awaitLoss } from "../cluster/silence.ts";
import type { RepoEnding } from "../contract/scans.ts";
import type { Usage } from "../contract/usage.ts";
import { goFresh } from "../session/conversation.ts";
import { withdrawDecision } from "../session/decision.ts";
import type { Session } from "../session/session.ts";
import type { SessionState } from "../session/state.ts";

/** What a scan carries from its lost host into its next history. */
export interface Move {
  state: SessionState;
  atBase?: boolean;
  usage: Usage | null;
  /** It had come to this, and has only to record it. */
  ending?: RepoEnding;
}

/** The error's own text is dropped, since only the lost host has the secrets to scrub from it. */
export function endingAfterMove(ending: RepoEnding | undefined, isCancelled: boolean): RepoEnding | undefined {
  if (ending?.outcome === "failed") return { outcome: "failed", error: "It failed, and then its host was lost." };
  return isCancelled ? { outcome: "cancelled", error: null } : ending;
}

/** Waits until the scan's host is lost, and gives the state in which it begins again on another. */
export async function leaveLostHost(session: Session, scope: CancellationScope): Promise<SessionState> {
  const { state } = session;
  for (;;) {
    const silence = await awaitLoss(state);
    // One that awaits a decision has nothing running, and its conversation may yet come back.
    await condition(() => state.silence !== silence || state.decision === null || scope.consideredCancelled);
    if (state.silence !== silence) continue;
    silence.verdict = { do: "fresh", by: null };
    return letGo(session, "discard", (moved) => {
      withdrawDecision(moved);
      if (moved.conversation) goFresh(moved, { reason: "host-lost", by: null });
      moved.phase = "launching";
    });
  }
}
