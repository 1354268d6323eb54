import { continueAsNew, isCancellation, proxyActivities, sleep } from "@temporalio/workflow";
import type { NotifyActivities, NotifyInput } from "./contract/notifications.ts";
import { refuseUnsealed } from "./session/session.ts";

const { sendNotification } = proxyActivities<NotifyActivities>({
  heartbeatTimeout: "10s",
  startToCloseTimeout: "2m",
  // By tries and not by time, so that a machine that was off for a week still sends it. They take about a day.
  retry: { initialInterval: "1s", maximumInterval: "5m", maximumAttempts: 300 },
});

/** Brings one notification to one receiver, apart from the session, which a dead receiver thus never holds up. */
export async function notify(input: NotifyInput): Promise<void> {
  refuseUnsealed(input);
  const { notification } = input;
  const remindInMs = await sendNotification(input).catch((error: unknown) => {
    // A decision that nobody has heard of is never given up.
    if (isCancellation(error) || !notification.decision) throw error;
    return continueAsNew<typeof notify>(input);
  });
  if (remindInMs === null) return;
  await sleep(remindInMs);
  const reminder = (notification.reminder ?? 0) + 1;
  await continueAsNew<typeof notify>({ ...input, notification: { ...notification, reminder } });
}
