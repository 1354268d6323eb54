// The configuration that today's fleet file gives a seat which an agent has spawned.

import { dirname } from "node:path";
import type { LiveSession } from "../../activities/cluster/index.ts";
import { loadConfig } from "../../activities/store/index.ts";
import { deriveChildConfig } from "../../activities/teams/index.ts";
import type { Fleet, Parentage, SeatConfig } from "../../workflows/contract/index.ts";
import type { Link } from "../engine/link.ts";
import { readSeat } from "../engine/list-sessions.ts";
import { keepExistingWorkspace } from "./workspaces.ts";

export const findStoredConfig = async (
  { host }: Link,
  seat: LiveSession | undefined,
): Promise<SeatConfig | undefined> =>
  seat?.config ? loadConfig<SeatConfig>(host, seat.config).catch(() => undefined) : undefined;

/** A child keeps the configuration that it has if its role has left the file. Returns nothing if that is lost too. */
export async function findChildConfig(
  link: Link,
  fleet: Fleet,
  session: LiveSession,
  { parent, role, depth }: Parentage,
): Promise<SeatConfig | undefined> {
  const child = { parent: parent.name, role, depth };
  const stored = (await findStoredConfig(link, session)) ?? (await respawnConfig(link, fleet, session, child));
  return (await deriveFromRole(link, fleet, session, { stored, child })) ?? stored;
}

/** Derives a lost configuration from the parent's, as the spawn did. */
async function respawnConfig(
  link: Link,
  fleet: Fleet,
  { name }: LiveSession,
  child: NonNullable<SeatConfig["child"]>,
): Promise<SeatConfig | undefined> {
  const parent =
    (await findStoredConfig(link, await readSeat(link, fleet.name, child.parent))) ??
    fleet.seats.find((seat) => seat.name === child.parent);
  return parent && deriveChildConfig(asStored(parent), name, child);
}

/** Gives the seat its role as the file has it now. What it got from its parent is taken from `stored`. */
export async function deriveFromRole(
  link: Link,
  fleet: Fleet,
  session: LiveSession,
  { stored, child }: { stored: SeatConfig | undefined; child: NonNullable<SeatConfig["child"]> },
): Promise<SeatConfig | undefined> {
  const role = fleet.roles.find(({ name }) => name === child.role);
  if (!role) return undefined;
  const parent: SeatConfig = {
    ...role,
    // The fleet's own repository may have moved since, as with `up --adopt`.
    repo: stored?.repo?.isDefault && role.repo ? undefined : stored?.repo,
    roles: fleet.roles,
    reservedNames: [...fleet.seats, ...fleet.scans].map(({ name }) => name),
  };
  const config = deriveChildConfig(asStored(parent), session.name, child);
  return config && keepExistingWorkspace(link, session, config, dirname(fleet.file));
}

/** A spawn derives from a stored configuration, which has no undefined keys. The keys' order is part of the digest. */
const asStored = (config: SeatConfig): SeatConfig => JSON.parse(JSON.stringify(config));
