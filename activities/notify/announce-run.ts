// A finding or a fix is news in only one run, so that run must be announced however it ends. When it ends, a record
// fixes which repositories its notification covers. A repository that ends later, as after a decision, is "late" and
// gets a notification of its own. Each notification has a fixed id, so a retry sends nothing twice.

import { NO_RESULT_MESSAGE, type RepoRef } from "../../workflows/contract/index.ts";
import { describeOpenWorkflow, encodeRecord, unlessDamaged } from "../home/index.ts";
import {
  listRunIds,
  loadNamedResults,
  loadResult,
  loadRun,
  loadRunIgnoreEntries,
  type NamedResult,
  type RepoResult,
  type RunRecord,
  saveRun,
  summarizeNewFindings,
} from "../scans/index.ts";
import { getRecord, inspectRecord, type Store, storeKeys } from "../store/index.ts";
import { announce, type NotifyContext } from "./announce.ts";
import { notificationOfRun } from "./compose.ts";
import { isFixNews, notificationOfFixRun } from "./compose-fix-run.ts";
import { hasReceivers } from "./receivers.ts";

/** The keys of the repositories whose news is in the run's own notification. */
interface AnnouncedRepos {
  keys: string[];
}

/** Saves a run that has ended and announces it. Also ends and announces the scan's runs whose workflow is gone. */
export async function saveAndAnnounceRun(
  context: NotifyContext,
  run: RunRecord,
  results: readonly NamedResult[],
): Promise<void> {
  const { store } = context.host;
  if (run.gate || !(await hasReceivers(store, run.fleet))) return saveRun(store, run);
  const announced = await ensureAnnouncedRepos(store, run, results);
  await saveRun(store, run);
  await announceEnd(context, run, announced);
  for (const runId of await listRunIds(store)) {
    const other = await loadRun(store, runId);
    if (other?.state !== "running" || other.gate) continue;
    if (other.fleet === run.fleet && other.scan === run.scan) await failIfAbandoned(context, other);
  }
}

/** Announces a repository's news if the run's own notification has missed it. Call it after saving the result. */
export async function announceIfLate(context: NotifyContext, repo: RepoRef): Promise<void> {
  const { store } = context.host;
  const result = repo.gate ? undefined : await loadResult(store, repo);
  const run = result && hasNews(repo, result) ? await loadRun(store, repo.runId) : undefined;
  if (!result || !run || !(await hasReceivers(store, run.fleet))) return;
  const announced = await inspectRecord<AnnouncedRepos>(store, storeKeys.runAnnounced(run.runId));
  const isLate = announced ? !unlessDamaged(announced)?.keys.includes(repo.key) : run.state !== "running";
  if (isLate) await announceLateRepo(context, run, { ...result, name: repo.name, key: repo.key });
}

const hasNews = ({ fix }: Pick<RunRecord, "fix">, result: RepoResult): boolean =>
  fix ? isFixNews(result) : result.findings.new > 0;

/** A run whose workflow was terminated never closes itself, so a later run of the scan does that. */
async function failIfAbandoned(context: NotifyContext, { runId, workflowId }: RunRecord): Promise<void> {
  const { host } = context;
  if (await describeOpenWorkflow(context.getClient(), workflowId)) return;
  const last = await loadRun(host.store, runId);
  if (last?.state !== "running") return;
  const run: RunRecord = { ...last, state: "failed", error: NO_RESULT_MESSAGE };
  await announceEnd(context, run, await ensureAnnouncedRepos(host.store, run, await loadNamedResults(host, run)));
  // The run is saved last, so that a retry still finds it running.
  await saveRun(host.store, run);
}

/** Records which repositories the run's own notification covers, and returns their keys. The first record wins. */
async function ensureAnnouncedRepos(
  store: Store,
  run: RunRecord,
  results: readonly NamedResult[],
): Promise<Set<string>> {
  const key = storeKeys.runAnnounced(run.runId);
  const announced: AnnouncedRepos = {
    keys: results.filter((result) => hasNews(run, result)).map((result) => result.key),
  };
  await store.create(key, encodeRecord(announced));
  return new Set(((await getRecord<AnnouncedRepos>(store, key)) ?? announced).keys);
}

async function announceEnd(context: NotifyContext, run: RunRecord, announced: ReadonlySet<string>): Promise<void> {
  // Read the results again. A session that saved one just before the record was written has left it to the run.
  const results = await loadNamedResults(context.host, run);
  const isLate = (result: NamedResult): boolean => hasNews(run, result) && !announced.has(result.key);
  const onTime = results.filter((result) => !isLate(result));
  await announceResults(context, run.runId, run, onTime);
  for (const result of results.filter(isLate)) await announceLateRepo(context, run, result);
}

/** The run's own notification has said how the run went, so this one is only about the repository. */
function announceLateRepo(context: NotifyContext, run: RunRecord, result: NamedResult): Promise<void> {
  const withoutNews: RunRecord = { ...run, state: "finished", endedAt: null, left: [] };
  return announceResults(context, `${run.runId}.${result.key}`, withoutNews, [result]);
}

async function announceResults(
  context: NotifyContext,
  id: string,
  run: RunRecord,
  results: readonly NamedResult[],
): Promise<void> {
  const { host } = context;
  const ended = { ...run, endedAt: run.endedAt ?? new Date().toISOString() };
  const summarize = async () => summarizeNewFindings(host.store, run, results, await loadRunIgnoreEntries(host, run));
  const notification = run.fix
    ? notificationOfFixRun(ended, results)
    : notificationOfRun(ended, results, await summarize());
  if (notification) await announce(context, { ...notification, id });
}
