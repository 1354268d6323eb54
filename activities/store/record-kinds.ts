// The kinds of record in the store: how an intact one is recognized, and what its loss costs. `doctor` reads every
// record of each kind. The patterns come from keys.ts, which alone knows the layout.
import { COSTS_NOTHING, type RecordKind } from "../home/index.ts";
import { mapConcurrently } from "../platform/index.ts";
import { storeKeys } from "./keys.ts";

const MAX_CONCURRENT_LISTINGS = 32;

const ANY = "*";
const ANY_REPO = [ANY, ANY, ANY] as const;
const ANY_JOURNAL = storeKeys.journal(ANY, ANY, ANY);
const ANY_SUPERSEDED = `${storeKeys.superseded(ANY)}/${ANY}`;
const FINDINGS = { fields: { repo: "string", sessionId: "string", counts: "object" }, layout: "findings" } as const;

/** The first kind that matches a key applies, so a narrower pattern comes before a wider one. */
export const STORE_RECORDS: readonly RecordKind[] = [
  {
    pattern: storeKeys.config(ANY),
    fields: { kind: "string", fleet: "string", name: "string" },
    sealed: true,
    cost: "No session can start from this configuration until it is stored again. Run: holdfast up",
  },
  {
    pattern: storeKeys.redactedConfig(ANY, ANY),
    fields: { config: "object" },
    cost: "The session:config events that name it show no configuration.",
  },
  {
    pattern: storeKeys.fleet(ANY),
    fields: { file: "string" },
    cost: "The fleet's file must be named with -f until the next up or scan.",
  },
  {
    pattern: storeKeys.eventBatch(ANY_JOURNAL, ANY),
    fields: { events: "array" },
    layout: "journal",
    cost: "The session's journal has a gap, and the outcomes of messages that it held are unknown.",
  },
  { pattern: storeKeys.log(ANY_JOURNAL), fields: { text: "string" }, cost: "The log of that ended session is lost." },
  {
    pattern: storeKeys.messageText(ANY, ANY),
    fields: { text: "string" },
    sealed: true,
    cost: "The text of one message is lost. If it was still queued it is given up, so send it again.",
  },
  {
    pattern: storeKeys.seat(ANY, ANY, ANY),
    fields: { sessionId: "string", revision: "number", state: "object" },
    sealed: true,
    cost: "Nothing is lost while the seat's workflow lives. Without that, up resumes the seat from its sandbox, or asks.",
  },
  {
    pattern: storeKeys.queued(ANY, ANY),
    fields: { message: "object", at: "number" },
    cost: "The message is still delivered. Should its seat lose its workflow first, it comes out of turn.",
  },
  {
    pattern: storeKeys.messageReceipt(ANY, ANY),
    cost: "The message still counts as delivered, and is not delivered again.",
  },
  {
    pattern: storeKeys.turnReply(ANY, ANY),
    fields: { text: "string" },
    sealed: true,
    cost: "The reply of one turn is lost.",
  },
  {
    pattern: storeKeys.spending(ANY, ANY),
    fields: { name: "string", sessionId: "string", costs: "array" },
    cost: "What one seat has spent is missing from its team's total and budget, until its next turn.",
  },
  {
    pattern: storeKeys.snapshot(ANY, ANY),
    sealed: true,
    layout: "snapshot",
    cost: "The conversation cannot be restored from this snapshot. The others serve as before.",
  },
  {
    pattern: storeKeys.findings(...ANY_REPO),
    ...FINDINGS,
    cost: "One repository's findings are unknown until its next scan, which reports them all as new. Run: holdfast scan SCAN",
  },
  {
    pattern: storeKeys.inGate(ANY, storeKeys.findings(...ANY_REPO)),
    ...FINDINGS,
    cost: "The gate's findings of one repository are lost. Run it again.",
  },
  {
    pattern: storeKeys.suppressionEnd(...ANY_REPO, ANY),
    fields: { until: "string" },
    cost: "Nothing is lost while the suppression's own record is whole. Where both are damaged, the finding counts again.",
  },
  {
    pattern: storeKeys.suppression(...ANY_REPO, ANY),
    fields: { reason: "string", since: "string" },
    cost: "The finding stays suppressed, but the reason is lost. To give one again: holdfast suppress ID --reason TEXT",
  },
  {
    pattern: storeKeys.rule(ANY, ANY, ANY),
    fields: { cwe: "array" },
    cost: "The findings of one rule are shown without its title and help, until a scan reports that rule again.",
  },
  {
    pattern: storeKeys.unlisted(...ANY_REPO),
    fields: { since: "string" },
    cost: "The findings of a repository that has left its scan are kept for longer, and the next run names it again.",
  },
  {
    pattern: storeKeys.moved(...ANY_REPO),
    fields: { place: "string", url: "string" },
    cost: "A renamed repository keeps its findings only if its forge still redirects the old URL.",
  },
  {
    pattern: storeKeys.forgePause(ANY, ANY),
    fields: { until: "number" },
    cost: "A forge may get a request before its Retry-After has passed, and then asks again.",
  },
  {
    pattern: storeKeys.unchanged(...ANY_REPO, ANY),
    cost: "What one repository's last scan found new may be shown as new again, until the next run.",
  },
  {
    pattern: storeKeys.overBudget(...ANY_REPO),
    fields: { since: "number" },
    cost: "One repository loses its place in the budget's line.",
  },
  {
    pattern: storeKeys.runState(ANY),
    fields: { runId: "string", fleet: "string", scan: "string", workflowId: "string", state: "string" },
    cost: "The run is shown from the copy of its header, and is left out where it has none. Findings are untouched.",
  },
  {
    pattern: storeKeys.runHeader(ANY),
    fields: { runId: "string", fleet: "string", scan: "string", workflowId: "string" },
    cost: COSTS_NOTHING,
  },
  { pattern: storeKeys.parked(...ANY_REPO), cost: COSTS_NOTHING },
  {
    pattern: storeKeys.runRepos(ANY),
    fields: { repos: "array" },
    sealed: true,
    cost: "The run's repositories have lost their names, and those that it had yet to start fail. Findings are untouched.",
  },
  {
    pattern: storeKeys.runResult(ANY, ANY),
    fields: { outcome: "string", findings: "object" },
    cost: "One repository's outcome in that run is lost, and is shown as failed. Its findings are untouched.",
  },
  {
    pattern: storeKeys.fix(ANY, ANY),
    fields: { id: "string", base: "string", selected: "array" },
    cost: "One repository's fix can no longer be shown or published. To make it again: holdfast fix SCAN",
  },
  {
    pattern: storeKeys.fixBase(ANY, ANY),
    fields: { findings: "array" },
    cost: "A fix that is still under way fails, since its patch cannot be verified.",
  },
  {
    pattern: storeKeys.fixPatch(ANY, ANY, ANY),
    fields: { base64: "string" },
    sealed: true,
    cost: "One patch is lost. To make it again: holdfast fix SCAN",
  },
  {
    pattern: storeKeys.latestFix(...ANY_REPO),
    fields: { runId: "string", index: "number" },
    cost: "The next fix of one repository makes a new patch, even if the last one would still do.",
  },
  {
    pattern: storeKeys.pulls(...ANY_REPO),
    fields: { url: "string", branch: "string", pushed: "array", pulls: "array" },
    cost: "One repository's findings show no pull request until its next fix reads them from the forge again.",
  },
  { pattern: storeKeys.pullSlot(...ANY_REPO), cost: COSTS_NOTHING },
  { pattern: storeKeys.inFixRun(storeKeys.parked(...ANY_REPO)), cost: COSTS_NOTHING },
  {
    pattern: storeKeys.inFixRun(storeKeys.overBudget(...ANY_REPO)),
    fields: { since: "number" },
    cost: "One repository loses its place in the budget's line.",
  },
  {
    pattern: storeKeys.runAnnounced(ANY),
    fields: { keys: "array" },
    cost: "A receiver may be told twice of one repository's new findings.",
  },
  {
    pattern: storeKeys.runUsage(ANY, ANY, ANY),
    fields: { usage: "object" },
    cost: "The run's tokens and cost are counted too low.",
  },
  {
    pattern: storeKeys.schedule(ANY, ANY),
    fields: { when: "object" },
    cost: "The schedule still fires, but its cron line is not shown. Run: holdfast up",
  },
  {
    pattern: storeKeys.receivers(ANY),
    fields: { receivers: "array" },
    sealed: true,
    cost: "The fleet sends no notification until its receivers are stored again. Run: holdfast up",
  },
  {
    pattern: storeKeys.receiverFailure(ANY, ANY),
    fields: { since: "string", error: "string" },
    cost: "A receiver's last failure is forgotten.",
  },
  {
    pattern: storeKeys.approved(ANY),
    fields: { version: "string", ended: "array" },
    sealed: true,
    cost: "Where a sandbox could write the file that it approved, that file is not used until it is approved again. Run: holdfast up",
  },
  { pattern: storeKeys.unapproved(ANY, ANY), fields: { path: "string", use: "string" }, cost: COSTS_NOTHING },
  { pattern: storeKeys.upgrade(ANY), cost: COSTS_NOTHING },
  { pattern: storeKeys.earlierFleets(ANY), cost: COSTS_NOTHING },
  {
    pattern: storeKeys.writer(ANY),
    fields: { folders: "array", repositories: "array" },
    cost: "It said what one sandbox could write. While it is damaged, a change to any fleet's files needs approval.",
  },
  {
    pattern: storeKeys.branchPaths(ANY, ANY),
    fields: { paths: "array" },
    cost: "Every file of one repository counts as one that a seat's branch has changed, so its changes need approval.",
  },
  { pattern: storeKeys.supersededDone(ANY_SUPERSEDED), fields: { doneAt: "number" }, cost: COSTS_NOTHING },
  { pattern: storeKeys.supersededReturned(ANY_SUPERSEDED), cost: COSTS_NOTHING },
  {
    pattern: ANY_SUPERSEDED,
    fields: { do: "string", from: "string" },
    cost: "The host stops the session that had left it, and keeps its files.",
  },
  { pattern: storeKeys.lastGc(ANY), fields: { at: "number" }, cost: COSTS_NOTHING },
  { pattern: storeKeys.unusedConfig(ANY), fields: { since: "number" }, cost: COSTS_NOTHING },
];

/** A record in the store that is not listed above is still named and set aside. */
export const OTHER_RECORD: RecordKind = { pattern: "*", cost: "What it held is lost." };

/** Converts the pattern of a `RecordKind` to the source of a regular expression. */
export const toRegExpSource = (pattern: string): string => pattern.replaceAll(".", "\\.").replaceAll("*", "[^/]*");

/** Has one capturing group for each kind. */
const ANY_KEY = new RegExp(`^(?:${STORE_RECORDS.map(({ pattern }) => `(${toRegExpSource(pattern)})`).join("|")})$`);

export const kindOfKey = (key: string): RecordKind | undefined =>
  STORE_RECORDS[ANY_KEY.exec(key)?.slice(1).findIndex(Boolean) ?? -1];

/** Lists the existing keys, or paths in a home, that match the pattern of a `RecordKind`. */
export async function listMatchingKeys(
  pattern: string,
  list: (prefix: string) => Promise<string[]>,
): Promise<string[]> {
  const [root = "", ...segments] = pattern.split("/");
  if (segments.length === 0) return (await list("")).filter((name) => name === root);
  let keys = [root];
  for (const segment of segments) {
    const matcher = new RegExp(`^${toRegExpSource(segment)}$`);
    const found: string[] = [];
    await mapConcurrently(MAX_CONCURRENT_LISTINGS, keys, async (prefix) => {
      for (const name of await list(prefix)) if (matcher.test(name)) found.push(`${prefix}/${name}`);
    });
    keys = found;
  }
  return keys;
}
