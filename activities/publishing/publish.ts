// Publishes a verified fix. The worker may be killed at any point, so each step follows the same pattern: read the
// state from the forge, let rules.ts choose the step, write the intent to the store, and only then act.

import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { type FixRecord, HoldfastError, type RepoEnding } from "../../workflows/contract/index.ts";
import { withoutCredentials } from "../git/index.ts";
import { currentAbortSignal, formatCount, formatNameList, reportIfSlow } from "../platform/index.ts";
import { repoScopeOf } from "../scans/index.ts";
import { usualBranchOf } from "./branches.ts";
import { composePullText, loadPrivateValues, toProposal, type VerifiedFix } from "./pull-text.ts";
import { loadPulls, type PullsRecord, savePulls } from "./records.ts";
import {
  countCarriedCommits,
  followRename,
  type Impossible,
  openRemote,
  type PublishTarget,
  pushCommit,
  type Remote,
  type RemoteState,
  readRemoteState,
} from "./remote.ts";
import { describeBlock, findOpenPull, isOwnCommit, mapDeclinedFindings, nextStep, recognizePull } from "./rules.ts";
import { correctSlot, listOtherSlots, loadSlot, refreshSlots, reserveSlot, setSlot } from "./slots.ts";

/** What the forge and the store say about a repository's branch and pull requests. */
export type Publication =
  /** `cause` is absent if the repository is simply on no declared forge. */
  | Impossible
  | {
      is: "possible";
      isPublic: boolean;
      /** The open pull request, and the fix that Holdfast last put in it. Without `base`, `paths` is unknown. */
      open?: { url: string; base?: string; selected: string[]; fixed: string[]; paths: string[] };
      /** Returns the URL of a pull request that fixed this finding, and was closed unmerged. */
      declinedIn(findingId: string): string | undefined;
      /** A sentence that says why the branch may not be written, such as that a person has added to it. */
      blocked?: string;
      /** `max_open` pull requests of the scan are open, and this repository has none. Judged from the store alone. */
      isFull: boolean;
    };

type Published = RepoEnding & { pullRequest?: string; note?: string };

interface Survey {
  remote: Remote;
  state: RemoteState;
  record: PullsRecord;
}

const NOTHING_PENDING = { pending: undefined, creatingAt: undefined };
const MAX_PUSHED_COMMITS = 20;
/** Publishing takes two steps. It takes more only while someone else changes the branch. */
const MAX_STEPS = 6;
/** Gitea opens two pull requests for two requests that overlap, so one that was cut off gets this long to finish. */
const CREATION_SETTLE_MS = 15_000;

export async function inspectPublication(target: PublishTarget): Promise<Publication> {
  const { host, config, repo } = target;
  const survey = await surveyRepo(target, await openRemote(host, config, repo.url));
  if ("is" in survey) return survey;
  const { state } = survey;
  const [open, declined] = [findOpenPull(state), mapDeclinedFindings(state)];
  // A fix that was cut off may have left its commit on the branch, under the text of the fix before it.
  const isHalfUpdated = state.tip !== open?.proposal?.commit && isOwnCommit(state, state.tip ?? "");
  const { base, selected = [], paths } = (isHalfUpdated ? undefined : open?.proposal) ?? {};
  return {
    is: "possible",
    isPublic: state.isPublic,
    open: open && {
      url: open.url,
      base: paths && base,
      selected,
      fixed: open.proposal?.fixed ?? [],
      paths: paths ?? [],
    },
    declinedIn: (findingId) => declined.get(findingId),
    blocked: describeBlock(state),
    isFull: !open && (await listOtherSlots(host.store, config, repo.key)).length >= config.fix.maxOpen,
  };
}

/**
 * Pushes the fix's verified commit from `gitDir`, and opens or updates its pull request. The caller holds the scan's
 * lock. The outcome is `published`, `deferred`, `discarded` or `verified`, and `note` says why for the last three.
 */
export async function publishCommit(target: PublishTarget, fix: FixRecord, gitDir: string): Promise<Published> {
  const { host, config, repo } = target;
  const { patch } = fix;
  if (!patch?.verified)
    throw new HoldfastError("repository-failed", "It has no verified patch, so none was published.");
  const verifiedFix = { ...fix, patch: { ...patch, verified: patch.verified } };
  const remote = await openRemote(host, config, repo.url);
  for (let steps = 0; steps < MAX_STEPS; steps++) {
    const survey = await surveyRepo(target, remote);
    if ("is" in survey) return { outcome: "verified", error: null, note: survey.cause };
    const ending = await takeStep(target, survey, verifiedFix, gitDir);
    if (ending) return ending;
  }
  throw new Error(`The branch or the pull request of ${repo.name} keeps changing on its forge.`);
}

/** Reads the repository's state from its forge, and brings the store up to date with it. */
async function surveyRepo(target: PublishTarget, listed: Remote | undefined): Promise<Survey | Impossible> {
  if (!listed) return { is: "impossible" };
  const { host, config, repo } = target;
  const slot = await loadSlot(host.store, config, repo.key);
  const stored = await loadPulls(host.store, repoScopeOf(config, repo));
  const { remote, details } = await followRename(host, config, listed);
  const url = withoutCredentials(remote.gitUrl);
  const known = { branch: usualBranchOf(config, repo), pushed: [], pulls: [], ...stored, url };
  const state = await readRemoteState(remote, details, repo.ref, known);
  if ("is" in state) return state;

  const record = { ...known, pulls: state.pulls };
  if (!isDeepStrictEqual(record, stored)) await savePulls(host.store, repoScopeOf(config, repo), record);
  await correctSlot(host.store, config, repo.key, slot, findOpenPull(state)?.url);
  return { remote, state, record };
}

/** Returns nothing if another step must follow. */
async function takeStep(
  target: PublishTarget,
  { remote, state, record }: Survey,
  fix: VerifiedFix,
  gitDir: string,
): Promise<Published | undefined> {
  const { host, config, repo } = target;
  const scope = repoScopeOf(config, repo);
  const [proposal, open] = [toProposal(fix), findOpenPull(state)];
  const { commit } = proposal;
  const step = nextStep(state, proposal);
  if (step.do === "end") {
    const { outcome, pullRequest, note } = step;
    // The pull request may have been merged with this commit before its text was updated.
    const pulls = record.pulls.map((pull) =>
      outcome === "published" && pull.url === pullRequest ? { ...pull, proposal } : pull,
    );
    await savePulls(host.store, scope, { ...record, pulls, ...NOTHING_PENDING });
    await setSlot(host.store, config, repo.key, open?.url);
    return { outcome, error: null, pullRequest, note };
  }

  if (step.do === "create" && (await awaitEarlierCreation(record))) return undefined;
  const moved = await describeMovedBase(remote, state, fix, gitDir);
  if (moved) return { outcome: "verified", error: null, pullRequest: open?.url, note: moved };
  if (!open) {
    const full = await describeFullScan(target);
    if (full) return { outcome: "deferred", error: null, note: full };
    await reserveSlot(host.store, config, repo.key);
  }
  const pushed = [...new Set([commit, ...record.pushed])].slice(0, MAX_PUSHED_COMMITS);
  const creatingAt = step.do === "create" ? Date.now() : record.creatingAt;
  await savePulls(host.store, scope, { ...record, pushed, pending: proposal, creatingAt });

  try {
    if (step.do === "push") return void (await pushCommit(remote, gitDir, commit, state));
    const text = composePullText(config.name, fix, loadPrivateValues(target, remote.token));
    if (step.do === "update") return void (await remote.forge.updatePull(remote.fullName, step.pull.number, text));
    const created = await remote.forge.createPull(remote.fullName, { ...text, head: state.branch, base: state.base });
    const pull = recognizePull(created, state.branch, { pending: proposal, pulls: [] });
    // Someone else has just opened a pull request from the branch, so its text is updated next.
    if (pull.proposal !== proposal) return undefined;
    await savePulls(host.store, scope, { ...record, pushed, pulls: [pull, ...record.pulls], ...NOTHING_PENDING });
    await setSlot(host.store, config, repo.key, pull.url);
    return { outcome: "published", error: null, pullRequest: pull.url };
  } catch (error) {
    // Only a refusal shows that no pull request will come of the attempt.
    const isRefused = error instanceof HoldfastError && error.code === "repository-failed";
    if (isRefused && !open) await setSlot(host.store, config, repo.key);
    throw error;
  }
}

/** Returns whether it had to wait. */
async function awaitEarlierCreation({ creatingAt = 0 }: PullsRecord): Promise<boolean> {
  // The time may be from another host, whose clock is ahead.
  const leftMs = CREATION_SETTLE_MS - Math.abs(Date.now() - creatingAt);
  if (leftMs <= 0) return false;
  await reportIfSlow("It waits to see whether an interrupted request has opened the pull request.", () =>
    sleep(leftMs, undefined, { signal: currentAbortSignal() }),
  );
  return true;
}

/** Says why a pull request would not carry exactly the verified commit. */
async function describeMovedBase(
  remote: Remote,
  { base, baseTip }: RemoteState,
  fix: VerifiedFix,
  gitDir: string,
): Promise<string | undefined> {
  const carried = baseTip === fix.base ? 1 : await countCarriedCommits(remote, gitDir, fix.patch.commit, baseTip);
  if (carried === 1) return undefined;
  return carried === 0
    ? `The branch ${base} already has the verified commit, so no pull request is needed.`
    : `The branch ${base} no longer has the commit that the patch was verified on. Run the fix again.`;
}

/** Says why the scan may open no further pull request. The forges are asked again before that is the answer. */
async function describeFullScan({ host, config, repo }: PublishTarget): Promise<string | undefined> {
  const { maxOpen } = config.fix;
  let keys = await listOtherSlots(host.store, config, repo.key);
  if (keys.length < maxOpen) return undefined;
  await refreshSlots(host, config, keys);
  keys = await listOtherSlots(host.store, config, repo.key);
  if (keys.length < maxOpen) return undefined;
  const slots = await Promise.all(keys.map((key) => loadSlot(host.store, config, key)));
  const urls = slots.flatMap((slot) => slot?.pullRequest ?? []).sort();
  const count = formatCount(keys.length, "open pull request");
  const remedy = urls.length > 0 ? ` Merge or close one of: ${formatNameList(urls)}` : "";
  return `The scan has ${count}, and max_open is ${maxOpen}.${remedy}`;
}
