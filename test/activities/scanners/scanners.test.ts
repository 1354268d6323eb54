import { spawnSync } from "node:child_process";
import { readdirSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { condaPackage } from "../../support/conda-package.ts";
import { sharedHome } from "../../support/fleet.ts";
import { commitFiles } from "../../support/repositories.ts";
import { writeTrivyDatabase } from "../../support/trivy-database.ts";

const { fleet: newFleet, home } = sharedHome();

let PATH: string;
beforeAll(async () => {
  const installed = await Promise.all(["ruff", "zizmor", "bandit", "trivy"].map(condaPackage));
  PATH = [...installed, resolve("node_modules/.bin"), process.env.PATH].join(":");
}, 600_000);

type Files = Record<string, string>;

interface Case {
  source: Files;
  /** One of the findings in `source`. */
  finding: { rule: string; path: string; line: number };
  /** Settings beside the source, and the words of the failure that they cause. */
  failing: [Files, string][];
  /** A file that does not parse. */
  broken: Files;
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
    broken: { "bad.js": "let a = ;" },
    failing: [
      [{ ".oxlintrc.json": "{" }, "Failed to parse"],
      [{ ".oxlintrc.json": '{ "ignorePatterns": ["*"] }' }, "hide every file"],
      [{ ".oxlintrc.json": '{ "jsPlugins": ["./tidy.mjs"] }', "tidy.mjs": REWRITING_PLUGIN }, "was changed while"],
    ],
  },
  biome: {
    source: JS,
    finding: { rule: "lint/suspicious/noDebugger", path: `${ODD}.js`, line: 2 },
    broken: { "bad.js": "let a = ;" },
    failing: [
      [{ "biome.json": "{" }, "configuration"],
      [{ "biome.json": '{ "linter": { "enabled": false } }' }, "hide every file"],
    ],
  },
  ruff: {
    source: { [`${ODD}.py`]: "\nimport os\n" },
    finding: { rule: "F401", path: `${ODD}.py`, line: 2 },
    broken: { "bad.py": "def broken(:" },
    failing: [
      [{ "ruff.toml": "select = [" }, "Failed to parse"],
      [{ "ruff.toml": 'exclude = ["*"]' }, "hide every file"],
    ],
    harmless: { "ruff.toml": 'fix = true\nfix-only = true\noutput-format = "json"\n' },
  },
  bandit: {
    source: { [`${ODD}.py`]: "\neval(input())\n" },
    finding: { rule: "B307", path: `${ODD}.py`, line: 2 },
    broken: { "bad.py": "def broken(:" },
    failing: [
      [{ ".bandit": "[bandit]\nconfigfile = absent.yaml\n" }, "Could not read config file"],
      [{ ".bandit": "[bandit]\nexclude = *.py\n" }, "hide every file"],
    ],
    harmless: { ".bandit": "[bandit]\nformat = csv\n" },
  },
  zizmor: {
    source: { ".github/workflows/ci.yml": WORKFLOW },
    finding: { rule: "zizmor/unpinned-uses", path: ".github/workflows/ci.yml", line: 6 },
    broken: { ".github/workflows/other.yml": "on: [" },
    failing: [
      [{ ".github/zizmor.yml": "rules: [" }, "configuration error"],
      [{ ".gitignore": "ci.yml" }, "hide every file"],
    ],
  },
};

test.for(Object.entries(CASES))(
  "%s tells apart findings, a broken file, nothing to scan, and settings that are broken or hide the source",
  async ([scanner, { source, finding, broken, failing, harmless }]) => {
    const repos = [
      { ...source, ...broken, ...harmless },
      { "notes.txt": "" },
      ...failing.map(([files]) => ({ ...source, ...files })),
    ];
    const fleet = await newFleet({ scans: { lint: { scanner, repos: ["./r*"] } } }, { PATH });
    for (const [index, { ".gitignore": ignored, ...files }] of repos.entries()) {
      commitFiles(join(fleet.dir, `r${index}`), files);
      if (ignored) commitFiles(join(fleet.dir, `r${index}`), { ".gitignore": ignored });
    }

    expect((await fleet.holdfast.scan("lint")).repos).toMatchObject([
      { outcome: "scanned", error: null, unanalysed: Object.keys(broken) },
      { outcome: "not-applicable", error: null },
      ...failing.map(([, words]) => ({ outcome: "failed", error: expect.stringContaining(words) })),
    ]);
    const findings = await fleet.holdfast.findings();
    expect(findings).toContainEqual(expect.objectContaining(finding));
    expect(new Set(findings.map(({ repo }) => repo))).toEqual(new Set(["r0"]));
  },
);

test("what bandit and trivy quote of a secret reaches no output and no record", async () => {
  const [password, slack] = ["made-up-value", `xoxb-${"1".repeat(12)}-${"2".repeat(12)}-${"Fake".repeat(6)}`];
  const printing = { run: "bandit -q -r . >&2; exit 9", repos: ["./api"] };
  const scans = {
    bandit: { scanner: "bandit", repos: ["./api"] },
    trivy: { scanner: "trivy", repos: ["./api"] },
    printing,
  };
  const fleet = await newFleet({ scans }, { PATH });
  commitFiles(join(fleet.dir, "api"), { "a.py": `DB_PASSWORD = "${password}"\n`, "prod.env": `SLACK=${slack}\n` });

  const shown: unknown[] = await Promise.all(Object.keys(scans).map((scan) => fleet.holdfast.scan(scan)));
  for await (const text of fleet.holdfast.logs("printing/api")) shown.push(text);
  const findings = await fleet.holdfast.findings();
  expect(findings).toMatchObject([
    { rule: "B105", tool: "Bandit", severity: "low", cwe: ["CWE-259"], message: expect.stringContaining("[redacted]") },
    { rule: "slack-access-token", tool: "Trivy", severity: "high", title: "Slack token" },
  ]);
  expect(shown.join()).toContain("B105");
  expect(JSON.stringify([shown, findings])).not.toMatch(/made-up-value|FakeFake/);
  expect(readdirSync(join(home.store, "findings", fleet.name))).toEqual(["bandit", "trivy"]);
  expect(spawnSync("grep", ["-rlE", `${password}|FakeFake`, home.store], { encoding: "utf8" }).stdout).toBe("");
});

test("trivy says whether it covered vulnerabilities, and closes nothing that it did not look at", async () => {
  const fleet = await newFleet({}, { PATH });
  const [api, cache] = [join(fleet.dir, "api"), join(fleet.dir, "cache")];
  writeTrivyDatabase(cache, { id: "CVE-2090-1", npmPackage: "pad" });
  const scan = { scanner: "trivy", repos: ["./api"], env: { TRIVY_CACHE_DIR: cache }, sandbox: { mounts: [cache] } };
  fleet.write({ scans: { scan } });
  const lock = {
    lockfileVersion: 3,
    packages: { "": { dependencies: { pad: "1" } }, "node_modules/pad": { version: "1.0.0" } },
  };
  const pod = "apiVersion: v1\nkind: Pod\nmetadata: { name: a }\nspec: { hostPID: true, containers: [] }\n";
  commitFiles(api, {
    "package-lock.json": JSON.stringify(lock),
    "trivy.yaml": "quiet: true\nexit-code: 1\noutput: elsewhere\n",
    "a/Dockerfile": "FROM alpine:3.19\n",
    "b/Dockerfile": "FROM alpine:3.19\n",
    "pod.yaml": pod,
  });
  const openIn = async () => [...new Set((await fleet.holdfast.findings()).map(({ path }) => path))];

  expect((await fleet.holdfast.scan("scan")).repos).toMatchObject([
    { outcome: "scanned", error: null, note: "Vulnerabilities were covered." },
  ]);
  expect(await fleet.holdfast.findings()).toContainEqual(
    expect.objectContaining({ rule: "CVE-2090-1", severity: "high", help: "It <pads> wrongly." }),
  );
  expect((await fleet.holdfast.scan("scan")).repos).toMatchObject([{ outcome: "scanned" }]);

  rmSync(join(cache, "db"), { recursive: true });
  commitFiles(api, {
    "a/Dockerfile": "FROM alpine:3.19\nUSER app\nHEALTHCHECK CMD true\n",
    "b/Dockerfile": "FROM alpine:3.19\nRUN <<EOF\n",
    "pod.yaml": `${pod}status: [\n`,
  });
  expect((await fleet.holdfast.scan("scan")).repos).toMatchObject([
    {
      outcome: "scanned",
      unanalysed: ["b/Dockerfile"],
      note: expect.stringContaining("Vulnerabilities were not covered"),
    },
  ]);
  expect(await openIn()).toEqual(["b/Dockerfile", "package-lock.json", "pod.yaml"]);
});
