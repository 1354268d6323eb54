import type { RunActivities } from "../workflows/contract/runs.ts";
import type { ScanActivities } from "../workflows/contract/scans.ts";
import type { Host } from "./host/host.ts";
import { repoActivities } from "./runs/repo-activities.ts";
import { runActivities } from "./runs/run-activities.ts";

export function scanActivities(host: Host): ScanActivities & RunActivities {
  return { ...repoActivities(host), ...runActivities(host) };
}
