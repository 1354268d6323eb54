import type { ScheduleConfig } from "../../workflows/contract/config.ts";
import { getRecord, putRecord, type Store } from "../store/store.ts";

// Temporal's own list of schedules lags, and a `down` right after `up` would miss one. Nor does it give cron text back.
// So the store names every scan that may have a schedule: written before it is created, and removed after it is deleted.

export interface ScheduledScan {
  fleet: string;
  scan: string;
}

const keyOf = ({ fleet, scan }: ScheduledScan): string => `schedules/${fleet}/${scan}`;

export const noteSchedule = (store: Store, scan: ScheduledScan, schedule: ScheduleConfig): Promise<void> =>
  putRecord(store, keyOf(scan), schedule);

export const loadSchedule = (store: Store, scan: ScheduledScan): Promise<ScheduleConfig | undefined> =>
  getRecord(store, keyOf(scan));

export const forgetSchedule = (store: Store, scan: ScheduledScan): Promise<void> => store.remove(keyOf(scan));

/** Those of one fleet, or of all. */
export async function listScheduled(store: Store, only?: string): Promise<ScheduledScan[]> {
  const scans: ScheduledScan[] = [];
  for (const fleet of only === undefined ? await store.list("schedules") : [only]) {
    scans.push(...(await store.list(`schedules/${fleet}`)).map((scan) => ({ fleet, scan })));
  }
  return scans;
}
