import { randomBytes } from "node:crypto";
import { expect, test, vi } from "vitest";
import {
  type AnchoredFinding,
  addAnchors,
  checkIgnoreRules,
  countUnsuppressed,
  createRuleTextReader,
  createSourceTree,
  decideStatuses,
  listRepoScopes,
  listUnlistedKeys,
  loadFindings,
  loadSuppressions,
  loadUnlistedRepos,
  markUnchanged,
  openSourceFiles,
  saveFindings,
  saveRuleTexts,
  saveSuppression,
  updateUnlistedRepos,
} from "../../../activities/findings/index.ts";
import { createSealer, locateHome } from "../../../activities/home/index.ts";
import { savePulls } from "../../../activities/publishing/records.ts";
import { checkUnchanged, computeScanBasis } from "../../../activities/scans/rescan.ts";
import { folderStore } from "../../../activities/store/index.ts";
import { type FindingFilters, findingsOfRun } from "../../../client/scans/findings.ts";
import type { Run } from "../../../client/scans/runs.ts";
import { loadReportedRepo } from "../../../client/scans/stored-findings.ts";
import { type SuppressOptions, setSuppressions } from "../../../client/scans/suppress.ts";
import type { IgnoreRule, ScanConfig } from "../../../workflows/contract/index.ts";
import { scratchFolder } from "../../support/engine-home.ts";
import { scanConfig } from "../../support/repositories.ts";
import { openFindingSource, storedFindings } from "../../support/stored-findings.ts";

const LINT = { fleet: "acme", scan: "lint" };
const API = { ...LINT, key: "api" };
const day = (number: number): Date => new Date(number * 24 * 3_600_000);
const seen = (rule: string): AnchoredFinding => ({
  rule,
  level: "error",
  severity: "medium",
  message: "m",
  path: "src/a",
  line: null,
  column: null,
});

function setUp(ignore?: readonly IgnoreRule[]) {
  const home = locateHome(scratchFolder());
  const store = folderStore(home.store);
  const host = { home, store, sealer: createSealer(randomBytes(32)) };
  const tree = createSourceTree(openSourceFiles(scratchFolder()));
  const suppressAll = async (ids: string[], how: SuppressOptions = { reason: "meant" }) =>
    setSuppressions(host, await openFindingSource(host, ignore), ids, how);
  let sessions = 0;
  return {
    host,
    store,
    /**
     * Stores a scan that saw these ids, and returns its counts. Each finding has its id as its rule. `meanwhile` runs
     * between the scan's read and its write.
     */
    async scan(ids: string[], { key = "api", repo = "api", now = day(0), meanwhile = async () => {} } = {}) {
      const scope = { ...LINT, key };
      const known = {
        findings: (await loadFindings(store, scope))?.findings ?? [],
        commit: null,
        suppressedIds: new Set<string>(),
      };
      const reported = ids.map(seen);
      await addAnchors(reported, tree);
      const { findings, counts } = decideStatuses(known, {
        scope: key,
        now,
        seen: reported,
        tree,
        covers: () => true,
        changedSettings: () => [],
      });
      await meanwhile();
      const last = { repo, sessionId: `s${++sessions}`, commit: null, basis: null, tools: [], counts };
      const kept = { ...last, findings: findings.map((one) => ({ ...one, id: one.rule })) };
      await saveFindings(store, scope, kept);
      return countUnsuppressed(store, scope, kept, ignore);
    },
    kept: async () => (await loadFindings(store, API)) ?? expect.unreachable(),
    shown: async (filters: FindingFilters = {}) =>
      (await storedFindings(host, filters, ignore)).map(({ id, status }) => `${id} ${status}`),
    suppressAll,
    suppress: async (id: string, how?: SuppressOptions) => (await suppressAll([id], how))[0],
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
  ["bbbb", "why", /"soon" is no date/, "soon"],
  ["bbbb", "why", /2020-01-01 has passed/, "2020-01-01"],
  ["bbbb cccc dddd", "why", /has no finding cccc, dddd/],
  ["aaaa1 bbbb ffff", "why", /is fixed/],
])("suppressing %s for the reason %j is refused", async (ids, reason, message, until = undefined) => {
  const { scan, shown, suppressAll } = setUp();
  await scan(["ffff1"]);
  await scan(["aaaa1", "aaaa2", "bbbb1"]);
  await expect(suppressAll(ids.split(" "), { reason, until })).rejects.toMatchObject({
    isRefusal: true,
    message: expect.stringMatching(message),
  });
  expect(await shown()).toHaveLength(3);
});

test("several are suppressed at once, each with who did it and with the finding as it was stored", async () => {
  const { store, scan, kept, shown, suppressAll } = setUp();
  await scan(["aaaa1", "bbbb1", "cccc1"]);
  const suppressed = { status: "suppressed", suppressedIn: "store", by: "ada", until: "2999-01-31T23:59:59.999Z" };
  expect(
    await suppressAll(["bbbb", "aaaa", "bbbb1"], { reason: "meant", by: "ada", until: "2999-01-31" }),
  ).toMatchObject([
    { id: "bbbb1", ...suppressed },
    { id: "aaaa1", ...suppressed },
  ]);
  expect((await loadSuppressions(store, API)).get("aaaa1")?.finding).toEqual((await kept()).findings[0]);
  await suppressAll(["aaaa", "bbbb"], { undo: true });
  expect(await shown()).toHaveLength(3);
});

test("if one of several suppressions cannot be written, the others are rolled back", async () => {
  const { store, scan, shown, suppressAll } = setUp();
  await scan(["aaaa1", "bbbb1"]);
  vi.spyOn(store, "put").mockRejectedValueOnce(new Error("ENOSPC"));
  await expect(suppressAll(["aaaa", "bbbb"])).rejects.toThrow("ENOSPC");
  expect(await shown()).toHaveLength(2);
});

test("a finding counts again once its suppression has lapsed", async () => {
  const { store, scan, shown } = setUp([{ rule: "bbbb1", reason: "for now", until: day(1).toISOString() }]);
  await saveSuppression(store, API, "aaaa1", {
    reason: "for now",
    since: day(0).toISOString(),
    until: day(1).toISOString(),
  });
  expect(await scan(["aaaa1", "bbbb1"])).toEqual({ total: 2, new: 2, fixed: 0 });
  expect(await shown()).toEqual(["aaaa1 new", "bbbb1 new"]);
  expect([await shown({ since: day(1) }), await shown({ since: day(2) })]).toEqual([["aaaa1 new", "bbbb1 new"], []]);
});

test("a suppression may last for a duration", async () => {
  const { scan, suppress } = setUp();
  await scan(["aaaa1"]);
  const { since = "", until = "" } = (await suppress("aaaa", { reason: "meant", until: "30d" })) ?? {};
  expect(Date.parse(until) - Date.parse(since)).toBe(day(30).getTime());
});

test("a damaged suppression still lapses, and one that was made permanent does not", async () => {
  const { store, scan, shown } = setUp();
  await scan(["aaaa1", "bbbb1", "cccc1"]);
  const [since, until] = [day(0).toISOString(), day(1).toISOString()];
  await saveSuppression(store, API, "aaaa1", { reason: "meant", since, until });
  await saveSuppression(store, API, "bbbb1", { reason: "meant", since, until: "2999-01-01T00:00:00.000Z" });
  await saveSuppression(store, API, "cccc1", { reason: "meant", since, until });
  await saveSuppression(store, API, "cccc1", { reason: "meant", since });
  for (const id of ["aaaa1", "bbbb1", "cccc1"]) await store.put(`suppressions/acme/lint/api/${id}`, "{");
  expect(await shown()).toEqual(["aaaa1 new"]);
  await store.put("suppressions/acme/lint/api/bbbb1.until", "{");
  expect(await shown()).toEqual(["aaaa1 new", "bbbb1 new"]);
});

test("a scan that has a rule's text repairs the damaged record of that text", async () => {
  const { store } = setUp();
  const text = { title: "Shell", help: null, helpUri: null, cwe: [] };
  const [name = ""] = (await saveRuleTexts(store, LINT, new Set([text]))).values();
  await store.put(`rules/acme/lint/${name}`, "{");
  await saveRuleTexts(store, LINT, new Set([text]));
  expect(await createRuleTextReader(store)(LINT, name)).toEqual(text);
});

test("an ignore entry still matches a repository whose name has been lengthened", async () => {
  const { scan } = setUp([{ repo: "api", reason: "meant" }]);
  expect((await scan(["aaaa1"], { repo: "acme/api" })).total).toBe(0);
  expect((await scan(["aaaa1"], { repo: "acme/my-api" })).total).toBe(1);
});

test("a repo in ignore gets a warning if it matches no repository, or if a plain name matches several", () => {
  const entries = [{ repo: ["web,gone", "*/old", "o/old"] }, { repo: "old" }, { rule: "r" }];
  expect(
    checkIgnoreRules(
      entries.map((entry) => ({ ...entry, reason: "meant" })),
      ["web", "o/old", "o2/old"],
    ),
  ).toEqual([
    expect.stringContaining('"gone" (meant) fits no listed repository'),
    expect.stringContaining('"old" (meant) fits each of o/old, o2/old'),
  ]);
});

test.each<[Omit<IgnoreRule, "reason">, number]>([
  [{ rule: "aaaa*" }, 1],
  [{ path: "src" }, 0],
  [{ repo: "a*" }, 0],
  [{ rule: "aaaa1", path: "**/a", repo: "api" }, 1],
  [{ rule: "aaaa1, bbbb1" }, 0],
  [{ rule: ["aaaa1", "cccc1"], path: ["test", "src"], repo: ["web", "api"] }, 1],
  [{ rule: "aaaa1", path: "test" }, 2],
  [{ rule: "aaaa1", repo: "web" }, 2],
])("under the ignore entry %j, %i of two findings count", async (entry, total) => {
  const { scan, shown } = setUp([{ ...entry, reason: "meant" }]);
  expect(await scan(["aaaa1", "bbbb1"])).toEqual({ total, new: total, fixed: 0 });
  expect(await shown()).toHaveLength(total);
});

test("undoing what the fleet file or the repository suppresses says what to edit", async () => {
  const { store, scan, kept, suppress } = setUp([{ rule: "aaaa1", reason: "Tests may" }]);
  await scan(["aaaa1", "bbbb1"]);
  const { findings, ...last } = await kept();
  const silenced = { status: "suppressed", reason: "An ignore comment: # noqa" } as const;
  await saveFindings(store, API, {
    ...last,
    findings: findings.map((one) => (one.id === "bbbb1" ? { ...one, ...silenced } : one)),
  });
  await expect(suppress("aaaa", { undo: true })).rejects.toThrow('scans.lint.ignore whose reason is "Tests may"');
  await expect(suppress("bbbb", { undo: true })).rejects.toThrow(/Edit the comment.* in api.*# noqa/);
});

test("a late mark that a repository is unchanged does not affect a newer scan", async () => {
  const { store, scan, kept, shown } = setUp();
  await scan(["aaaa1"]);
  const first = await kept();
  await scan(["aaaa1", "bbbb1"]);
  await markUnchanged(store, API, first, {});
  expect(await shown()).toEqual(["aaaa1 open", "bbbb1 new"]);
  await markUnchanged(store, API, await kept(), {});
  await markUnchanged(store, API, first, {});
  expect(await shown()).toEqual(["aaaa1 open", "bbbb1 open"]);
});

const ZIZMOR = { program: { kind: "scanner", name: "zizmor" } } as const;

test.each<[string, boolean, Partial<ScanConfig>, Partial<ScanConfig>, boolean]>([
  ["a new ignore", false, {}, { ignore: [{ rule: "r", reason: "meant" }] }, false],
  ["new files", true, {}, { files: ["**/*.js"] }, false],
  ["findings of 0.1.0", false, {}, {}, true],
  ["zizmor's findings of 0.1.0", true, ZIZMOR, {}, true],
  ["zizmor's findings", false, ZIZMOR, {}, false],
])("%s: a repository is scanned again: %s", async (_, isDue, before, edit, isOld) => {
  const { store, scan, kept } = setUp();
  await scan(["aaaa1"]);
  const repo = { name: "api", key: "api", url: "/api" };
  const basis = await computeScanBasis(scanConfig(before), repo, "c0ffee");
  await saveFindings(store, API, { ...(await kept()), commit: "c0ffee", basis, tools: isOld ? undefined : [] });
  const unchanged = await checkUnchanged(store, scanConfig({ ...before, ...edit }), repo, async () => "c0ffee");
  expect(unchanged === undefined).toBe(isDue);
});

test("one run reports that a repository has left, and the next repeats it only if the first was cancelled", async () => {
  const { store, scan } = setUp();
  await scan(["aaaa1"]);
  const teller = async (runId: string, cancelled?: string) => {
    await updateUnlistedRepos(store, LINT, [], {
      whole: true,
      runId,
      wasSilent: async (earlier) => earlier === cancelled,
    });
    return (await loadUnlistedRepos(store, LINT)).map(({ name, runId }) => `${name} ${runId}`);
  };
  expect([await teller("a"), await teller("a"), await teller("b"), await teller("c", "a")].flat()).toEqual([
    "api a",
    "api a",
    "api a",
    "api c",
  ]);
});

test("a path that an ad hoc scan omits is set aside, but is not reported as having left the list", async () => {
  const { store, scan, kept } = setUp();
  await scan(["aaaa1"]);
  const adHoc = { ...LINT, fleet: "ad-hoc" };
  await saveFindings(store, { ...adHoc, key: "api" }, await kept());
  await updateUnlistedRepos(store, adHoc, [{ key: "web" }], { whole: true });
  expect([await listUnlistedKeys(store, adHoc), await loadUnlistedRepos(store, adHoc)]).toEqual([["api"], []]);
});

test("a finding with no message is shown with its rule's title", async () => {
  const { host, store, scan, kept } = setUp();
  await scan(["aaaa1"]);
  const about = { title: "No debugger", help: null, helpUri: null, cwe: [] };
  const ruleText = (await saveRuleTexts(store, API, new Set([about]))).get(about);
  const last = await kept();
  await saveFindings(store, API, {
    ...last,
    findings: last.findings.map((one) => ({ ...one, message: "", ruleText })),
  });
  expect((await loadReportedRepo(await openFindingSource(host), API, { wanted: () => true }))?.findings).toMatchObject([
    { message: "No debugger" },
  ]);
});

test("a repository whose mark is damaged is still named as having left", async () => {
  const { store, scan } = setUp();
  await scan(["aaaa1"]);
  await updateUnlistedRepos(store, LINT, [], { whole: true, runId: "a" });
  await store.put("unlisted/acme/lint/api", "{");
  expect(await loadUnlistedRepos(store, LINT)).toEqual([{ key: "api", name: "api" }]);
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
    updateUnlistedRepos(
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
  expect(await listRepoScopes(store, "acme")).toHaveLength(3);
  await list(["api", "moved"], true, day(31));
  expect(await listRepoScopes(store, "acme")).toHaveLength(2);
});

test("a finding that was new in a run stays new for that run after an overlapping run", async () => {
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

test("a finding has its pull request, and no record is read for a repository that has none", async () => {
  const { host, store, scan } = setUp();
  await scan(["aaaa", "bbbb"]);
  await scan(["cccc"], { key: "web", repo: "web" });
  const url = "https://forge.example/acme/api/pulls/7";
  const proposal = { commit: "c", base: "b", selected: ["aaaa"], fixed: ["aaaa"] };
  const pull = { number: 7, url, state: "open" as const, base: "main", branch: "fix", proposal };
  await savePulls(store, API, { url: "https://forge.example/acme/api", branch: "fix", pushed: ["c"], pulls: [pull] });

  const get = vi.spyOn(store, "get");
  const listed = await storedFindings(host);
  expect(listed.map(({ id, pullRequest }) => [id, pullRequest])).toEqual([
    ["aaaa", url],
    ["bbbb", null],
    ["cccc", null],
  ]);
  expect(get.mock.calls.flat().filter((key) => key.startsWith("pulls/"))).toEqual(["pulls/acme/lint/api"]);
});
