import { condition, sleep } from "@temporalio/workflow";
import { holdToken, LISTINGS } from "./conversation.ts";
import { codeOf } from "./proxy.ts";
import type { Session } from "./session.ts";
import { isAgentUp, sandboxOf } from "./state.ts";

/** For as long as the session lives: looks for a missing token in the app's listing, off the path of any message. */
export async function captureFromListing({ state, host }: Session): Promise<never> {
  const isWanted = (): boolean =>
    state.pinned.agent.lists && state.conversation?.token === null && state.phase === "running" && isAgentUp(state);
  for (;;) {
    await condition(() => isWanted() && state.listings > 0);
    const left = state.listings;
    await condition(() => state.listings > left, 500 * 3 ** (LISTINGS - left));
    if (state.listings > left) await sleep(500);
    state.listings = Math.max(0, state.listings - 1);

    const { conversation } = state;
    if (!conversation || !isWanted()) continue;
    const probe = await host
      .probe(sandboxOf(state), { token: null, startedBy: conversation.startedBy })
      .catch((error) => {
        if (!codeOf(error)) throw error;
      });
    if (probe?.listed && state.conversation === conversation && !conversation.token) {
      holdToken(state, probe.listed, "listed");
    }
  }
}
