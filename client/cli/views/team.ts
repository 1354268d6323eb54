// The table that `ps` adds for seats that work in teams.

import { escapeInvisibleChars } from "../../../activities/platform/index.ts";
import type { Usage } from "../../../workflows/contract/index.ts";
import type { SessionStatus } from "../../index.ts";
import { hasTeamTotal, type TreeRow } from "../../sessions/team-tree.ts";
import { formatDollars, formatLocalTime } from "../output/format.ts";
import { colors, wrap } from "../output/print.ts";
import { type Cell, table } from "../output/table.ts";

type Row = TreeRow<SessionStatus>;

const PARTIAL_NOTE = "A + means at least: a seat of that team has reported no cost.";

/** Spaces alone mark a child, so that its name is still the first word of its line. */
export const nameCell = ({ seat, level }: Row): Cell => ({ text: seat.name, indent: 2 * level });

const isParent = ({ seat, descendants }: Row): boolean => descendants.length > 0 || hasTeamTotal(seat);

/** Formats the role, costs and last note of each seat that has a part in a team. Returns nothing if none has. */
export function teamTable(tree: readonly Row[], withFleet: boolean): string[] {
  const rows = tree.filter((row) => isParent(row) || (row.seat.role ?? row.seat.progress ?? row.seat.budget) !== null);
  if (rows.length === 0) return [];
  const cellsOf: Record<string, (row: Row) => Cell | null> = {
    FLEET: ({ seat }) => (withFleet ? seat.fleet : null),
    NAME: nameCell,
    ROLE: ({ seat: { role, parent }, level }) => (role !== null && level === 0 ? `${role} of ${parent}` : role),
    COST: ({ seat }) => formatCost(seat.usage),
    TEAM: (row) => (isParent(row) ? formatCost(row.seat.teamUsage, row.seat.isTeamCostPartial) : null),
    BUDGET: ({ seat }) => budgetCell(seat),
    NOTE: ({ seat: { progress } }) =>
      progress && `${formatLocalTime(progress.at)} ${escapeInvisibleChars(progress.text)}`,
  };
  const columns = Object.entries(cellsOf).filter(([, cellOf]) => rows.some((row) => cellOf(row) !== null));
  const text = table(
    columns.map(([title]) => title),
    rows.map((row) => columns.map(([, cellOf]) => cellOf(row) ?? "-")),
  );
  const hasPartial = rows.some(({ seat }) => seat.isTeamCostPartial && typeof seat.teamUsage?.costUsd === "number");
  return [hasPartial ? `${text}\n${colors.dim(wrap(PARTIAL_NOTE))}` : text];
}

function formatCost(usage: Usage | null, isPartial = false): string {
  return typeof usage?.costUsd === "number" ? `${formatDollars(usage.costUsd)}${isPartial ? "+" : ""}` : "unknown";
}

function budgetCell({ budget }: SessionStatus): Cell | null {
  if (!budget) return null;
  const text = `${formatDollars(budget.spentUsd)}/${formatDollars(budget.limitUsd)}`;
  return budget.spentUsd < budget.limitUsd ? text : { text, color: colors.yellow };
}
