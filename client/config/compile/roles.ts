// Gives each seat the roles that it can spawn, and checks the trees of seats that can grow from them.

import { resolveAgent } from "../../../activities/agents/index.ts";
import { listRolesBeneath } from "../../../activities/teams/index.ts";
import { isAgent, type SeatConfig } from "../../../workflows/contract/index.ts";
import { didYouMean } from "../schema/check.ts";
import type { YamlNode } from "../yaml/report.ts";
import type { FleetContext } from "./context.ts";
import type { Declaration } from "./declaration.ts";
import { listPossibleChildren, listPossibleDescendants, rootOf, type TreeNode } from "./descendants.ts";
import { checkExposure } from "./sandbox.ts";

/** A seat or a role, as it was written and as it was compiled. */
export interface Member {
  declaration: Declaration;
  config: SeatConfig;
}

interface Teams {
  seats: SeatConfig[];
  /** The children that can come to exist, each under the name of its role. */
  children: SeatConfig[];
}

export function compileTeams(
  members: { seats: readonly Member[]; roles: readonly Member[] },
  root: YamlNode,
  context: FleetContext,
): Teams {
  const roles = members.roles.map(({ config }) => config);
  const reservedNames = [...root.at("seats").keys, ...root.at("scans").keys];
  const withOwnRoles = (config: SeatConfig): SeatConfig =>
    config.team?.spawn.length ? { ...config, roles: listRolesBeneath(config, roles), reservedNames } : config;
  const seats = members.seats.map((seat) => ({ ...seat, config: withOwnRoles(seat.config) }));
  const tops = seats.map(({ config }) => rootOf(config));
  const descendants = tops.flatMap(listPossibleDescendants);

  for (const member of [...seats, ...members.roles]) checkNames(member, seats, root);
  for (const seat of seats) {
    checkBudget(seat, [rootOf(seat.config)]);
    warnOfUnusableSpawn(seat, [rootOf(seat.config)]);
  }
  for (const role of members.roles) {
    const places = descendants.filter(({ config }) => config.name === role.config.name);
    checkRole(role, places, context);
    checkBudget(role, places);
    warnOfUnusableSpawn(role, places);
    if (places.length === 0) warnOfUnusedRole(role, [...seats, ...members.roles]);
    else warnOfSharedDir(role, [...tops, ...descendants]);
  }
  return { seats: seats.map(({ config }) => config), children: descendants.map(({ config }) => config) };
}

/** Reports each name under `spawn` that is no role, and each under `message` that is no seat or takes no messages. */
function checkNames({ declaration, config }: Member, seats: readonly Member[], root: YamlNode): void {
  if (!config.team) return;
  const [roleNames, seatNames] = [root.at("roles").keys, root.at("seats").keys];
  const entriesOf = (key: "spawn" | "message"): [string, YamlNode][] => {
    const list = declaration.nodeOf("team", key);
    const names = declaration.keys.team?.[key] ?? [];
    return names.map((name, index) => [name, Array.isArray(list.value) ? list.at(index) : list]);
  };

  for (const [name, node] of entriesOf("spawn")) {
    if (roleNames.includes(name)) continue;
    const hint = seatNames.includes(name) ? ". To let it message that seat, use message" : didYouMean(name, roleNames);
    node.error(`"${name}" is not declared under the top-level roles${hint}`);
  }
  for (const [name, node] of entriesOf("message")) {
    const target = seats.find((seat) => seat.config.name === name);
    const obstacle = target && describeMessageObstacle(target.config);
    if (obstacle) node.error(`${name} cannot take an agent's messages, since ${obstacle}`);
    if (seatNames.includes(name)) continue;
    const hint = roleNames.includes(name)
      ? ". It is a role, and a seat can always message its own children"
      : didYouMean(name, seatNames);
    node.error(`"${name}" is not declared under the top-level seats${hint}`);
  }
}

function describeMessageObstacle(config: SeatConfig): string | undefined {
  const { name, reportsTurns } = resolveAgent(config).traits;
  if (reportsTurns) return undefined;
  return name === null
    ? "a plain command could run their text, and never replies"
    : `${name} does not report its turns, and so never replies`;
}

function checkRole({ declaration, config }: Member, places: readonly TreeNode[], context: FleetContext): void {
  const obstacle = describeMessageObstacle(config);
  const program = declaration.nodeOf(isAgent(config.program) ? "agent" : "run");
  if (obstacle) program.error(`the role ${config.name} cannot take an agent's messages, since ${obstacle}`);
  // The fleet file's folder is shared only with a child whose parent has no repository to pass on.
  if (config.dir !== undefined && places.some((place) => place.config.dirIsDefault)) {
    checkExposure(config.dir, declaration.nodeOf("dir"), declaration, context);
  }
}

function checkBudget({ declaration, config }: Member, places: readonly TreeNode[]): void {
  if (config.budgetUsd === undefined) return;
  for (const { config: role } of places.flatMap(listPossibleDescendants)) {
    const { name, reportsCost } = resolveAgent(role).traits;
    if (reportsCost) continue;
    const cause = `it covers the role ${role.name}, and ${name ?? "a plain command"} reports no cost`;
    declaration
      .nodeOf("budget_usd")
      .key.error(`${cause}, so no budget can be kept. Remove it, or give ${role.name} another agent`);
  }
}

function warnOfUnusableSpawn({ declaration, config: { team } }: Member, places: readonly TreeNode[]): void {
  const node = declaration.node.at("team", "spawn");
  // A `spawn` under `defaults` is meant for the seats and roles that have room for it.
  if (!node.isWritten || !team?.spawn.length || places.length === 0) return;
  if (team.maxChildren === 0 || team.maxDepth === 0) {
    node.key.warn(`has no effect, since ${team.maxChildren === 0 ? "max_children" : "max_depth"} is 0`);
  } else if (places.every(({ generations }) => generations === 0)) {
    node.key.warn(`has no effect, since no max_depth above ${declaration.name} leaves room for its children`);
  }
}

function warnOfUnusedRole({ declaration: { node, name } }: Member, members: readonly Member[]): void {
  const isNamed = members.some(({ config }) => config.team?.spawn.includes(name));
  const hint = `Give a seat team: { spawn: [${name}] }`;
  node.key.warn(`no seat can spawn this role${isNamed ? " within its max_depth and max_children" : ""}. ${hint}`);
}

function warnOfSharedDir({ declaration, config: role }: Member, all: readonly TreeNode[]): void {
  if (!role.dir || role.dirIsDefault) return;
  const isOfRole = ({ config }: TreeNode): boolean => config.child?.role === role.name;
  const parents = all.filter((node) => listPossibleChildren(node).some(isOfRole));
  const hasSeveral = parents.length > 1 || parents.some(({ config }) => config.team?.maxChildren !== 1);
  const other = all.find((node) => !isOfRole(node) && node.config.dir === role.dir && isAgent(node.config.program));
  if (!hasSeveral && !other) return;
  const cause = hasSeveral ? "all its children share one dir" : `shares its dir with ${other?.config.name}`;
  const hint = "To give each a clone of its own, replace dir with repo, or leave both out";
  declaration.node.key.warn(`${cause}, so each can commit or undo another's files. ${hint}`);
}
