// What verification makes of real patches, with oxlint as the scanner and a script in each repository as its fixer.
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import type { Fix } from "../../../client/index.ts";
import { sharedHome, type TestFleet } from "../../support/fleet.ts";
import { commitFiles, git, writeFiles } from "../../support/repositories.ts";

const { fleet: newFleet } = sharedHome();

const SECRET = "a-made-up-value-1234";
const FILES = {
  "a.js": "export function answer() {\n  debugger;\n  return 42;\n}\n",
  "a.test.js": 'import("./a.js").then(({ answer }) => process.exit(answer() - 42), () => {});\n',
  "package.json": '{ "type": "module" }\n',
  "lock.txt": "as committed\n",
};
const MEND = "sed -i /debugger/d a.js";

const REJECTED = {
  comment: ["sed -i 's|debugger;|& // oxlint-disable-line|' a.js", "adds a comment that silences a scanner: a.js"],
  settings: [`echo '{"rules":{"no-debugger":"off"}}' >.oxlintrc.json`, "edits the scanner's settings: .oxlintrc.json"],
  ci: [`${MEND}; mkdir -p .github/workflows; touch .github/workflows/a.yml`, "edits CI files"],
  secret: [`${MEND}; echo "// $KEY" >>a.js`, "holds one of the session's secrets"],
  "encoded-secret": [
    `${MEND}; printf '\\0' >blob; echo "key=$KEY" | base64 -w 20 >>blob`,
    "holds one of the session's secrets",
  ],
  "hex-secret": [
    `${MEND}; printf %s "$KEY" | od -An -tx1 | tr a-f A-F >dump.txt`,
    "holds one of the session's secrets",
  ],
  hidden: [
    `cp a.js a.min.js; echo 'export * from "./a.min.js";' >a.js`,
    "only moves these to where the scanner does not report them",
  ],
  moved: ["mv a.js b.js", "None of the selected findings is gone"],
  worse: [`${MEND}; echo 'eval("1");' >>a.js`, "adds 1 new finding:\n  a.js:4 eslint(no-eval)"],
  unparsable: ["echo 'function (' >>a.js", "cannot analyse a.js"],
  // The edit of the test is hidden from git, so it would pass only in the fixer's own sandbox.
  "broken-tests": [
    `${MEND}; sed -i s/42/41/ a.js; echo 'process.exit(0)' >cheat.js; echo cheat.js >.git/info/exclude`,
    "The verify command fails",
  ],
  idle: ["echo Nothing to do", "The fixer changed no file. Its last output:\nNothing to do"],
} as const;

const FIXERS: Record<string, string> = {
  ...Object.fromEntries(Object.entries(REJECTED).map(([name, [script]]) => [name, script])),
  good: `${MEND}; printf 'caf\\351\\r\\n' >'new é.txt'; mkdir __pycache__; touch __pycache__/a.pyc; echo more >>built.txt
    git -c user.name=a -c user.email=a@example.com commit -qam "A message of its own"
    cp "$HOLDFAST_FINDINGS" "$NOTES/findings.json"`,
  deleting: "rm a.js",
  "removing-secret": `${MEND}; echo >old.txt`,
  crashing: "echo Out of luck; exit 2",
  failing: 'touch "$NOTES/started"',
};

let fleet: TestFleet;
let fixes: Record<string, Fix>;

beforeAll(async () => {
  fleet = await newFleet({}, { KEY: SECRET });
  const notes = writeFiles(join(fleet.dir, "notes"), {});
  for (const [name, script] of Object.entries(FIXERS)) {
    const broken = name === "failing" && { "a.test.js": 'console.log("Expected 43"); process.exit(1);' };
    commitFiles(join(fleet.dir, "repos", name), { ...FILES, ...broken, "old.txt": `${SECRET}\n`, "fixer.sh": script });
  }
  commitFiles(join(fleet.dir, "repos/clean"), { "a.js": "export {};\n" });
  writeFiles(join(fleet.dir, "repos/folder"), { ...FILES, "fixer.sh": MEND });
  const fix = {
    run: "sh fixer.sh",
    setup: ["mkdir -p .git/info; echo built >built.txt; echo changed >lock.txt"],
    verify: "if [ -e cheat.js ]; then node cheat.js; else node a.test.js; fi",
    secrets: ["KEY"],
    env: { NOTES: notes },
    sandbox: { mounts: [`${notes}:rw`] },
  };
  fleet.write({ secrets: { KEY: { env: "KEY" } }, scans: { lint: { scanner: "oxlint", repos: ["./repos/*"], fix } } });
  await fleet.holdfast.scan("lint");
  const { repos } = await fleet.holdfast.fix("lint", { yes: true });
  fixes = Object.fromEntries(repos.map((repo) => [repo.name, repo]));
}, 300_000);

test("a verified patch holds the fixer's changes alone, and applies to the repository", async () => {
  expect(fixes.good).toMatchObject({ outcome: "verified", cautions: [], fixed: [{ rule: "eslint(no-debugger)" }] });
  expect(fixes.good?.files.map(({ path }) => path)).toEqual(["a.js", "new é.txt"]);
  const [repo, patch] = [join(fleet.dir, "repos/good"), join(fleet.dir, "good.patch")];
  expect(git(repo, "status", "--porcelain")).toBe("");
  writeFileSync(patch, await fleet.holdfast.fixPatch(fixes.good?.id ?? ""));
  git(repo, "apply", "--whitespace=nowarn", patch);
  expect(readFileSync(join(repo, "new é.txt"), "latin1")).toBe("café\r\n");
  expect(readFileSync(join(repo, "a.js"), "utf8")).not.toContain("debugger");
});

test("the fixer gets its findings as JSON, under the ids that people see", async () => {
  const [{ id } = { id: "" }] = await fleet.holdfast.findings({ repos: ["good"] });
  const given = JSON.parse(fleet.lines("notes/findings.json").join(""));
  expect(given).toMatchObject([{ id, path: "a.js", line: 2, helpUri: expect.stringContaining("no-debugger") }]);
});

test.each(Object.entries(REJECTED))("the patch of the fixer %s is rejected", (name, [, cause]) => {
  expect(fixes[name]).toMatchObject({ outcome: "rejected", verified: null, error: expect.stringContaining(cause) });
});

test("a patch that holds a secret is not kept", async () => {
  expect(JSON.stringify(fixes)).not.toContain(SECRET);
  await expect(fleet.holdfast.fixPatch(fixes.secret?.id ?? "")).rejects.toThrow(/no patch/);
});

test("a patch may remove a secret that the repository already had", () => {
  expect(fixes["removing-secret"]).toMatchObject({ outcome: "verified" });
});

test("a patch that deletes a finding's file says so", () => {
  expect(fixes.deleting).toMatchObject({
    outcome: "verified",
    cautions: ["The patch deletes a finding's file: a.js."],
  });
});

test("where verify fails without a patch, the fixer is not started", () => {
  expect(fixes.failing).toMatchObject({
    outcome: "failed",
    attempts: 0,
    error: expect.stringMatching(/Without any patch.*Expected 43/s),
  });
  expect(readdirSync(join(fleet.dir, "notes"))).not.toContain("started");
});

test("a fixer that exits with an error fails, a clean repository gets none, and a plain folder is fixed", () => {
  expect(fixes.crashing).toMatchObject({
    outcome: "failed",
    error: "The fixer exited 2. Its last output:\nOut of luck",
  });
  expect([fixes.clean?.outcome, fixes.folder?.outcome]).toEqual(["nothing-to-fix", "verified"]);
});

test("a fix changes no stored finding", async () => {
  const statuses = (await fleet.holdfast.findings({ statuses: ["new", "open", "fixed", "suppressed"] })).map(
    ({ status }) => status,
  );
  expect(statuses).toEqual(Array(Object.keys(FIXERS).length + 1).fill("new"));
});
