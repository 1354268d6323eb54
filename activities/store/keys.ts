// The whole layout of the store. Every key and prefix is built and parsed here. Stores of earlier releases must stay
// readable, so no key may change. record-kinds.ts says how a damaged record of each kind is recognized.
//
//   Key                                    What it holds                                         Function
//   configs/REF                            a session's configuration, sealed                     config
//   redacted-configs/FLEET/DEFINITION      that configuration as events show it                  redactedConfig
//   fleets/FLEET                           the path of the fleet's file                          fleet
//
//   events/FLEET/NAME/SESSION/SEQ          a batch of a session's journal                        journal, eventBatch
//   logs/FLEET/NAME/SESSION                the scrubbed log of a session that has ended          log
//   seats/FLEET/NAME/REVISION              a seat's state, sealed                                seat
//   messages/SESSION/MESSAGE.text          a message, sealed                                     messageText
//   messages/SESSION/MESSAGE.receipt       proof that it was delivered or withdrawn              messageReceipt
//   messages/SESSION/TURN.reply            the reply of a turn, sealed                           turnReply
//   queued/SESSION/MESSAGE                 a message that has no receipt yet                     queued
//   snapshots/SESSION/NUMBER               a copy of a conversation, sealed                      snapshot
//   spending/TOP_SESSION/SESSION           what one seat of a team has used                      spending
//   copies/FLEET/PATH                      a file that a plugin copied out of a sandbox          copy
//
//   findings/FLEET/SCAN/REPO               a repository's findings                               findings
//   suppressions/FLEET/SCAN/REPO/ID        a suppression                                         suppression
//   suppressions/FLEET/SCAN/REPO/ID.until  a second copy of its end date                         suppressionEnd
//   rules/FLEET/SCAN/NAME                  a rule's title and help                               rule
//   unchanged/FLEET/SCAN/REPO/SESSION      a later run found the repository unchanged            unchanged
//   unlisted/FLEET/SCAN/REPO               the repository has left its scan                      unlisted
//   moved/FLEET/SCAN/REPO                  where a renamed repository now is                     moved
//   parked/FLEET/SCAN/REPO                 the repository's scan is parked                       parked
//   over-budget/FLEET/SCAN/REPO            the repository waits for budget                       overBudget
//   latest-fix/FLEET/SCAN/REPO             the run that has the repository's last patch          latestFix
//   pulls/FLEET/SCAN/REPO                  what was pushed, and the pull requests                pulls
//   pull-slots/FLEET/SCAN/REPO             the repository counts against `max_open`              pullSlot
//   fixing/parked/…, fixing/over-budget/…  a fix run's own copy of those two markers             inFixRun
//   forge-pauses/FLEET/DIGEST              until when a forge has asked for no requests          forgePause
//   schedules/FLEET/SCAN                   a scan's schedule                                     schedule
//
//   runs/RUN/run                           a run's state                                         runState
//   runs/RUN/header                        a copy of what never changes in that state            runHeader
//   runs/RUN/repos                         the run's repositories, sealed                        runRepos
//   runs/RUN/results/INDEX                 one repository's outcome                              runResult
//   runs/RUN/usage/INDEX/SESSION           the tokens and cost of one session                    runUsage
//   runs/RUN/fixes/INDEX/fix               one repository's fix                                  fix
//   runs/RUN/fixes/INDEX/base              its findings before any patch                         fixBase
//   runs/RUN/fixes/INDEX/COMMIT.patch      one of its patches, sealed                            fixPatch
//   runs/RUN/told                          the repositories that were announced                  runAnnounced
//   runs/RUN/expired                       `gc` has begun to remove the run                      runExpired
//   runs/RUN/findings/...                  a gate's own copy of each of `CARRIED_OVER_ROOTS`     inGate
//
//   notify/FLEET/receivers                 a fleet's receivers, sealed                           receivers
//   notify/FLEET/failing/RECEIVER          a receiver's last failure                             receiverFailure
//   approved/FINGERPRINT                   the approved version of a file, sealed                approved
//   unapproved/FLEET/DIGEST                a file that waits for approval                        unapproved
//   writers/DIGEST                         what one sandbox could write                          writer
//   branch-paths/REPOSITORY/DIGEST         paths that seats' branches have changed               branchPaths
//   earlier-fleets/HOME                    the home's fleets of 0.1.0 have been adopted          earlierFleets
//
//   hosts/QUEUE                            a host of the cluster uses this store                 host
//   superseded/QUEUE/SESSION.FROM          an order to a host that a session has left            superseded
//   superseded/QUEUE/SESSION.FROM.done     the host has carried the order out                    supersededDone
//   superseded/QUEUE/SESSION.FROM.returned the session is on that host again                     supersededReturned
//   keys/KEY_ID                            an encryption key has written to this store           encryptionKey
//   upgrades/NAME                          a one-time migration is complete                      upgrade
//   gc/last*                               when garbage was last collected                       lastGc
//   gc/unused/REF                          `gc` knows of no use of a configuration               unusedConfig
//   damaged/kept/ID                        a damaged record's bytes                              damagedBytes
//   damaged/reports/ID                     what `doctor` shows of that damage                    damageReport
//   probe                                  the test for conditional writes                       probe
import { unescape as decodeName } from "node:querystring";
import { DAMAGE_REPORTS_FOLDER, DAMAGED_BYTES_FOLDER } from "../home/index.ts";
import { digest } from "../platform/index.ts";

type Segment = string | number | undefined;

/** Builds the keys below `root`. With trailing segments left out, the result is a prefix to list or to remove. */
function below<Segments extends Segment[]>(root: string): (...segments: Segments) => string {
  return (...segments) => [root, ...segments.filter((segment) => segment !== undefined)].join("/");
}

type RepoSegments = [fleet?: string, scan?: string, repo?: string];

/** Pass `"*"` for a segment to get a pattern, as record-kinds.ts does. */
export const storeKeys = {
  config: below<[ref?: string]>("configs"),
  redactedConfig: below<[fleet: string, definition: string]>("redacted-configs"),
  fleet: below<[fleet: string]>("fleets"),

  /** `name` is a segment as it is stored. `journalKey` and `encodeSessionName` make one from a session's name. */
  journal: below<[fleet?: string, name?: string, sessionId?: string]>("events"),
  eventBatch: (journal: string, firstSeq: number | "*") =>
    `${journal}/${firstSeq === "*" ? firstSeq : String(firstSeq).padStart(10, "0")}`,
  log: (journal: string) => journal.replace(/^events\//, "logs/"),
  seat: below<[fleet?: string, name?: string, revision?: number | "*"]>("seats"),
  messages: below<[sessionId: string]>("messages"),
  messageText: (sessionId: string, message: string) => `messages/${sessionId}/${message}.text`,
  messageReceipt: (sessionId: string, message: string) => `messages/${sessionId}/${message}.receipt`,
  turnReply: (sessionId: string, turn: string) => `messages/${sessionId}/${turn}.reply`,
  queued: below<[sessionId: string, message?: string]>("queued"),
  snapshot: below<[sessionId: string, number?: number | "*"]>("snapshots"),
  spending: below<[topSessionId?: string, sessionId?: string]>("spending"),
  copy: below<[fleet: string, path: string]>("copies"),

  findings: below<RepoSegments>("findings"),
  suppression: below<[...RepoSegments, id?: string]>("suppressions"),
  suppressionEnd: (fleet: string, scan: string, repo: string, id: string) =>
    `suppressions/${fleet}/${scan}/${repo}/${id}${SUPPRESSION_END_SUFFIX}`,
  rule: below<[fleet: string, scan: string, name?: string]>("rules"),
  unchanged: below<[...RepoSegments, sessionId?: string]>("unchanged"),
  unlisted: below<RepoSegments>("unlisted"),
  moved: below<RepoSegments>("moved"),
  parked: below<RepoSegments>("parked"),
  overBudget: below<RepoSegments>("over-budget"),
  latestFix: below<RepoSegments>("latest-fix"),
  pulls: below<RepoSegments>("pulls"),
  pullSlot: below<RepoSegments>("pull-slots"),
  /** Moves a key under one of `MARKER_ROOTS` apart from the scan's own. Any other key is returned as it is. */
  inFixRun: (key: string) => (MARKER_ROOTS.includes(key.split("/")[0] ?? "") ? `fixing/${key}` : key),
  forgePause: below<[fleet: string, digest: string]>("forge-pauses"),
  schedule: below<[fleet?: string, scan?: string]>("schedules"),

  /** `part` is a name from the listing of the run, such as one of `RUN_PARTS`. */
  run: below<[runId?: string, part?: string]>("runs"),
  runState: (runId: string) => `runs/${runId}/${RUN_PARTS.state}`,
  runHeader: (runId: string) => `runs/${runId}/${RUN_PARTS.header}`,
  runRepos: (runId: string) => `runs/${runId}/${RUN_PARTS.repos}`,
  runResult: (runId: string, index?: number | string) => below(`runs/${runId}/${RUN_PARTS.results}`)(index),
  runUsage: (runId: string, index?: number | string, sessionId?: string) =>
    below(`runs/${runId}/${RUN_PARTS.usage}`)(index, sessionId),
  fix: (runId: string, index: number | "*") => `runs/${runId}/fixes/${index}/fix`,
  fixBase: (runId: string, index: number | "*") => `runs/${runId}/fixes/${index}/base`,
  fixPatch: (runId: string, index: number | "*", commit: string) => `runs/${runId}/fixes/${index}/${commit}.patch`,
  runAnnounced: (runId: string) => `runs/${runId}/${RUN_PARTS.announced}`,
  runExpired: (runId: string) => `runs/${runId}/${RUN_PARTS.expired}`,
  /** Moves a key under one of `CARRIED_OVER_ROOTS` into the gate's run. Any other key is returned as it is. */
  inGate: (runId: string, key: string) =>
    CARRIED_OVER_ROOTS.includes(key.split("/")[0] ?? "") ? `runs/${runId}/${key}` : key,

  notify: below<[fleet?: string]>("notify"),
  receivers: (fleet: string) => `notify/${fleet}/receivers`,
  receiverFailure: (fleet: string, receiverId: string) => `notify/${fleet}/failing/${receiverId}`,
  approved: below<[fingerprint: string]>("approved"),
  unapproved: below<[fleet: string, digest?: string]>("unapproved"),
  writer: below<[digest?: string]>("writers"),
  branchPaths: below<[repository: string, digest?: string]>("branch-paths"),
  earlierFleets: below<[home?: string]>("earlier-fleets"),

  host: below<[queue?: string]>("hosts"),
  /** Without `order`, this is the prefix of all that was left for the host. */
  superseded: (queue: string, order?: { sessionId: string; from: string }) =>
    below("superseded")(queue, order && `${order.sessionId}.${order.from}`),
  /** These two take the order's key, or its name in a listing. */
  supersededDone: (order: string) => `${order}.done`,
  supersededReturned: (order: string) => `${order}.returned`,
  encryptionKey: below<[keyId?: string]>("keys"),
  upgrade: below<[name?: string]>("upgrades"),
  lastGc: (suffix = "") => `gc/last${suffix}`,
  unusedConfig: below<[ref: string]>("gc/unused"),
  damagedBytes: below<[id: string]>(DAMAGED_BYTES_FOLDER),
  damageReport: below<[id?: string]>(DAMAGE_REPORTS_FOLDER),
  probe: () => "probe",
};

/** The names directly below `runs/RUN`. */
export const RUN_PARTS = {
  state: "run",
  header: "header",
  repos: "repos",
  results: "results",
  usage: "usage",
  announced: "told",
  expired: "expired",
} as const;

export const SUPPRESSION_END_SUFFIX = ".until";

/** What a scan carries from one run to the next. A gate starts without these, but it honours suppressions. */
const CARRIED_OVER_ROOTS = ["findings", "parked", "over-budget", "unlisted", "unchanged"];

/** What a fix run notes about a repository in the same way as a scan's run does. */
const MARKER_ROOTS = ["parked", "over-budget"];

/** Returns the prefixes of all that one scan carries from run to run. */
export const carriedOverPrefixes = (fleet: string, scan: string): string[] =>
  [...CARRIED_OVER_ROOTS, ...MARKER_ROOTS.map(storeKeys.inFixRun), "latest-fix"].map(
    (root) => `${root}/${fleet}/${scan}`,
  );

export interface JournalRef {
  fleet: string;
  name: string;
  sessionId: string;
}

/** Returns the prefix of one session's events. */
export const journalKey = ({ fleet, name, sessionId }: JournalRef): string =>
  storeKeys.journal(fleet, encodeSessionName(name), sessionId);

/** Makes one segment of a key from a session's name, which may be long and may hold slashes. */
export function encodeSessionName(name: string): string {
  const encoded = encodeURIComponent(name);
  return encoded.length <= 200 ? encoded : `${encoded.slice(0, 160)}~${digest(name)}`;
}

/** Parses the key of a journal, a batch of events or a log. A very long `name` comes back shortened. */
export function parseJournalKey(key: string): JournalRef & { encodedName: string } {
  const [, fleet = "", encodedName = "", sessionId = ""] = key.split("/");
  return { fleet, name: decodeName(encodedName), encodedName, sessionId };
}

/** Returns the first sequence number of each batch in a journal's listing. */
export const parseBatchNames = (names: readonly string[]): number[] =>
  names.filter((name) => /^\d{10}$/.test(name)).map(Number);

export function parseSeatKey(key: string): { fleet: string; name: string } {
  const [, fleet = "", name = ""] = key.split("/");
  return { fleet, name };
}

/** `gateRunId` is set if the findings belong to a gate. */
export function parseFindingsKey(key: string): { fleet: string; scan: string; repo: string; gateRunId?: string } {
  const segments = key.split("/");
  const [fleet = "", scan = "", repo = ""] = segments.slice(-3);
  return { fleet, scan, repo, gateRunId: segments[0] === "runs" ? segments[1] : undefined };
}

/** Parses a name in the listing of `superseded/QUEUE`. Returns nothing for a `.done` or `.returned` marker. */
export function parseSupersededName(name: string): { sessionId: string; from: string } | undefined {
  const [sessionId = "", from = "", marker] = name.split(".");
  return marker ? undefined : { sessionId, from };
}
