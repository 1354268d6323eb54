import type { Sender, TeamActivities, TeamState } from "../contract/index.ts";
import type { Seat } from "../seat/orders.ts";
import { currentHostActivities } from "../session/session.ts";
import { teamOf } from "../session/team.ts";

/** A seat, with what the tasks of its team need at hand. */
export interface Member {
  seat: Seat;
  state: Seat["state"];
  team: TeamState;
  /** The first argument of the activities that need no host. */
  self: Sender;
  activities: TeamActivities;
}

export function memberOf(seat: Seat): Member {
  const { state, calls } = seat;
  const { fleet, name, sessionId } = state;
  const team = teamOf(state);
  const self = { fleet, name, sessionId, parentage: team.parentage };
  return { seat, state, team, self, activities: currentHostActivities<TeamActivities>(state, calls) };
}
