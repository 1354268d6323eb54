// Reads fixes from a store that the test fills. No engine runs.

import { expect, onTestFinished, test } from "vitest";
import { NO_FINDINGS } from "../../../activities/findings/index.ts";
import { saveFix, savePatch } from "../../../activities/fixes/index.ts";
import { countOutcomes, saveRun } from "../../../activities/scans/index.ts";
import { saveResult } from "../../../activities/scans/repo-results.ts";
import { ensureRepoList } from "../../../activities/scans/run-records.ts";
import { openHost } from "../../../activities/store/index.ts";
import { connect, type RepoOutcome } from "../../../client/index.ts";
import { makeRunId } from "../../../workflows/contract/index.ts";
import { scratchFolder } from "../../support/engine-home.ts";

const PATCHED: RepoOutcome[] = ["published", "verified", "rejected"];
const patchOf = (id: string): Buffer => Buffer.concat([Buffer.from(`+${id}\r\n`), Buffer.from([0xff, 0x1b])]);

async function setUp() {
  const options = { home: scratchFolder(), env: {} };
  const host = await openHost(options, {});
  const holdfast = await connect({ ...options, fleet: "acme" });
  onTestFinished(() => holdfast.close());
  let count = 0;

  /** Stores a finished run in which each repository has this outcome, and returns its id. */
  async function addRun(
    outcomes: Record<string, RepoOutcome>,
    { scan = "lint", fleet = "acme", isFix = true, isRepeat = false } = {},
  ) {
    const startedAt = new Date(Date.UTC(2030, 0, ++count));
    const runId = makeRunId(startedAt.getTime(), "abcdef");
    await ensureRepoList(host, runId, async () =>
      Object.keys(outcomes).map((name) => ({ name, key: name, url: name })),
    );
    for (const [index, outcome] of Object.values(outcomes).entries()) {
      const [position, id] = [{ runId, index }, `${runId}-${index}`];
      const repeated = isRepeat || undefined;
      await saveResult(host.store, position, { outcome, error: null, commit: null, findings: NO_FINDINGS, repeated });
      if (isRepeat || !PATCHED.includes(outcome)) continue;
      const verified = outcome === "rejected" ? undefined : { scanner: "todo", command: null };
      const gone = { id: "aaaa", rule: "r", message: "m", path: null, line: null, helpUri: null, isSecurity: false };
      const fixed = [{ ...gone, severity: "low" as const }];
      const patch = { attempt: 1, commit: "c0ffee", committedAt: "", files: [], cautions: [], fixed, verified };
      await saveFix(host.store, position, { id, base: "ba5e", basis: "", selected: ["aaaa"], patch });
      await savePatch(host, position, "c0ffee", patchOf(id));
    }
    await saveRun(host.store, {
      ...{ runId, fleet, scan, workflowId: runId, config: "", fix: isFix ? {} : undefined },
      ...{ state: "finished", error: null, startedAt: startedAt.toISOString(), endedAt: startedAt.toISOString() },
      outcomes: countOutcomes(Object.values(outcomes).map((outcome) => ({ outcome }))),
    });
    return runId;
  }
  return { holdfast, addRun };
}

test("fixes are listed newest first, without scans, other fleets and repositories that had nothing to fix", async () => {
  const { holdfast, addRun } = await setUp();
  await addRun({ api: "rejected", web: "verified", docs: "nothing-to-fix" });
  await addRun({ api: "scanned" }, { isFix: false });
  await addRun({ api: "verified" }, { fleet: "other" });
  await addRun({ api: "published", web: "cancelled", docs: "over-budget" });
  await addRun({ api: "failed" }, { scan: "audit" });
  const list = async (filters = {}) =>
    (await holdfast.fixes(filters)).map(({ scan, name, outcome }) => `${scan}/${name} ${outcome}`);

  expect(await list()).toEqual([
    ...["audit/api failed", "lint/api published", "lint/docs over-budget", "lint/api rejected", "lint/web verified"],
  ]);
  expect(await list({ scan: "lint", repos: ["api"] })).toEqual(["lint/api published", "lint/api rejected"]);
  await expect(list({ repos: ["api", "typo"] })).rejects.toThrow("No run has had a repository named typo");
});

test("a run that only repeats an outcome is listed only if the fix that it repeats is gone", async () => {
  const { holdfast, addRun } = await setUp();
  const first = await addRun({ api: "published" });
  const second = await addRun({ api: "published", web: "published" }, { isRepeat: true });
  await addRun({ api: "published", web: "published" }, { isRepeat: true });

  expect((await holdfast.fixes()).map(({ id }) => id)).toEqual([`${second}-1`, `${first}-0`]);
  await expect(holdfast.fixPatch(`${second}-0`)).rejects.toThrow(`holdfast fixes ${first}-0 --patch`);
});

test("a patch that is not verified claims to fix nothing", async () => {
  const { holdfast, addRun } = await setUp();
  const { repos } = await holdfast.fixRun(await addRun({ api: "rejected", web: "verified" }));
  expect(repos).toMatchObject([
    { verified: null, fixed: [], selected: ["aaaa"], pullRequest: null },
    { verified: { scanner: "todo" }, fixed: [{ id: "aaaa" }] },
  ]);
});

test("a fix is found by its id, its run's id or its repository, and its patch is returned byte for byte", async () => {
  const { holdfast, addRun } = await setUp();
  const first = await addRun({ api: "verified", web: "verified" });
  const second = await addRun({ api: "failed", web: "published" });
  const idOf = async (id: string, repo?: string) => (await holdfast.getFix(id, { repo })).id;

  expect(await idOf(`${second}-0`)).toBe(`${second}-0`);
  expect(await idOf(second), "the run's only patch").toBe(`${second}-1`);
  expect(await idOf(first, "web")).toBe(`${first}-1`);
  for (const name of ["api", "lint/api", "lint/api@fix"]) expect(await idOf(name), name).toBe(`${first}-0`);
  expect(await holdfast.fixPatch("web")).toEqual(patchOf(`${second}-1`));
});

test("an id that names no fix, or several, is refused with what to type", async () => {
  const { holdfast, addRun } = await setUp();
  const run = await addRun({ api: "verified", web: "verified", docs: "failed" });
  const other = await addRun({ api: "verified" }, { scan: "audit" });
  const idle = await addRun({ api: "nothing-to-fix" });
  const scan = await addRun({ api: "scanned" }, { isFix: false });

  for (const [id, repo, message] of [
    [run, undefined, `Choose one by its id:\n  ${run}-0  lint/api\n  ${run}-1  lint/web`],
    ["api", undefined, `Choose one by its id:\n  ${other}-0  audit/api\n  ${run}-0  lint/api`],
    [run, "typo", "Its repositories: api, web, docs"],
    [`${run}-0`, "web", "is one of api, not of web"],
    [`${run}-2`, undefined, "lint/docs is failed, and has no patch"],
    [`${run}-3`, undefined, "There is no fix"],
    ["../../key", undefined, "There is no fix"],
    ["", undefined, "There is no fix"],
    [idle, undefined, "has no fix"],
    [scan, undefined, "is a scan, and has no fixes"],
  ] as const) {
    await expect(holdfast.getFix(id, { repo }).then(holdfast.fixPatch), id).rejects.toMatchObject({
      isRefusal: true,
      message: expect.stringContaining(message),
    });
  }
});

test("a fix run has no findings, and leaves no gap in them", async () => {
  const { holdfast, addRun } = await setUp();
  await addRun({ api: "empty" }, { isFix: false });
  const run = await addRun({ api: "failed", web: "over-budget" });

  expect((await holdfast.findingsReport()).gaps).toEqual([]);
  expect((await holdfast.trend())[0]?.runs).toHaveLength(1);
  await expect(holdfast.findings({ run })).rejects.toThrow("is a fix run");
  await expect(holdfast.findings({ repos: ["web"] })).rejects.toThrow("No run has had a repository named web");
});
