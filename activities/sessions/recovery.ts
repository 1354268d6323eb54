// Recovery of a lost seat (see lost-seats.ts): gathers what a new workflow needs to carry on. Usually that is the
// seat's record, which is its whole state, so its running processes are adopted. Without a record, the essentials are
// reconstructed from the sandbox and the journal. workflows/seat/recover.ts goes on from there.

import type {
  EventType,
  RecoverableSeat,
  SeatRemains,
  SessionEvent,
  Spending,
  TeamRemains,
} from "../../workflows/contract/index.ts";
import { sessionPaths } from "../home/index.ts";
import { listFolderNames } from "../platform/index.ts";
import { listJobKeys, readIdentity, stopSandbox } from "../sandbox/index.ts";
import {
  getRecord,
  type Host,
  journalKey,
  messageKey,
  readEvents,
  readQueue,
  seqBeforeLastBatch,
  storeKeys,
} from "../store/index.ts";
import { reportJob } from "./job-report.ts";
import { findSeatRemains } from "./lost-seats.ts";

/** A seat takes its requests in order, so only its latest can still lack a reply. */
const MAX_REQUESTS_RECOVERED = 50;

/** Returns null if nothing is left of the seat. */
export async function recoverSeat(host: Host, fleet: string, name: string): Promise<RecoverableSeat | null> {
  const seat = await findSeatRemains(host, { fleet, name });
  if (!seat) return null;
  const { sessionId, state } = seat;
  const journal = journalKey(seat);
  const nearEnd = await seqBeforeLastBatch(host.store, journal);
  const events = await readEvents(host.store, journal, state ? nearEnd : 0);
  const lastBatch = (await host.store.list(journal)).length > 0 ? nearEnd + 1 : 0;
  // If the journal's last batch cannot be read, its number is still taken, and must not be used again.
  const common = { seq: Math.max(events.at(-1)?.seq ?? 0, lastBatch), queue: await readQueue(host.store, sessionId) };
  return state ? { state, ...common } : { remains: await reconstructSeat(host, sessionId, events), ...common };
}

/** Without a record, nothing says what the sandbox's processes were doing. They cannot be adopted, and so are ended. */
async function reconstructSeat(host: Host, sessionId: string, events: readonly SessionEvent[]): Promise<SeatRemains> {
  const paths = sessionPaths(host.home, sessionId);
  await stopSandbox(paths);
  const launches = listJobKeys(paths, "claim").filter((key) => key.startsWith("agent-"));
  const job = launches.sort((a, b) => parseKeyNumber(a) - parseKeyNumber(b)).at(-1);
  const status = job && (await reportJob(host, sessionId, job)).status;
  const inThisSandbox = events.slice(events.findLastIndex((event) => event.type === "sandbox:ready" && event.new) + 1);
  const decisionNumbers = events.map(({ decision }) => Number(String(decision).split(".")[1]) || 0);
  return {
    sessionId,
    // The highest number in use, so that no new job or decision gets the key of an old one.
    counter: [...listFolderNames(paths.jobs).map(parseKeyNumber), ...decisionNumbers].reduce(
      (a, b) => Math.max(a, b),
      0,
    ),
    identity: readIdentity(paths) ?? null,
    agent: (events.find(({ type }) => type === "session:start")?.agent as string | undefined) ?? null,
    doneSteps: [...new Set(inThisSandbox.filter(({ type }) => type === "setup:done").map(({ step }) => String(step)))],
    lastLaunch: job && status ? { job, token: status.token, wasMidTurn: status.inTurn === true } : null,
    team: await reconstructTeam(host, sessionId, events),
  };
}

async function reconstructTeam(
  host: Host,
  sessionId: string,
  events: readonly SessionEvent[],
): Promise<TeamRemains | undefined> {
  const ofType = (wanted: EventType): SessionEvent[] => events.filter(({ type }) => type === wanted);
  const parentage = ofType("session:start")[0]?.parentage as TeamRemains["parentage"];
  const spawned = ofType("child:spawned").map(({ child, childSessionId, role }) => ({
    name: String(child),
    sessionId: String(childSessionId),
    role: String(role),
  }));
  // A name that was used again belongs to its latest child.
  const children = [...new Map(spawned.map((child) => [child.name, child])).values()];
  const requests = ofType("message:delivered")
    .filter(({ request }) => request)
    .slice(-MAX_REQUESTS_RECOVERED)
    .map(({ message, request }) => ({
      request: messageKey(String(message)),
      from: request as TeamRemains["requests"][number]["from"],
    }));
  const settled = new Set(
    [...ofType("message:delivered"), ...ofType("message:withdrawn")].map(({ message }) => message),
  );
  const reminders = ofType("reminder:set")
    .filter(({ message }) => !settled.has(message))
    .map(({ message, due, fingerprint }) => ({
      id: messageKey(String(message)),
      label: String(message),
      dueAt: Date.parse(String(due)),
      fingerprint: String(fingerprint),
    }));
  const root = parentage?.rootSessionId ?? sessionId;
  const spending = await getRecord<Spending>(host.store, storeKeys.spending(root, sessionId));
  const hasTeam = parentage || spending || children.length + requests.length + reminders.length > 0;
  return hasTeam ? { parentage, children, requests, reminders, spending } : undefined;
}

/** Returns the 3 of `agent-3`. A probe's key is random, and counts as 0. */
const parseKeyNumber = (key: string): number => Number(/^(?!probe)[a-z]+-(\d+)/.exec(key)?.[1] ?? 0);
