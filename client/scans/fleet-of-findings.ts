import { existsSync } from "node:fs";
import { listScopes } from "../../activities/findings/repo-findings.ts";
import { AD_HOC_FLEET } from "../../workflows/contract/runs.ts";
import type { Context } from "../context.ts";

/** Where there is no fleet file, the findings that are meant are those of the scans that needed none, if any ran. */
export async function fleetOfFindings(context: Context): Promise<string> {
  if ((await context.fleet()) === undefined && existsSync(context.home.root)) {
    if ((await listScopes((await context.link()).host.store, AD_HOC_FLEET)).length > 0) return AD_HOC_FLEET;
  }
  return context.requireFleet();
}
