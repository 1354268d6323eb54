import { agentFor } from "../../../activities/agents/agents.ts";
import { check } from "../schema/check.ts";
import { interval } from "../schema/duration.ts";
import type { Declaration } from "./declaration.ts";

export function compileSuspendAfter(seat: Declaration, config: Parameters<typeof agentFor>[0]): number | undefined {
  const { suspend_after: written = "never" } = seat.keys;
  const place = seat.placeOf("suspend_after");
  const afterMs = written === "never" ? undefined : check(interval, place, written);
  if (afterMs === undefined) return undefined;
  const { name, conversation, reportsTurns } = agentFor(config).traits;
  if (conversation === "resumable" && reportsTurns) return afterMs;

  const cause =
    conversation === "resumable"
      ? `${name} does not report its turns, so nobody can tell when it is idle`
      : `${name ?? "a plain command"} cannot resume`;
  return place.fault(`${cause}. Give ${seat.name} suspend_after: never`);
}
