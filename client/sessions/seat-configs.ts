// Matches the fleet file to the live seats: the configuration for a name, and which seats differ from the file.

import { existsSync } from "node:fs";
import type { LiveSession } from "../../activities/cluster/index.ts";
import { hasRotatedSecret } from "../../activities/secrets/index.ts";
import { digestSessionDefinition } from "../../activities/sessions/index.ts";
import { type Host, loadConfig } from "../../activities/store/index.ts";
import {
  type Fleet,
  HoldfastError,
  type Parentage,
  type ScanConfig,
  type SeatConfig,
  type SessionConfig,
} from "../../workflows/contract/index.ts";
import type { Context } from "../context/context.ts";
import { serverOf } from "../context/server.ts";
import { readSeat } from "../engine/list-sessions.ts";
import { withFixSessions } from "../fleet/preflight.ts";
import { deriveFromRole, findChildConfig, findStoredConfig } from "./child-configs.ts";
import { parentOf, withParentage } from "./seat-tree.ts";

/** The lineage of a child's fork begins at the child's role. No seat's name has a colon. */
export const ROLE_ROOT_PREFIX = "role:";

/** Returns the configurations of the named seats, or of all the file's seats if `names` is empty. */
export async function getSeatConfigs(
  context: Context,
  fleet: Fleet,
  names: readonly string[],
): Promise<readonly SeatConfig[]> {
  return names.length > 0
    ? Promise.all([...new Set(names)].map((name) => getSeatConfig(context, fleet, name)))
    : fleet.seats;
}

async function getSeatConfig(context: Context, fleet: Fleet, name: string): Promise<SeatConfig> {
  const seat =
    fleet.seats.find((candidate) => candidate.name === name) ?? (await findUndeclaredConfig(context, fleet, name));
  if (seat) return seat;
  if (fleet.roles.some((role) => role.name === name)) {
    const lead = fleet.seats.find(({ roles }) => roles?.some((role) => role.name === name));
    const hint = lead ? `Start a seat that can spawn it: holdfast up ${lead.name}` : "No seat has it under team.spawn.";
    throw new HoldfastError(
      "usage",
      `${name} is a role, which only an agent starts, so nothing was started.\n  ${hint}`,
    );
  }
  const known = fleet.seats.map((candidate) => candidate.name).join(", ") || "none";
  throw new HoldfastError("not-found", `${fleet.file} has no seat named ${name}. Its seats: ${known}.`);
}

/**
 * Returns the configuration of the child or the fork with this name, if there is one. No file declares a fork, so it
 * takes the configuration of the seat or role that it descends from. If that has left the file, it keeps the one it has.
 */
async function findUndeclaredConfig(context: Context, fleet: Fleet, name: string): Promise<SeatConfig | undefined> {
  // A mistyped name must not create a home.
  if (!existsSync(context.home.root) && (await serverOf(context)).kind === "embedded") return undefined;
  const link = await context.link();
  const session = await readSeat(link, fleet.name, name);
  const parentage = session && (await withParentage(link, session)).team?.parentage;
  if (parentage) return (await findChildConfig(link, fleet, session, parentage)) ?? throwConfigLost(name, parentage);
  if (!session?.lineage) return undefined;
  const { root: rootName, parent } = session.lineage;
  const child = { parent, role: rootName.slice(ROLE_ROOT_PREFIX.length), depth: 0 };
  const root = rootName.startsWith(ROLE_ROOT_PREFIX)
    ? await deriveFromRole(link, fleet, session, { stored: await findStoredConfig(link, session), child })
    : fleet.seats.find((seat) => seat.name === rootName);
  return root ? deriveForkConfig(root, name) : loadConfig<SeatConfig>(link.host, session.config);
}

function throwConfigLost(name: string, { role }: Parentage): never {
  const cause = `${name}'s configuration is lost, and the file has no role named ${role}, so nothing was started.`;
  throw new HoldfastError("not-found", `${cause}\n  Declare the role again, or run: holdfast rm ${name}`);
}

/**
 * Returns what these scans' schedules will start. A fixer that only `holdfast fix` starts is checked by that command.
 */
export const listScheduledSessions = (scans: readonly ScanConfig[]): SessionConfig[] =>
  scans.flatMap((scan) => (scan.fix?.afterScan ? withFixSessions([scan]) : [scan]));

/** Derives a fork's configuration. The heartbeat stays with the parent, or both agents would do its work. */
export const deriveForkConfig = <T extends SessionConfig>(parent: T, name: string): T => ({
  ...parent,
  name,
  heartbeat: undefined,
  child: undefined,
});

/**
 * Whether neither the seat nor, for a fork, what it descends from is in the fleet file any more. A child belongs to its
 * parent for as long as that is among the `live` seats.
 */
export function hasLeftFleetFile(fleet: Fleet, seat: LiveSession, live: readonly LiveSession[]): boolean {
  if (seat.team?.parentage) return !parentOf(seat, live);
  const names = [...fleet.seats.map(({ name }) => name), ...fleet.roles.map(({ name }) => ROLE_ROOT_PREFIX + name)];
  return !names.some((name) => name === seat.name || name === seat.lineage?.root);
}

export const hasNewBudget = ({ team }: LiveSession, config: SeatConfig): boolean =>
  team?.budget?.limitUsd !== config.budgetUsd;

/** Whether the seat runs an older definition than the file has, or holds a secret that has since been rotated. */
export function hasChanged(host: Host, session: LiveSession, config: SeatConfig, env: NodeJS.ProcessEnv = {}): boolean {
  if (session.definition !== digestSessionDefinition(config)) return true;
  const holdsSecrets = session.state === "running" && session.reach === "here";
  return holdsSecrets && hasRotatedSecret(host, session.sessionId, config, host.inCluster ? {} : env);
}
