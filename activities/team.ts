// The activities of a seat's team. `TeamActivities` documents each, and teams/ does the work.

import { getClient } from "@temporalio/activity";
import { SIGNALS, type TeamActivities } from "../workflows/contract/index.ts";
import { requireOpenRun, saveSeatBeforeActing } from "./fence.ts";
import { sessionPaths } from "./home/index.ts";
import { digest } from "./platform/index.ts";
import { loadScrubber } from "./secrets/index.ts";
import { loadSession } from "./sessions/index.ts";
import { type Host, messageKey, saveMessage } from "./store/index.ts";
import {
  composeOwnMessage,
  describePeers,
  type FleetLink,
  offerBranchToParent,
  postLetter,
  sendRequest,
  signalPeers,
  spawnChild,
  stopChild,
  syncSpending,
} from "./teams/index.ts";
import { saveToolResult } from "./tools/index.ts";

export function teamActivities(host: Host): TeamActivities {
  const linkOf = ({ fleet }: { fleet: string }): FleetLink => ({ host, client: getClient(), fleet });

  return {
    answerToolCall: (sessionId, call, result) => saveToolResult(sessionPaths(host.home, sessionId), call, result),

    async spawnChild({ record, ...ref }, request) {
      // The parent's record comes first, so that no child exists that it does not know of.
      await saveSeatBeforeActing(host, record);
      const parent = await loadSession(host, ref);
      return spawnChild(linkOf(parent.config), parent, request);
    },

    async saveOwnMessage({ sessionId, parentage }, label, message) {
      const text = composeOwnMessage(message, parentage?.parent.name);
      await saveMessage(host, sessionId, messageKey(label), { text });
      return { id: messageKey(label), digest: digest(text) };
    },

    async offerBranch(ref, parent) {
      const child = await loadSession(host, ref);
      const offer = await offerBranchToParent(linkOf(child.config), child, parent);
      // A fault may quote git in the child's sandbox.
      return offer && "fault" in offer ? { fault: (await loadScrubber(host, ref.sessionId))(offer.fault) } : offer;
    },

    async orderSeats(from, seats, order) {
      await requireOpenRun();
      await signalPeers(linkOf(from), seats, SIGNALS.order, order);
    },

    async stopChild(from, child, orderId) {
      await requireOpenRun();
      return stopChild(linkOf(from), child, orderId);
    },

    describePeers: (from, seats) => describePeers(linkOf(from), seats),
    sendRequest: (from, to, call, branch) => sendRequest(linkOf(from), from, to, call, branch),
    postLetter: (from, letter, branch) => postLetter(linkOf(from), from, letter, branch),
    syncSpending: (from, own, change) => syncSpending(linkOf(from), from, own, change),
  };
}
