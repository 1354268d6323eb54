import { randomUUID } from "node:crypto";
import { expect, test } from "vitest";
import { saveFix, saveLatestFix } from "../../../activities/fixes/index.ts";
import type { InventoryRun } from "../../../activities/gc/inventory.ts";
import { classifyRuns, findRunsWithUnpublishedPatch, MAX_RUNS } from "../../../activities/gc/retention.ts";
import { saveResult, unscannedResult } from "../../../activities/scans/repo-results.ts";
import { openHost } from "../../../activities/store/index.ts";
import { type FixPatch, makeRunId, type RepoOutcome, runOfSession } from "../../../workflows/contract/index.ts";
import { scratchFolder } from "../../support/engine-home.ts";

const CUTOFF = Date.parse("2026-01-15");
const NEW = { endedAt: "2026-01-16" };
const SCHEDULED = { workflowId: "run/acme/lint/scheduled-2026-01-01T02:00:00Z" };
const AFTER_SCAN = { fix: { afterScan: true } } as const;

function standings(runs: Partial<InventoryRun>[]): string[] {
  const old = { runId: "", fleet: "acme", scan: "lint", workflowId: "", config: "", error: null, live: false };
  const dates = { state: "finished", startedAt: "2026-01-01", endedAt: "2026-01-01" } as const;
  const surveyed = runs.map((run) => ({ ...old, ...dates, ...run }));
  return [...classifyRuns(surveyed, CUTOFF).values()];
}

test.each<[string, Partial<InventoryRun>[], string[]]>([
  ["age counts from the end", [NEW, NEW, {}], ["recent", "recent", "expired"]],
  ["each scan keeps its last", [{}, {}, { scan: "audit" }], ["last", "expired", "last"]],
  ["so does its schedule", [NEW, SCHEDULED, SCHEDULED], ["recent", "last", "expired"]],
  ["a gate is nobody's last", [{ gate: { base: "main" } }, {}], ["expired", "last"]],
  ["a fix run does not displace a scan's last", [{ fix: {} }, {}, { fix: {} }], ["last", "last", "expired"]],
  ["nor one after a scan a person's", [AFTER_SCAN, AFTER_SCAN, { fix: {} }], ["last", "expired", "last"]],
  ["what lives stays", [NEW, { live: true }], ["recent", "recent"]],
  ["one that broke off ages from its start", [NEW, { state: "running", endedAt: null }], ["recent", "expired"]],
])("%s", (_, runs, expected) => {
  expect(standings(runs)).toEqual(expected);
});

test("a scan that runs very often keeps at most MAX_RUNS runs", () => {
  expect(standings(Array(MAX_RUNS + 1).fill(NEW)).slice(-2)).toEqual(["recent", "expired"]);
});

test.each<[RepoOutcome, { isVerified?: boolean; isLatest?: boolean }, boolean]>([
  ["verified", {}, true],
  ["deferred", {}, true],
  ["failed", {}, true],
  ["published", {}, false],
  ["discarded", {}, false],
  ["rejected", { isVerified: false }, false],
  ["verified", { isLatest: false }, false],
])(
  "a run with a patch that is %s, %o, is kept: %s",
  async (outcome, { isVerified = true, isLatest = true }, isKept) => {
    const { store } = await openHost({ home: scratchFolder() }, {});
    const run = { runId: "r-1", fleet: "acme", scan: "lint", fix: {} } as InventoryRun;
    const position = { runId: run.runId, index: 3 };
    const patch = { verified: isVerified ? { scanner: "ruff", command: null } : undefined } as FixPatch;
    await saveFix(store, position, { id: "r-1-3", base: "", basis: "", selected: [], patch });
    await saveResult(store, position, unscannedResult(outcome));
    await saveLatestFix(store, { ...run, key: "api" }, isLatest ? position : { runId: "r-2", index: 3 });
    expect(await findRunsWithUnpublishedPatch(store, [run])).toEqual(isKept ? [run] : []);
  },
);

test("the id of a scan's session names its run, and a seat's names none", () => {
  const runId = makeRunId(Date.now(), randomUUID());
  const ids = [runId, `${runId}-12`, `${runId}-0-base`, `${runId}-0-verify2`, randomUUID()];
  expect(ids.map(runOfSession)).toEqual([runId, runId, runId, runId, undefined]);
});
