import { scannerNames } from "../../activities/scanners/scanners.ts";
import type { SessionView } from "../../workflows/contract/session.ts";

/** A plain command has none, and neither has a scanner. */
export const hasConversation = ({ kind, agent }: Pick<SessionView, "kind" | "agent">): boolean =>
  agent !== null && !(kind === "scan" && scannerNames.includes(agent));
