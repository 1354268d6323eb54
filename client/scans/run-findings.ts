import { storeOfRun } from "../../activities/runs/gate-store.ts";
import type { Link } from "../engine/link.ts";
import { type Finding, listFindings } from "./findings.ts";
import type { Run } from "./runs.ts";

/** The new and open findings of the repositories that the run scanned or found unchanged. A gate has its own. */
export function findingsOfRun({ host }: Link, run: Run): Promise<Finding[]> {
  const repos = run.repos
    .filter(({ outcome }) => ["scanned", "unchanged", "not-applicable"].includes(outcome))
    .map(({ name }) => name);
  return listFindings({ host: { ...host, store: storeOfRun(host.store, run) } }, run.fleet, { scan: run.scan, repos });
}
