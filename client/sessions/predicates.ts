// Tests on a session's status that the command line and the dashboard's page share. The page runs without Node, so this
// file must stay free of Node's modules.

import { isScannerName } from "../../activities/scanners/index.ts";
import type { SessionStateName, SessionView } from "../../workflows/contract/index.ts";

/** Whether the session runs an agent. A plain command and a scanner have no conversation. */
export const hasConversation = ({ kind, agent }: Pick<SessionView, "kind" | "agent">): boolean =>
  agent !== null && !(kind === "scan" && isScannerName(agent));

/** Whether the seat receives no messages until a person acts. */
export const isStuck = ({ state }: { state: SessionStateName }): boolean =>
  state === "stopped" || state === "lost" || state === "failed" || state === "awaiting-decision";
