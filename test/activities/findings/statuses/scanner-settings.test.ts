import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { openSourceFiles } from "../../../../activities/findings/matching/source-tree.ts";
import { compareSettings, readSettingsFiles } from "../../../../activities/findings/statuses/scanner-settings.ts";
import { listFiles } from "../../../../activities/findings/survey.ts";
import type { ScanConfig } from "../../../../workflows/contract/index.ts";
import { scratchFolder } from "../../../support/engine-home.ts";
import { scanConfig, writeFiles } from "../../../support/repositories.ts";

type Files = Record<string, string>;
const RUFF: Partial<ScanConfig> = { program: { kind: "scanner", name: "ruff" } };
const run = (command: string): Partial<ScanConfig> => ({ program: { kind: "command", argv: ["sh", "-c", command] } });
const PROJECT = '[project]\nversion = "1"\n\n[tool.ruff]\nline-length = 80\n';

async function changedFor(overrides: Partial<ScanConfig>, before: Files, edits: Files): Promise<string[]> {
  const folder = writeFiles(scratchFolder(), before);
  if (before["shared.toml"]) symlinkSync("shared.toml", join(folder, ".ruff.toml"));
  const read = async () => ({ files: readSettingsFiles(folder, await listFiles(folder), scanConfig(overrides)) });
  const earlier = await read();
  writeFiles(folder, edits);
  return compareSettings(earlier, await read(), openSourceFiles(folder).read)("src/a.py").changed;
}

// biome-ignore format: a table
test.each<[string, Partial<ScanConfig>, Files, Files, string[]]>([
  ["a new file", RUFF, {}, { "ruff.toml": "a" }, ["ruff.toml"]],
  ["one in its folder", RUFF, {}, { "src/.ruff.toml": "a", "src/.gitignore": "a.*" }, ["src/.gitignore", "src/.ruff.toml"]],
  ["one in another folder", RUFF, {}, { "docs/ruff.toml": "a" }, []],
  ["an ignore file that does not name it", RUFF, {}, { ".gitignore": "*.log" }, []],
  ["another tool's section", RUFF, { "pyproject.toml": PROJECT }, { "pyproject.toml": `${PROJECT}[tool.mypy]\nstrict = true\n` }, []],
  ["another scanner's", RUFF, {}, { "biome.json": "{}" }, []],
  ["only the line ends", RUFF, { "ruff.toml": "a\nb\n" }, { "ruff.toml": "a\r\nb\r\n" }, []],
  ["a project's version", RUFF, { "pyproject.toml": PROJECT }, { "pyproject.toml": PROJECT.replace("1", "2") }, []],
  ["the scanner's section", RUFF, { "pyproject.toml": PROJECT }, { "pyproject.toml": PROJECT.replace("80", "99") }, ["pyproject.toml"]],
  ["an indented section", RUFF, { "pyproject.toml": "[project]\n" }, { "pyproject.toml": '[project]\n  [tool.ruff.lint]\n  ignore = ["F"]\n' }, ["pyproject.toml"]],
  ["a dotted key", RUFF, { "pyproject.toml": "[project]\n" }, { "pyproject.toml": 'tool.ruff.lint.ignore = ["F"]\n[project]\n' }, ["pyproject.toml"]],
  ["the oldest Python", RUFF, { "pyproject.toml": "[project]\n" }, { "pyproject.toml": '[project]\nrequires-python = ">=3.8"\n' }, ["pyproject.toml"]],
  ["one that is extended", RUFF, { "ruff.toml": 'extend = "conf/base.toml"', "conf/base.toml": "a" }, { "conf/base.toml": "b" }, ["conf/base.toml"]],
  ["the target of a link", RUFF, { "shared.toml": "a" }, { "shared.toml": "b" }, [".ruff.toml"]],
  ["one that the arguments name", { ...RUFF, args: ["--config", "./ci/lint.toml"] }, { "ci/lint.toml": "a" }, { "ci/lint.toml": "b" }, ["ci/lint.toml"]],
  ["one that a command names", run("tool -c ci/rules.yml ."), { "ci/rules.yml": "a" }, { "ci/rules.yml": "b" }, ["ci/rules.yml"]],
  ["a well-known one under any command", run("./scan"), {}, { ".semgrepignore": "src" }, [".semgrepignore"]],
  ["a command's input", run("cat report.json"), { "report.json": "a" }, { "report.json": "b" }, []],
])("the settings of a file after a change to %s", async (_, overrides, before, edits, expected) => {
  expect(await changedFor(overrides, before, edits)).toEqual(expected);
});

test("the scan's definition and the scanner's version are settings too, where both scans know them", () => {
  const now = { definition: "b", tools: [{ name: "ruff", version: "2" }] };
  const before = { definition: "a", tools: [{ name: "ruff", version: "1" }] };
  expect(compareSettings(before, now, () => "")("a.py").changed).toEqual([
    "the scan's definition",
    "the version of ruff",
  ]);
  expect(compareSettings({}, now, () => "")("a.py").changed).toEqual([]);
});
