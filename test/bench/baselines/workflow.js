import { proxyActivities } from "@temporalio/workflow";

const { nothing } = proxyActivities({ startToCloseTimeout: "1m" });

export async function fourActivities() {
  for (let n = 0; n < 4; n++) await nothing();
}
