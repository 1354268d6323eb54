// Compiles a seat's or a role's own `team` and `budget_usd`. What depends on several of them is in roles.ts.

import { resolveAgent, usesTools } from "../../../activities/agents/index.ts";
import { TEAM_LIMITS, type TeamConfig } from "../../../workflows/contract/index.ts";
import type { Declaration } from "./declaration.ts";

type AgentConfig = Parameters<typeof resolveAgent>[0];

export function compileTeam(seat: Declaration, config: AgentConfig): TeamConfig | undefined {
  const { team } = seat.keys;
  if (!team) return undefined;
  const obstacle = describeTeamObstacle(config);
  // A `team` under `defaults` is meant for the fleet's agents, and is no error.
  if (obstacle) return seat.node.at("team").isWritten ? seat.nodeOf("team").key.error(obstacle) : undefined;
  return {
    spawn: [...new Set(team.spawn)],
    // Several seats may share one list, through `defaults` or an anchor.
    message: [...new Set(team.message)].filter((name) => seat.isRole || name !== seat.name),
    maxChildren: team.max_children ?? TEAM_LIMITS.maxChildren,
    maxDepth: team.max_depth,
  };
}

function describeTeamObstacle(config: AgentConfig): string | undefined {
  const { name, reportsTurns } = resolveAgent(config).traits;
  if (name === null) return "a plain command cannot call tools. Remove it, or use an agent";
  if (!usesTools(config.program)) return `${name} cannot call tools, since its preset lacks tools: true. Remove it`;
  return reportsTurns ? undefined : `${name} does not report its turns, so it could get no reply. Remove it`;
}

export function compileBudget(seat: Declaration, config: AgentConfig): number | undefined {
  const { budget_usd: budgetUsd } = seat.keys;
  const { name, reportsCost } = resolveAgent(config).traits;
  if (budgetUsd === undefined || reportsCost) return budgetUsd;
  const cause = `${name ?? "a plain command"} reports no cost, so no budget can be kept`;
  return seat.nodeOf("budget_usd").key.error(`${cause}. Remove it, or use another agent`);
}
