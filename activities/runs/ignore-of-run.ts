import type { ScanConfig } from "../../workflows/contract/config.ts";
import { HoldfastError } from "../../workflows/contract/errors.ts";
import type { RunHeader } from "../../workflows/contract/runs.ts";
import type { Host } from "../host/host.ts";
import { loadConfig } from "../store/configs.ts";

/** The `ignore` that a run was started with. Where its configuration cannot be read, no finding is hidden. */
export async function ignoreOfRun(
  host: Host,
  run: Pick<RunHeader, "config"> | undefined,
): Promise<ScanConfig["ignore"]> {
  try {
    return run && (await loadConfig<ScanConfig>(host, run.config)).ignore;
  } catch (error) {
    if (error instanceof HoldfastError) return undefined;
    throw error;
  }
}
