// Works out which roles can run beneath a seat.

import { deriveChildConfig } from "../../../activities/teams/index.ts";
import { type SeatConfig, type SessionConfig, TEAM_LIMITS } from "../../../workflows/contract/index.ts";

/** A place in a tree of seats. A child's configuration has the name of its role. */
export interface TreeNode {
  config: SeatConfig;
  /** How many generations may follow it. */
  generations: number;
}

export const rootOf = (config: SeatConfig): TreeNode => ({
  config,
  generations: config.team?.maxDepth ?? TEAM_LIMITS.maxDepth,
});

/** Returns one child for each role that this seat can start within its limits. */
export function listPossibleChildren({ config: parent, generations }: TreeNode): TreeNode[] {
  if (!parent.team || parent.team.maxChildren === 0 || generations === 0) return [];
  const depth = (parent.child?.depth ?? 0) + 1;
  return parent.team.spawn.flatMap((role) => {
    const config = deriveChildConfig(parent, role, { parent: parent.name, role, depth });
    return config ? [{ config, generations: Math.min(generations - 1, config.team?.maxDepth ?? generations) }] : [];
  });
}

/** Returns each role that can run beneath the seat, once for each workspace that it can get. */
export function listPossibleDescendants(top: TreeNode): TreeNode[] {
  const found = new Map<string, TreeNode>();
  const queue = listPossibleChildren(top);
  for (const node of queue) {
    const key = JSON.stringify([node.config.name, node.config.repo]);
    if ((found.get(key)?.generations ?? -1) >= node.generations) continue;
    found.set(key, node);
    queue.push(...listPossibleChildren(node));
  }
  return [...found.values()];
}

/** Adds the seats' roles, for a check that must not wait until an agent starts a child with nobody there. */
export const withRoles = (configs: readonly SessionConfig[]): SessionConfig[] => [
  ...new Set([...configs, ...configs.flatMap((config) => (config.kind === "seat" && config.roles) || [])]),
];
