// Makes waits visible: keeps the current one where the workflow shows it, and notifies a person of one that lasts.

import { condition, workflowInfo } from "@temporalio/workflow";
import {
  type StuckReport,
  type TrackedWait,
  WAIT_SIGNAL,
  type Wait,
  type WaitActivities,
  type WaitUpdate,
} from "../contract/index.ts";
import { type CallTracker, proxyHostActivities, type StalledCall } from "./activities.ts";
import { onSignal } from "./sealed.ts";

/** Shows and reports the stalled calls of a workflow that has no session: a run, or a seat that is being recovered. */
export function watchCalls(
  calls: CallTracker,
  stuckMs: number,
  show: (wait: Wait | undefined) => void,
  target: Omit<StuckReport, keyof Wait>,
): Promise<unknown> {
  const { announceStuck } = proxyHostActivities<WaitActivities>(workflowInfo().taskQueue);
  const holder: { wait?: TrackedWait } = {};
  onSignal<Partial<WaitUpdate>>(WAIT_SIGNAL, (update) => calls.acceptUpdate(update));
  return Promise.all([
    trackWaits(
      holder,
      () => calls.stalled.map(describeStall)[0],
      () => show(holder.wait && { cause: holder.wait.cause, since: holder.wait.since }),
    ),
    notifyOfLongWaits(
      holder,
      () => stuckMs,
      ({ cause, since, subject = since }) => announceStuck({ ...target, id: `${target.id} ${subject}`, cause, since }),
    ),
  ]);
}

/** Background task: keeps `holder.wait` up to date. A wait whose cause changes is still the same wait. */
export async function trackWaits(
  holder: { wait?: TrackedWait },
  currentCause: () => WaitCause | undefined,
  onChange: () => void = () => {},
): Promise<never> {
  for (;;) {
    await condition(() => currentCause()?.cause !== holder.wait?.cause);
    const now = currentCause();
    holder.wait = now && { since: new Date().toISOString(), ...holder.wait, ...now };
    onChange();
  }
}

/** Background task: calls `notify` once for each wait that lasts. */
export async function notifyOfLongWaits(
  holder: { wait?: TrackedWait },
  afterMs: () => number,
  notify: (wait: TrackedWait) => Promise<void>,
): Promise<never> {
  const unreportedSince = (): string | undefined => (holder.wait?.isTold ? undefined : holder.wait?.since);
  for (;;) {
    await condition(() => unreportedSince() !== undefined);
    const since = unreportedSince() ?? "";
    const remainingMs = Math.max(1, Date.parse(since) + afterMs() - Date.now());
    if (since === "" || (await condition(() => unreportedSince() !== since, remainingMs)) || !holder.wait) continue;
    holder.wait.isTold = true;
    await notify(holder.wait);
  }
}

export type WaitCause = Pick<StalledCall, "cause" | "subject">;

export const describeStall = ({ cause, subject }: WaitCause): WaitCause => ({
  cause: subject === undefined ? cause : `${cause}${/^[^\n]*\.$/.test(cause) ? " " : "\n"}Holdfast keeps trying.`,
  subject,
});
