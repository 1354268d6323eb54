import { randomBytes } from "node:crypto";
import { expect, test } from "vitest";
import type { Identified } from "../../../activities/findings/finding.ts";
import { listScopes, loadFindings, saveFindings } from "../../../activities/findings/repo-findings.ts";
import { applyScan } from "../../../activities/findings/statuses.ts";
import { unsuppressedCounts } from "../../../activities/findings/suppressions.ts";
import { noteListed } from "../../../activities/findings/unlisted.ts";
import { locateHome } from "../../../activities/host/home.ts";
import { createSealer } from "../../../activities/host/sealer.ts";
import { folderStore } from "../../../activities/store/folder-store.ts";
import type { FindingFilters } from "../../../client/scans/findings.ts";
import { findingsOfRun } from "../../../client/scans/run-findings.ts";
import type { Run } from "../../../client/scans/runs.ts";
import { type SuppressOptions, setSuppressions } from "../../../client/scans/suppress.ts";
import { scratchFolder } from "../../support/engine-home.ts";
import { sourceOf, storedFindings } from "../../support/stored-findings.ts";

const LINT = { fleet: "acme", scan: "lint" };
const day = (number: number): Date => new Date(number * 24 * 3_600_000);
const seen = (id: string): Identified => ({
  id,
  rule: "r",
  level: "error",
  message: "m",
  path: "a",
  line: 1,
  column: 1,
});

function setUp() {
  const home = locateHome(scratchFolder());
  const store = folderStore(home.store);
  const host = { home, store, sealer: createSealer(randomBytes(32)) };
  return {
    host,
    store,
    /** Keeps a scan that saw these ids, and gives its counts. `meanwhile` runs between its reading and its writing. */
    async scan(ids: string[], { key = "api", repo = "api", now = day(0), meanwhile = async () => {} } = {}) {
      const scope = { ...LINT, key };
      const after = applyScan((await loadFindings(store, scope))?.findings ?? [], ids.map(seen), {
        complete: true,
        now,
      });
      await meanwhile();
      const kept = { repo, sessionId: "s", commit: null, basis: null, ...after };
      await saveFindings(store, scope, kept);
      return unsuppressedCounts(store, scope, kept);
    },
    shown: async (filters: FindingFilters = {}) =>
      (await storedFindings(host, filters)).map(({ id, status }) => `${id} ${status}`),
    suppress: async (id: string, how: SuppressOptions = { reason: "meant" }) =>
      (await setSuppressions(host, await sourceOf(host), [id], how))[0],
  };
}

test("a suppression made while a scan is writing holds, also after the finding has gone and come back", async () => {
  const { scan, shown, suppress } = setUp();
  await scan(["aaaa1"]);
  const meanwhile = async () => void (await suppress("AAAA"));
  expect(await scan(["aaaa1", "bbbb1"], { meanwhile })).toEqual({ total: 1, new: 1, fixed: 0 });
  expect(await shown()).toEqual(["bbbb1 new"]);
  await scan([]);
  expect(await shown({ statuses: ["suppressed", "fixed"] })).toEqual(["aaaa1 fixed", "bbbb1 fixed"]);
  await scan(["aaaa1", "bbbb1"]);
  expect(await shown({ statuses: ["suppressed", "new"] })).toEqual(["aaaa1 suppressed", "bbbb1 new"]);
  expect(await suppress("aaaa1", { reason: "later" })).toMatchObject({ status: "suppressed", reason: "later" });
  expect(await suppress("aaaa1", { undo: true })).toMatchObject({ status: "new" });
  expect(await shown()).toEqual(["aaaa1 new", "bbbb1 new"]);
});

test.each([
  ["aaaa", "why", /2 findings.*aaaa1 +lint\/api.*aaaa2/s],
  ["bb", "why", /too short/],
  ["cccc", "why", /has no finding cccc/],
  ["ffff", "why", /is fixed/],
  ["bbbb", " ", /--reason/],
])("suppressing %s for the reason %j is refused", async (id, reason, message) => {
  const { scan, shown, suppress } = setUp();
  await scan(["ffff1"]);
  await scan(["aaaa1", "aaaa2", "bbbb1"]);
  await expect(suppress(id, { reason })).rejects.toMatchObject({
    isRefusal: true,
    message: expect.stringMatching(message),
  });
  expect(await shown()).toHaveLength(3);
});

test("fixed findings are forgotten after 30 days, and sooner where thousands come and go", async () => {
  const { scan, shown } = setUp();
  const fixed = () => shown({ statuses: ["fixed"] });
  await scan(["aaaa1"]);
  await scan([], { now: day(1) });
  await scan([], { now: day(30) });
  expect(await fixed()).toEqual(["aaaa1 fixed"]);
  await scan([], { now: day(31) });
  expect(await fixed()).toEqual([]);

  for (const night of [32, 33, 34, 35]) {
    await scan(
      Array.from({ length: 3000 }, (_, n) => `${night}-${n}`),
      { now: day(night) },
    );
  }
  const nights = (await fixed()).map((text) => text.slice(0, 2));
  expect(["32", "33", "34"].map((night) => nights.filter((one) => one === night).length)).toEqual([0, 1000, 3000]);
});

test("a repository that leaves the list is set aside, comes back as it was, and is forgotten after 30 days", async () => {
  const { store, scan, shown } = setUp();
  const list = (keys: string[], whole: boolean, now = day(0)) =>
    noteListed(
      store,
      LINT,
      keys.map((key) => ({ key })),
      { whole, now },
    );
  await scan(["aaaa1"]);
  await scan(["bbbb1"], { key: "web", repo: "web" });

  await list(["api"], false);
  expect(await shown()).toEqual(["aaaa1 new", "bbbb1 new"]);
  await list(["api"], true);
  expect([await shown(), await shown({ repos: ["web"] })]).toEqual([["aaaa1 new"], ["bbbb1 new"]]);
  await list(["web"], false);
  expect(await shown()).toEqual(["aaaa1 new", "bbbb1 new"]);

  await list(["api", "moved"], true, day(1));
  await scan(["cccc1"], { key: "moved", repo: "web" });
  expect(await shown({ repos: ["web"] })).toEqual(["cccc1 new"]);
  await list(["api", "moved"], true, day(30));
  expect(await listScopes(store, "acme")).toHaveLength(3);
  await list(["api", "moved"], true, day(31));
  expect(await listScopes(store, "acme")).toHaveLength(2);
});

test("what was new to a run still is, after a run that overlapped it", async () => {
  const { host, scan } = setUp();
  await scan(["aaaa1"]);
  const findings = await scan(["aaaa1", "bbbb1"], { now: day(2) });
  await scan(["aaaa1", "bbbb1"], { now: day(3) });
  const run = {
    ...LINT,
    runId: "a-000000",
    startedAt: day(1).toISOString(),
    repos: [{ name: "api", outcome: "scanned", findings }],
  };
  expect(await findingsOfRun({ host }, run as Run)).toMatchObject([{ status: "open" }, { status: "new" }]);
});
