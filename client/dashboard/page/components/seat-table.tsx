import type { VNode } from "preact";
import { escapeInvisibleChars } from "../../../../activities/platform/index.ts";
import type { SessionStatus } from "../../../engine/session-status.ts";
import { arrangeTree, hasTeamTotal, type TreeRow } from "../../../sessions/team-tree.ts";
import { needsPerson } from "../../api/needs-person.ts";
import { link } from "../state/route.ts";
import { summarizeSeat } from "../text/decisions.ts";
import { describeBudget, describeCost, describeTeamCost } from "../text/team.ts";
import { Activity, RelativeTime, Status } from "./status.tsx";
import { type Column, FLEET_COLUMN, RowName, Table } from "./table.tsx";

/** `under` is the seat on whose page the table is. */
type Row = SessionStatus & Pick<TreeRow<SessionStatus>, "level"> & { under?: string };

/** Deeper seats are indented no further, or a phone would have no room for their names. */
const MAX_INDENT = 5;

function SeatName({ seat }: { seat: Row }): VNode {
  const { name, sessionId, role, parent, level, under } = seat;
  const isDetached = level === 0 && parent !== under;
  return (
    <div class={level > 0 ? "member child" : "member"} style={{ "--level": Math.min(level, MAX_INDENT) }}>
      <RowName name={name} href={link(`seats/${sessionId}`)} remark={escapeInvisibleChars(summarizeSeat(seat))}>
        {role !== null && <span class="role">{isDetached ? `${role} of ${parent}` : role}</span>}
      </RowName>
      <TeamLine seat={seat} />
    </div>
  );
}

/** A line across the foot of a row, with the agent's last note, the team's total and the budget. */
function TeamLine({ seat }: { seat: SessionStatus }): VNode | null {
  const { progress, budget } = seat;
  const totals = [
    hasTeamTotal(seat) && `Team: ${describeTeamCost(seat).toLowerCase()}`,
    budget && `Budget: ${describeBudget(budget)}`,
  ].filter(Boolean);
  if (!progress && totals.length === 0) return null;
  return (
    <div class="team-line">
      {progress && <q>{escapeInvisibleChars(progress.text)}</q>}
      {progress && <RelativeTime at={progress.at} />}
      {totals.length > 0 && <span>{totals.join(" · ")}</span>}
    </div>
  );
}

const COLUMNS: Column<Row>[] = [
  { title: "Seat", cell: (seat) => <SeatName seat={seat} /> },
  { title: "State", cell: ({ state }) => <Status of={state} /> },
  { title: "Activity", cell: (seat) => seat.activity !== "unknown" && <Activity of={seat} /> },
  { title: "Agent", class: "extra", cell: ({ agent }) => agent },
  { title: "Restarts", class: "extra figure", cell: ({ restarts }) => restarts },
  { title: "Queued", class: "extra figure", cell: ({ queued }) => queued },
  { title: "Cost", class: "extra figure", cell: describeCost },
];

/** A table of seats, with each child below its parent. */
export function SeatTable(props: { seats: SessionStatus[]; showFleet?: boolean; under?: string }): VNode {
  const rows = arrangeTree(props.seats).map(({ seat, level }): Row => ({ ...seat, level, under: props.under }));
  const columns = props.showFleet ? COLUMNS.toSpliced(1, 0, FLEET_COLUMN) : COLUMNS;
  return <Table rows={rows} columns={columns} keyOf={({ sessionId }) => sessionId} isUrgent={needsPerson} />;
}
