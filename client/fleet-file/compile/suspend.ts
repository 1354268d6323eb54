import { agentFor } from "../../../activities/agents/agents.ts";
import type { Declaration } from "./declaration.ts";

export function compileSuspendAfter(seat: Declaration, config: Parameters<typeof agentFor>[0]): number | undefined {
  const { suspend_after: afterMs } = seat.keys;
  if (afterMs === undefined || afterMs === "never") return undefined;
  const { name, conversation, reportsTurns } = agentFor(config).traits;
  if (conversation === "resumable" && reportsTurns) return afterMs;

  const cause =
    conversation === "resumable"
      ? `${name} does not report its turns, so nobody can tell when it is idle`
      : `${name ?? "a plain command"} cannot resume`;
  return seat.placeOf("suspend_after").fault(`${cause}. Give ${seat.name} suspend_after: never`);
}
