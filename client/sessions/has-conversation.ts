import { isScannerName } from "../../activities/scanners/scanner-names.ts";
import type { SessionView } from "../../workflows/contract/session.ts";

/** A plain command has none, and neither has a scanner. */
export const hasConversation = ({ kind, agent }: Pick<SessionView, "kind" | "agent">): boolean =>
  agent !== null && !(kind === "scan" && isScannerName(agent));
