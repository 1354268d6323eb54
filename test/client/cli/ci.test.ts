import { readFileSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { blocksIn } from "../../docs/manual.ts";
import { condaPackage } from "../../support/conda-package.ts";
import { BIN, PATH, testHome } from "../../support/fleet.ts";
import { commitFiles, git, writeFiles } from "../../support/repositories.ts";
import { shellScanFleet } from "../../support/scans.ts";

// A home has only one fleet for the scans that no file declares.
const { fleet: newFleet } = testHome();

const WORKFLOW = blocksIn("yaml").find(({ heading }) => heading === "A workflow for GitHub")?.text ?? "";

test("actionlint accepts the workflow file", async () => {
  const actionlint = join(await condaPackage("actionlint"), "actionlint");
  expect(await execa(actionlint, ["-"], { input: WORKFLOW, reject: false })).toMatchObject({ stdout: "", exitCode: 0 });
});

test("the workflow's commands export every finding of a pull request, and fail on the one that it adds", async () => {
  const { dir, env } = await newFleet({});
  const [origin, temp] = [join(dir, "origin"), writeFiles(join(dir, "temp"), {})];
  commitFiles(origin, { "old.js": "debugger;\n" });
  git(origin, "switch", "--quiet", "--create", "change");
  commitFiles(origin, { "added.js": "eval(input);\n" });
  git(origin, "switch", "--quiet", "main");
  git(origin, "merge", "--quiet", "--no-ff", "--message=Merge", "change");
  git(dir, "clone", "--quiet", "--depth=2", `file://${origin}`, "api");
  symlinkSync(BIN, join(temp, "holdfast"));

  const steps: { name?: string; run?: string }[] = parse(WORKFLOW).jobs.scan.steps;
  const run = (step: string) =>
    execa("bash", ["-e", "-c", steps.find(({ name }) => name === step)?.run ?? "false"], {
      cwd: join(dir, "api"),
      env: { ...env, PATH: `${temp}:${PATH}`, RUNNER_TEMP: temp },
      extendEnv: false,
      reject: false,
    });
  expect(await run("Scan")).toMatchObject({ exitCode: 0, stderr: expect.stringMatching(/api +scanned/) });
  expect(JSON.parse(readFileSync(join(temp, "holdfast.sarif"), "utf8")).runs).toMatchObject([
    {
      tool: { driver: { name: "oxlint" } },
      results: [{ ruleId: "eslint(no-eval)" }, { ruleId: "eslint(no-debugger)" }],
    },
  ]);
  const gate = await run("Gate");
  expect(gate).toMatchObject({ exitCode: 4, stdout: expect.stringContaining("added.js:1") });
  expect(gate.stdout).not.toContain("old.js");
});

test("with no fleet file, edits are scanned, and neither they nor their removal pass for unchanged", async () => {
  const { dir, cli } = await newFleet({});
  const web = join(dir, "web");
  const commit = commitFiles(web, { "a.js": "debugger;\n", ".gitignore": "built.js\n" });
  git(web, "remote", "add", "origin", "https://forge.example/acme/web.git");
  const scan = (...flags: string[]) => cli(["scan", "--scanner", "oxlint", "web", ...flags]);
  const url = `https://forge.example/acme/web/blob/${commit}/a.js#L1`;
  expect((await scan("--format", "json")).json()).toMatchObject([{ path: "a.js", commit, url }]);

  writeFiles(web, { "b.js": "eval(input);\n", "built.js": "debugger;\n" });
  const dirty = await scan("--format", "json", "--new-only", "--fail-on", "low");
  expect([dirty.exitCode, dirty.json()]).toMatchObject([4, [{ path: "b.js", commit: null, url: null }]]);

  writeFiles(web, { "a.js": "debugger; // oxlint-disable-line\n", ".oxlintrc.json": "{}" });
  const gate = await scan("--base", "HEAD", "--new-only", "--format", "csv");
  expect(gate.stdout.split("\n").slice(1)).toEqual([expect.stringContaining(",b.js,1,new,")]);
  expect(gate.stderr).toMatch(
    /1 finding was silenced.*a\.js:1.*oxlint-disable.*settings have changed: \.oxlintrc\.json/s,
  );

  git(web, "stash", "--include-untracked");
  const clean = { commit, outcome: "scanned", findings: { total: 1, new: 0, fixed: 1 } };
  expect((await scan("--json")).json().repos).toMatchObject([clean]);
  expect((await scan("--json")).json().repos).toMatchObject([{ outcome: "unchanged" }]);
});

test("a declared scan tells of uncommitted changes while there are any, and of a repository that has left", async () => {
  const scans = (...repos: string[]) => ({ scans: { lint: { scanner: "oxlint", repos } } });
  const { dir, cli, write } = await newFleet(scans("./api", "./web"));
  commitFiles(join(dir, "api"), { "a.js": "debugger;\n", "src/b.js": "eval(input);\n" });
  commitFiles(join(dir, "web"), { "a.js": "debugger;\n" });
  writeFiles(join(dir, "api"), { "c.js": "debugger;\n" });
  const told = "lint/api: It left out 1 uncommitted change (c.js).";
  expect((await cli(["scan", "lint"])).stdout).toContain(told);

  const findings = (line: string) => cli(["findings", ...line.split(" ")]);
  expect((await findings("--rule *eval* --path src --since 3d --severity low --json")).json()).toMatchObject([
    { path: "src/b.js" },
  ]);
  expect((await findings("--since 1ms --json")).json()).toEqual([]);
  expect(await findings("--since 2999-01-01")).toMatchObject({
    exitCode: 0,
    stdout: expect.stringContaining("No findings."),
    stderr: expect.stringContaining("future"),
  });
  expect((await findings("--group-by rule")).stdout).toMatch(/eslint\(no-debugger\) +low +2 +2 +2/);
  expect(await findings("--group-by rule --format sarif")).toMatchObject({ exitCode: 2, stdout: "" });

  write(scans("./api"));
  const { stdout } = await cli(["scan", "lint"]);
  expect(stdout).toMatch(/api +unchanged.*has left the list.*: web/s);
  expect(stdout).toContain(told);
  rmSync(join(dir, "api/c.js"));
  expect((await cli(["scan", "lint"])).stdout).not.toContain("uncommitted");
});

test("SARIF closes the alerts of a clean repository, and none of a failed or partial one", async () => {
  const script = "[ ! -e broken ] || exit 9; [ ! -e report ] || exec cat report";
  const { fleet } = await shellScanFleet(newFleet, { repos: ["./api", "./web"] }, script);
  const scan = async (api: Record<string, string>, web: Record<string, string>) => {
    writeFiles(join(fleet.dir, "api"), api);
    writeFiles(join(fleet.dir, "web"), web);
    const { exitCode, json } = await fleet.cli(["scan", "lint", "--format", "sarif"]);
    return [exitCode, json().runs];
  };
  const api = { tool: { driver: { name: "todo" } }, automationDetails: { id: "lint/api/todo/" } };
  expect(await scan({ todo: "one\n" }, { todo: "two\n" })).toMatchObject([0, [{ ...api, results: [{}] }, {}]]);
  expect(await scan({ todo: "" }, { broken: "" })).toMatchObject([1, [{ ...api, results: [] }]]);
  const stored = await fleet.cli(["findings", "--format", "sarif"]);
  expect(stored.json().runs).toMatchObject([{ ...api, results: [] }, { results: [{}] }]);

  rmSync(join(fleet.dir, "web/broken"));
  const cutShort = { tool: api.tool, invocations: [{ executionSuccessful: false }] };
  const results = [{ ruleId: "todo", message: { text: "three" } }];
  const report = JSON.stringify({ version: "2.1.0", runs: [{ ...cutShort, results }] });
  expect(await scan({ report }, {})).toMatchObject([1, [{ ...cutShort, results }, { results: [{}] }]]);
});
