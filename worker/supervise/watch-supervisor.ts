import { setTimeout as sleep } from "node:timers/promises";
import { livingProcess } from "../../activities/host/engine-process.ts";
import type { Home } from "../../activities/host/home.ts";
import { INHERITED_LOCK, PULSE_EVERY_MS, pulse } from "../../activities/host/pulse.ts";
import { replaceSupervisor } from "../../client/engine/lifecycle.ts";
import { messageOf } from "../../workflows/contract/errors.ts";
import { freezeWatch } from "./freeze-watch.ts";
import { log } from "./log.ts";

/** For the worker to call once it takes work: it gives its pulse, and watches over the process that watches over it. */
export async function pulseAndWatchSupervisor(home: Home): Promise<never> {
  const isFrozen = freezeWatch(home, "supervisor");
  let canPulse = pulse(INHERITED_LOCK);
  setInterval(() => {
    canPulse = pulse(INHERITED_LOCK);
  }, PULSE_EVERY_MS);
  for (;;) {
    await sleep(PULSE_EVERY_MS);
    try {
      const supervisor = livingProcess(home, "supervisor");
      if (!canPulse || !supervisor || !isFrozen(supervisor)) continue;
      log(`supervisor is frozen and is replaced, pid ${supervisor.pid}`);
      await replaceSupervisor(home, supervisor);
    } catch (error) {
      log(messageOf(error));
    }
  }
}
