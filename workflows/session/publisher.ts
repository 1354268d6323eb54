// Publishes a session: its view to the workflow's memo, and its events and redacted configuration to the store.

import { CancellationScope, condition, sleep, upsertMemo } from "@temporalio/workflow";
import { type SessionActivities, type SessionState, type SessionView, VIEW_MEMO } from "../contract/index.ts";
import { ignoreDeadlineExceeded, rethrowIfUnexpected } from "../runtime/activities.ts";
import { needsHost } from "./cluster.ts";
import { openDecisions, pendingDecision } from "./phase.ts";
import { emit, nextSeatRecord, type Session } from "./state.ts";
import { stateNameOf, viewOf } from "./view.ts";

/** The events of a launch are batched for this long, so that a quick launch costs a single write. */
const BATCH_WINDOW_MS = 5000;
/** A scanner's uneventful session is batched whole for this long: a run has thousands of them, and most are short. */
const SCANNER_BATCH_WINDOW_MS = 10_000;
const MAX_BATCH_SIZE = 40;
const MAX_ANNOUNCED = 50;
const ANNOUNCE_RETRY_MS = 30_000;
/** How long a session's end waits for a write that may be blocked forever. */
const ANNOUNCE_TIMEOUT_MS = 5000;

/**
 * Keeps the journal and the view up to date in the background, without blocking the session. A client that sees the
 * session at rest also finds the events that led there. Returns a function that waits until both have caught up.
 */
export function startPublisher(state: SessionState, host: SessionActivities): Session["flush"] {
  const { journal, conversations, crashes } = state;
  let shownJson = "";
  let showsWait = false;
  let isFlushing = false;
  const isPlainScan = (): boolean =>
    state.kind === "scan" &&
    conversations.pinned.agent.conversation === "none" &&
    crashes.restarts === 0 &&
    !pendingDecision(state);
  const isTransient = (): boolean => isPlainScan() || ["starting", "restarting"].includes(stateNameOf(state));
  // Each view costs the server a write to its index, so a scanner's view is held back with its events until it runs.
  const isUrgent = (): boolean =>
    isPlainScan() ? shownJson === "" || stateNameOf(state) === "running" : isTransient();
  const isStale = (): boolean => JSON.stringify(viewOf(state)) !== shownJson;
  // A wait is shown without waiting for the journal, because the journal itself may be what is stalled.
  const involvesWait = (): boolean => state.wait !== undefined || showsWait;
  const mayShow = (): boolean => isUrgent() || journal.unrecorded.length === 0 || involvesWait();
  const show = (view: SessionView): void => {
    showsWait = view.wait !== undefined;
    const text = JSON.stringify(view);
    if (text !== shownJson) upsertMemo({ [VIEW_MEMO]: view });
    shownJson = text;
  };

  async function showViews(): Promise<never> {
    for (;;) {
      await condition(() => isStale() && mayShow());
      // Check again: another task that woke at the same moment may have changed the state, and left unrecorded events.
      if (mayShow() || state.beganInFormat1) show(viewOf(state));
    }
  }

  async function recordEvents(): Promise<never> {
    for (;;) {
      await condition(() => journal.unrecorded.length > 0);
      const windowMs = isPlainScan() ? SCANNER_BATCH_WINDOW_MS : BATCH_WINDOW_MS;
      if (isTransient() && !isFlushing) await condition(() => !isTransient() || isFlushing, windowMs);
      const sentBefore = journal.unrecorded.filter(({ seq }) => seq <= (journal.batchEnd ?? 0));
      const batch = sentBefore.length > 0 ? sentBefore : journal.unrecorded.slice(0, MAX_BATCH_SIZE);
      journal.batchEnd = batch.at(-1)?.seq;
      try {
        await host.record(batch, openDecisions(state), nextSeatRecord(state));
      } catch (error) {
        // Only a scan that is ending has a deadline for this call.
        ignoreDeadlineExceeded(error);
      }
      journal.unrecorded.splice(0, batch.length);
    }
  }

  void CancellationScope.nonCancellable(() => Promise.all([showViews(), recordEvents()]));
  return async ({ unlessStalled = false } = {}) => {
    isFlushing = true;
    await condition(
      () => (journal.unrecorded.length === 0 || (unlessStalled && state.wait !== undefined)) && !isStale(),
    );
    isFlushing = false;
  };
}

/**
 * Background task: emits `session:config` once for each distinct configuration. The event is numbered only once the
 * configuration is in the store, so a blocked write holds up neither the launch nor later events.
 */
export async function announceConfigs({ state, host }: Session): Promise<never> {
  for (;;) {
    // Redaction needs the secrets, which are on the session's host.
    await condition(() => isAnnouncementDue(state) && !needsHost(state));
    const { config, definition } = state.plan;
    try {
      await host.saveRedactedConfig({ config, definition });
    } catch (error) {
      rethrowIfUnexpected(error);
      await sleep(ANNOUNCE_RETRY_MS);
      continue;
    }
    state.journal.announced = [...state.journal.announced, definition].slice(-MAX_ANNOUNCED);
    if (!state.sandbox.isEnding) emit(state, "session:config", { definition });
  }
}

const isAnnouncementDue = ({ plan, journal, sandbox }: SessionState): boolean =>
  plan.emitConfig && !sandbox.isEnding && !journal.announced.includes(plan.definition);

export async function awaitAnnouncement(state: SessionState): Promise<void> {
  if (isAnnouncementDue(state)) await condition(() => !isAnnouncementDue(state), ANNOUNCE_TIMEOUT_MS);
}
