import type { EventDetails } from "../contract/events.ts";
import { awaitAnnouncement } from "./announce-config.ts";
import { endBoot } from "./boot.ts";
import { withdrawDecision } from "./decision.ts";
import { closeLaunch } from "./launch.ts";
import type { Session } from "./session.ts";
import { emit, sandboxOf } from "./state.ts";

/** Ends the session for good: its processes, its sandbox and its journal. */
export async function endSession(session: Session, details: EventDetails = {}): Promise<void> {
  const { state, host } = session;
  withdrawDecision(state);
  await awaitAnnouncement(state);
  state.over = true;
  if (state.launch && !state.launch.closed) await endBoot(session);
  closeLaunch(state, { onPurpose: true });
  await host.destroySandbox(sandboxOf(state), state.fleet);
  Object.assign(state, { boot: null, phase: "stopped" });
  emit(state, "session:end", details);
  await session.published();
}
