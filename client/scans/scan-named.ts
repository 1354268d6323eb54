import type { Fleet, ScanConfig } from "../../workflows/contract/config.ts";
import { HoldfastError } from "../../workflows/contract/errors.ts";

export function scanNamed(fleet: Fleet, name: string): ScanConfig {
  const config = fleet.scans.find((candidate) => candidate.name === name);
  if (config) return config;
  const known = fleet.scans.map((candidate) => candidate.name).join(", ") || "none";
  throw new HoldfastError("not-found", `${fleet.file} has no scan named ${name}. Its scans: ${known}.`);
}
