import { ScheduleNotFoundError } from "@temporalio/client";
import { listScheduled } from "../../activities/runs/schedule-index.ts";
import { scheduleId } from "../../workflows/contract/names.ts";
import type { Link } from "../engine/link.ts";
import { listWithLost } from "../sessions/list.ts";
import { type Diagnosis, fault, warning } from "./diagnosis.ts";

/** What has gone from Temporal, and the sessions that something holds up. */
export async function checkSessions(link: Link): Promise<Diagnosis[]> {
  return [...(await lostOrHeld(link)), ...(await lostSchedules(link))];
}

async function lostSchedules(link: Link): Promise<Diagnosis[]> {
  const lost: Diagnosis[] = [];
  for (const { fleet, scan } of await listScheduled(link.host.store)) {
    try {
      await link.use((client) => client.schedule.getHandle(scheduleId(fleet, scan)).describe());
    } catch (error) {
      if (!(error instanceof ScheduleNotFoundError)) throw error;
      const message = `${fleet}/${scan}: Its schedule is gone from Temporal, so it does not run.`;
      lost.push({ check: "schedules", ...fault(message, `Run: holdfast --fleet ${fleet} up`) });
    }
  }
  return lost;
}

async function lostOrHeld(link: Link): Promise<Diagnosis[]> {
  return (await listWithLost(link)).flatMap(({ fleet, name, lost, note, wait }) => {
    const holdfast = `holdfast --fleet ${fleet}`;
    if (lost) {
      const cure = `To go on in the same session: ${holdfast} up ${name}\nTo remove it: ${holdfast} rm ${name}`;
      return { check: "sessions", ...fault(`${fleet}/${name}: ${note?.split("\n")[0]}`, cure) };
    }
    const cure = "It goes on by itself once that is mended.";
    return wait ? { check: "sessions", ...warning(`${fleet}/${name}: ${wait.cause}`, cure) } : [];
  });
}
