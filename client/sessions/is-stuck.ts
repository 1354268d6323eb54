import type { SessionStateName } from "../../workflows/contract/session.ts";

/** Nothing is delivered until a person acts. */
export const isStuck = ({ state }: { state: SessionStateName }): boolean =>
  state === "stopped" || state === "lost" || state === "failed" || state === "awaiting-decision";
