import type { Budget, SessionStatus } from "../../../engine/session-status.ts";
import { formatCost } from "./format.ts";

/** Returns a seat's own cost. A child without one says so, since its parent's total depends on it. */
export function describeCost({ usage, role }: SessionStatus): string | null {
  if (typeof usage?.costUsd === "number") return formatCost(usage.costUsd);
  return role === null ? null : "Unknown";
}

export function describeTeamCost({ teamUsage, isTeamCostPartial }: SessionStatus): string {
  if (typeof teamUsage?.costUsd !== "number") return "Unknown";
  if (!isTeamCostPartial) return formatCost(teamUsage.costUsd);
  return teamUsage.costUsd < 0.005 ? "Unknown" : `At least ${formatCost(teamUsage.costUsd)}`;
}

export const describeBudget = ({ spentUsd, limitUsd }: Budget): string =>
  `${formatCost(spentUsd)} of ${formatCost(limitUsd)}`;
