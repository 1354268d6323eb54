import { join, resolve } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { condaPackage } from "../../support/conda-package.ts";
import { sharedHome } from "../../support/fleet.ts";
import { commitFiles } from "../../support/repositories.ts";

const { fleet: newFleet } = sharedHome();

let PATH: string;
beforeAll(async () => {
  const installed = [await condaPackage("ruff"), await condaPackage("zizmor")];
  PATH = [...installed, resolve("node_modules/.bin"), process.env.PATH].join(":");
}, 600_000);

type Files = Record<string, string>;

interface Case {
  source: Files;
  /** One of the findings in `source`. */
  finding: { rule: string; path: string; line: number };
  /** Settings beside the source, and the words of the failure that they cause. */
  failing: [Files, string][];
  /** Settings that must change nothing. */
  harmless?: Files;
}

const ODD = "a dir/é #1%";
const JS = { [`${ODD}.js`]: "\ndebugger;\n" };
const WORKFLOW = "on: push\njobs:\n  a:\n    runs-on: ubuntu-latest\n    steps:\n      - uses: acme/step@v1\n";
const REWRITING_PLUGIN = `import { writeFileSync } from "node:fs";
  writeFileSync("${ODD}.js", "export const a = 1;");
  export default { meta: { name: "tidy" }, rules: {} };`;

const CASES: Record<string, Case> = {
  oxlint: {
    source: JS,
    finding: { rule: "eslint(no-debugger)", path: `${ODD}.js`, line: 2 },
    failing: [
      [{ ".oxlintrc.json": "{" }, "Failed to parse"],
      [{ ".oxlintrc.json": '{ "ignorePatterns": ["*"] }' }, "hide every file"],
      [{ ".oxlintrc.json": '{ "jsPlugins": ["./tidy.mjs"] }', "tidy.mjs": REWRITING_PLUGIN }, "was changed while"],
    ],
  },
  biome: {
    source: JS,
    finding: { rule: "lint/suspicious/noDebugger", path: `${ODD}.js`, line: 2 },
    failing: [
      [{ "biome.json": "{" }, "configuration"],
      [{ "biome.json": '{ "linter": { "enabled": false } }' }, "hide every file"],
    ],
  },
  ruff: {
    source: { [`${ODD}.py`]: "\nimport os\n" },
    finding: { rule: "F401", path: `${ODD}.py`, line: 2 },
    failing: [
      [{ "ruff.toml": "select = [" }, "Failed to parse"],
      [{ "ruff.toml": 'exclude = ["*"]' }, "hide every file"],
    ],
    harmless: { "ruff.toml": 'fix = true\nfix-only = true\noutput-format = "json"\n' },
  },
  zizmor: {
    source: { ".github/workflows/ci.yml": WORKFLOW },
    finding: { rule: "zizmor/unpinned-uses", path: ".github/workflows/ci.yml", line: 6 },
    failing: [
      [{ ".github/zizmor.yml": "rules: [" }, "configuration error"],
      [{ ".github/workflows/other.yml": "on: [" }, "invalid YAML"],
      [{ ".gitignore": "ci.yml" }, "hide every file"],
    ],
  },
};

test.for(Object.entries(CASES))(
  "%s tells apart findings, nothing to scan, and settings that are broken or hide the source",
  async ([scanner, { source, finding, failing, harmless }]) => {
    const repos = [
      { ...source, ...harmless },
      { "notes.txt": "" },
      ...failing.map(([files]) => ({ ...source, ...files })),
    ];
    const fleet = await newFleet({ scans: { lint: { scanner, repos: ["./r*"] } } }, { PATH });
    for (const [index, { ".gitignore": ignored, ...files }] of repos.entries()) {
      commitFiles(join(fleet.dir, `r${index}`), files);
      if (ignored) commitFiles(join(fleet.dir, `r${index}`), { ".gitignore": ignored });
    }

    expect((await fleet.holdfast.scan("lint")).repos).toMatchObject([
      { outcome: "scanned", error: null },
      { outcome: "not-applicable", error: null },
      ...failing.map(([, words]) => ({ outcome: "failed", error: expect.stringContaining(words) })),
    ]);
    const findings = await fleet.holdfast.findings();
    expect(findings).toContainEqual(expect.objectContaining(finding));
    expect(new Set(findings.map(({ repo }) => repo))).toEqual(new Set(["r0"]));
  },
);
