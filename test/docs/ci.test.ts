import { readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { condaPackage } from "../support/conda-package.ts";
import { BIN, PATH, sharedHome } from "../support/fleet.ts";
import { commitFiles, git, writeFiles } from "../support/repositories.ts";
import { blocksIn } from "./manual.ts";

const { fleet: newFleet } = sharedHome();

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
