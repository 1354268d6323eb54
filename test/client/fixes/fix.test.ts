import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import type { Fix, FixRun } from "../../../client/index.ts";
import { sharedHome } from "../../support/fleet.ts";
import { commitFiles, git } from "../../support/repositories.ts";
import { PRINT_REPORT } from "../../support/shell-scanner.ts";

const { fleet: newFleet } = sharedHome();

/** Scans two repositories. The fixer mends the finding `easy`, which only `api` has. */
async function scannedFleet() {
  const scan = { run: PRINT_REPORT, repos: ["./api", "./web"] };
  const fix = { run: "sed -i /easy/d todo", verify: "test -f todo", publish: "never" };
  const fleet = await newFleet({ scans: { lint: { ...scan, fix }, plain: { ...scan, repos: ["./web"] } } });
  commitFiles(join(fleet.dir, "api"), { todo: "kept\neasy\n" });
  commitFiles(join(fleet.dir, "web"), { todo: "hard\n" });
  await Promise.all([fleet.holdfast.scan("lint"), fleet.holdfast.scan("plain")]);
  const findings = await fleet.holdfast.findings();
  const idOf = (message: string, scanName = "lint"): string =>
    findings.find((each) => each.message === message && each.scan === scanName)?.id ?? "";
  return { ...fleet, idOf };
}

test.concurrent("a dry run and a refused request start nothing", async () => {
  const { holdfast, cli, idOf } = await scannedFleet();
  await holdfast.suppress(idOf("kept"), { reason: "meant" });

  for (const [scan, options, message] of [
    ["plain", {}, "plain has no fix, so nothing was started. These scans have one: lint."],
    ["lint", { repos: ["typo"] }, "Its repositories include: api, web"],
    ["lint", { repos: ["typo"], dryRun: true }, "Its repositories include: api, web"],
    ["lint", { findings: [] }, "No finding was named"],
    ["lint", { findings: [""] }, "is too short"],
    ["lint", { findings: ["zzzz"] }, "has no finding zzzz"],
    ["lint", { findings: [idOf("kept")] }, `holdfast suppress ${idOf("kept")} --undo`],
    ["lint", { findings: [idOf("hard", "plain")] }, "is one of plain, not of lint"],
    ["lint", { findings: [idOf("easy")], repos: ["web"] }, "add: --repo api"],
  ] as const) {
    const refusal = { isRefusal: true, message: expect.stringContaining(message) };
    await expect(holdfast.fix(scan, options), message).rejects.toMatchObject(refusal);
  }

  const prefixes = `${idOf("easy").slice(0, 8)},${idOf("easy")}`;
  expect((await cli(["fix", "lint", "--dry-run", "--finding", prefixes, "--json"])).json()).toMatchObject({
    runId: null,
    repos: [
      { name: "api", outcome: "pending", pullRequest: null, selected: [idOf("easy")] },
      { name: "web", outcome: "nothing-to-fix", pullRequest: null },
    ],
  });
  expect((await holdfast.runs()).filter(({ fix }) => fix)).toEqual([]);
});

test.concurrent("fix keeps a verified patch, which fixes prints for git apply", async () => {
  const { holdfast, cli, dir, idOf } = await scannedFleet();
  const before = await holdfast.findingsReport();

  const fixed = await cli(["fix", "lint", "--json"]);
  const { runId, repos }: FixRun = fixed.json();
  expect([fixed.exitCode, repos]).toMatchObject([
    1,
    [
      { name: "api", outcome: "verified", pullRequest: null, attempts: 1, fixed: [{ id: idOf("easy") }] },
      { name: "web", outcome: "rejected", pullRequest: null, attempts: 1, verified: null },
    ],
  ]);
  expect<Fix[]>((await cli(["fixes", "--json"])).json()).toEqual(repos);
  expect((await cli(["runs", String(runId)])).stdout).toMatch(/^api +verified +1\/2 /m);
  expect(await holdfast.findingsReport(), "no finding has changed").toEqual(before);

  const { stdout, stderr } = await cli(["fixes", "lint/api", "--patch"]);
  writeFileSync(join(dir, "fix.patch"), `${stdout}\n`);
  git(join(dir, "api"), "apply", "../fix.patch");
  expect([readFileSync(join(dir, "api/todo"), "utf8"), stderr]).toEqual(["kept\n", ""]);
});

test("up needs a fixer's secrets only if the schedule starts that fixer", async () => {
  const keys = (after_scan: boolean) => ({
    secrets: { KEY: { env: "UNSET_KEY" } },
    scans: {
      lint: { run: "true", repos: ["."], schedule: "0 2 * * *", fix: { run: "true", secrets: ["KEY"], after_scan } },
    },
  });
  const { holdfast, write } = await newFleet(keys(false));
  await expect(holdfast.previewUp()).resolves.toMatchObject([{ kind: "schedule", action: "create" }]);
  await expect(holdfast.fix("lint")).rejects.toMatchObject({ code: "missing-secret" });
  write(keys(true));
  await expect(holdfast.up()).rejects.toMatchObject({ code: "missing-secret" });
});
