import { realpathSync } from "node:fs";
import { dirname } from "node:path";
import { isRecord } from "../../activities/host/is-record.ts";
import type { Fleet } from "../../workflows/contract/config.ts";
import type { Caller, FleetContext } from "./compile/context.ts";
import { type Declaration, declare } from "./compile/declaration.ts";
import { compileNotify } from "./compile/notify.ts";
import { declarePlugins } from "./compile/plugins.ts";
import { ProtectedFiles } from "./compile/protected-files.ts";
import { compileScan } from "./compile/scan.ts";
import { compileSeat } from "./compile/seat.ts";
import { declareSecrets } from "./compile/secrets.ts";
import { warnOfSharedDirs } from "./compile/shared-dirs.ts";
import { Report } from "./report.ts";
import { check, validKeys } from "./schema/check.ts";
import { EXTENSION_KEY, fleetKeys } from "./schema/keys.ts";
import { readYaml } from "./yaml/parse.ts";
import type { Place } from "./yaml/place.ts";

const DEFAULT_LAUNCH_GAP_MS = 1000;

/** Compiles a fleet file and its presets, and changes nothing. All their faults come as one `invalid-fleet-file`. */
export async function loadFleet(file: string, caller: Caller): Promise<Fleet> {
  const report = new Report();
  const root = readYaml(file, file, report);
  if (!root) throw report.toError();
  return compileFleet(root, report, { file, realFile: realpathSync(file) }, caller);
}

export async function compileFleet(
  root: Place,
  report: Report,
  { file, realFile }: { file: string; realFile: string },
  { home, env, inCluster, readOnly }: Caller,
): Promise<Fleet> {
  const { fleet = "", launch_gap: launchGapMs = DEFAULT_LAUNCH_GAP_MS } =
    check(fleetKeys, root, withoutExtensions(root.value)) ?? validKeys(fleetKeys, root);
  const origin = { baseDir: dirname(realFile), env };
  const protectedFiles = new ProtectedFiles(env);
  protectedFiles.add(realFile);
  const secrets = declareSecrets(root.at("secrets"), origin, protectedFiles);
  const plugins = await declarePlugins(root.at("plugins"), origin, protectedFiles, { readOnly });
  const context: FleetContext = {
    ...origin,
    home,
    inCluster,
    fleet,
    file,
    secrets,
    plugins,
    presets: new Map(),
    launchGapMs,
    protectedFiles,
    report,
  };

  const seats = declarations("seat", root).flatMap((seat) => compileSeat(seat, context) ?? []);
  const scans = declarations("scan", root).flatMap((scan) => compileScan(scan, context) ?? []);
  const notify = compileNotify(root.at("notify"), context);
  refuseSharedNames(root);
  warnOfSharedDirs(seats, root.at("seats"));
  if (report.hasFaults) throw report.toError();
  if (seats.length + scans.length === 0) root.warn("the fleet has no seats and no scans");

  const protectedPaths = protectedFiles.list();
  return {
    name: fleet,
    file: realFile,
    seats: seats.map((seat) => ({ ...seat, protectedPaths })),
    scans: scans.map((scan) => ({ ...scan, protectedPaths })),
    notify,
    warnings: report.warnings,
  };
}

function withoutExtensions(value: unknown): unknown {
  return isRecord(value)
    ? Object.fromEntries(Object.entries(value).filter(([key]) => !EXTENSION_KEY.test(key)))
    : value;
}

function declarations(kind: Declaration["kind"], root: Place): Declaration[] {
  const section = root.at(`${kind}s`);
  return isRecord(section.value)
    ? section.keys.map((name) => declare(kind, section.at(name), root.at("defaults")))
    : [];
}

function refuseSharedNames(root: Place): void {
  for (const name of root.at("scans").keys) {
    if (root.at("seats", name).isWritten) root.at("scans", name).key.fault(`a seat is also named "${name}"`);
  }
}
