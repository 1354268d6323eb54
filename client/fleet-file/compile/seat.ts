import type { SeatConfig } from "../../../workflows/contract/config.ts";
import { absolutePath, existingPath } from "../paths.ts";
import type { FleetContext } from "./context.ts";
import type { Declaration } from "./declaration.ts";
import { compileHeartbeat } from "./heartbeat.ts";
import { refuseExposure } from "./sandbox.ts";
import { compileSession, type Unprotected } from "./session.ts";
import { compileSuspendAfter } from "./suspend.ts";

export function compileSeat(seat: Declaration, context: FleetContext): Unprotected<SeatConfig> | undefined {
  const dir = compileDir(seat, context);
  const shared = compileSession(seat, dir, context);
  if (!shared || dir === undefined) return undefined;
  return {
    ...shared,
    kind: "seat",
    dir,
    restart: seat.keys.restart ?? "on-failure",
    launchGapMs: context.launchGapMs,
    suspendAfterMs: compileSuspendAfter(seat, { ...shared, kind: "seat" }),
    heartbeat: compileHeartbeat(seat),
  };
}

function compileDir(seat: Declaration, context: FleetContext): string | undefined {
  if (seat.keys.dir === undefined && !seat.isWhole) return undefined;
  const place = seat.placeOf("dir");
  const dir = existingPath(absolutePath(seat.keys.dir ?? ".", context), "folder", place);
  if (dir !== undefined) refuseExposure(dir, place, seat, context);
  return dir;
}
