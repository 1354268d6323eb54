// Compiles a fleet file into the configurations of its seats, roles and scans. Start here: each other file of this
// folder compiles one part. None of them throws for a mistake in the file. Each reports it at its YAML node and goes
// on, so that the user sees all errors at once.

import { dirname, isAbsolute } from "node:path";
import { addSessionFolders, addUnsandboxedCommand, NamedFiles } from "../../../activities/approval/index.ts";
import { isRecord } from "../../../activities/platform/index.ts";
import type { Fleet, ScanConfig, SeatConfig } from "../../../workflows/contract/index.ts";
import { parseNode, parseValidKeys } from "../schema/check.ts";
import { EXTENSION_KEY, fleetKeys } from "../schema/fleet.ts";
import { readYaml } from "../yaml/parse.ts";
import { Diagnostics, type YamlNode } from "../yaml/report.ts";
import type { FleetContext, LoadEnvironment, LoaderOptions } from "./context.ts";
import { type Declaration, readDeclaration, type Section } from "./declaration.ts";
import { compileForges, refuseSharedTokenFiles } from "./forges.ts";
import { compileNotify } from "./notify.ts";
import { loadPlugins } from "./plugins.ts";
import { compileTeams, type Member } from "./roles.ts";
import { compileScan } from "./scan.ts";
import { compileSeat, warnOfSharedDirs } from "./seat.ts";
import { compileSecrets } from "./secrets.ts";

const DEFAULT_LAUNCH_GAP_MS = 1000;

interface CompiledFleet extends Fleet {
  /** The file names plugins, and was compiled without them. */
  skippedPlugins: boolean;
}

/**
 * Compiles a fleet file and its presets, and changes nothing. Throws one `invalid-fleet-file` that lists all errors.
 */
export async function loadFleet(
  file: string,
  caller: LoadEnvironment & Partial<LoaderOptions>,
): Promise<CompiledFleet> {
  const loader = { files: new NamedFiles(), ...caller };
  const report = new Diagnostics();
  const path = isAbsolute(file) ? file : `${process.cwd()}/${file}`;
  const root = readYaml(path, file, report, loader.files);
  if (!root) throw report.toError();
  return compileFleet(root, report, { file, realFile: loader.files.add(path).realPath }, loader);
}

export async function compileFleet(
  root: YamlNode,
  report: Diagnostics,
  { file, realFile }: { file: string; realFile: string },
  loader: LoaderOptions,
): Promise<CompiledFleet> {
  const { fleet = "", launch_gap: launchGapMs = DEFAULT_LAUNCH_GAP_MS } =
    parseNode(fleetKeys, root, withoutExtensions(root.value)) ?? parseValidKeys(fleetKeys, root);
  const origin = { baseDir: dirname(realFile), env: loader.env };
  const secrets = compileSecrets(root.at("secrets"), origin, loader.files);
  const plugins = await loadPlugins(root.at("plugins"), origin, loader);
  const context: FleetContext = {
    ...loader,
    ...origin,
    fleet,
    file,
    secrets,
    forges: compileForges(root.at("forges"), secrets),
    plugins,
    presets: new Map(),
    launchGapMs,
    report,
  };

  const members = { seats: compileMembers("seats", root, context), roles: compileMembers("roles", root, context) };
  const { seats, children } = compileTeams(members, root, context);
  const roles = members.roles.map(({ config }) => config);
  const scans = readDeclarations("scans", root).flatMap((scan) => compileScan(scan, context) ?? []);
  const notify = compileNotify(root.at("notify"), context);
  for (const config of [...seats, ...roles, ...scans]) {
    addSessionFolders(loader.files, config);
    addUnsandboxedCommand(loader.files, config);
  }
  refuseSharedNames(root);
  refuseSharedTokenFiles(root.at("forges"), [...seats, ...children, ...scans], context);
  warnOfSharedDirs(seats, root.at("seats"));
  warnOfDefaultBudget(root.at("defaults", "budget_usd"), seats, scans);
  if (report.hasErrors) throw report.toError();
  if (seats.length + scans.length === 0) root.warn("the fleet has no seats and no scans");

  return {
    name: fleet,
    file: realFile,
    seats,
    roles,
    scans,
    notify,
    warnings: report.warnings,
    skippedPlugins: !loader.readModule && plugins.isIncomplete,
  };
}

function withoutExtensions(value: unknown): unknown {
  return isRecord(value)
    ? Object.fromEntries(Object.entries(value).filter(([key]) => !EXTENSION_KEY.test(key)))
    : value;
}

function readDeclarations(section: Section, root: YamlNode): Declaration[] {
  const node = root.at(section);
  return isRecord(node.value)
    ? node.keys.map((name) => readDeclaration(section, node.at(name), root.at("defaults")))
    : [];
}

function compileMembers(section: "seats" | "roles", root: YamlNode, context: FleetContext): Member[] {
  return readDeclarations(section, root).flatMap((declaration) => {
    const config = compileSeat(declaration, context);
    return config ? [{ declaration, config }] : [];
  });
}

/** Warns where `defaults.budget_usd` limits nothing, or seems to limit a team. */
function warnOfDefaultBudget(node: YamlNode, seats: readonly SeatConfig[], scans: readonly ScanConfig[]): void {
  if (!node.isWritten) return;
  const lead = seats.find(({ team, budgetUsd }) => team && budgetUsd === undefined);
  const isUsed = scans.some(({ budgetUsd, fix }) => budgetUsd ?? fix?.fixer.budgetUsd);
  if (isUsed && !lead) return;
  const effect = lead ? `does not limit ${lead.name}` : "has no effect";
  node.key.warn(`${effect}, since only an agent's scan or fix inherits it. Give a seat its own budget_usd`);
}

function refuseSharedNames(root: YamlNode): void {
  for (const name of root.at("scans").keys) {
    if (root.at("seats", name).isWritten) root.at("scans", name).key.error(`a seat is also named "${name}"`);
  }
}
