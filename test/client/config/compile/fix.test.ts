import { expect, test } from "vitest";
import { project } from "../project.ts";

const SECRETS = "secrets: { ANTHROPIC_API_KEY: { env: A }, SCANNER_TOKEN: { env: B }, DB_PASSWORD: { env: C } }";
const withFix = (fix: string, scan = "scanner: ruff", top = "") =>
  project(`fleet: acme\n${SECRETS}\nscans:\n  lint: { repos: [.], ${scan}, fix: { ${fix} } }\n${top}`, {
    "tools/a": "",
  });
const compiled = async (...keys: Parameters<typeof withFix>) => (await withFix(...keys).load()).scans[0]?.fix;

test("by default a person is asked, an agent has three attempts, and a command has one", async () => {
  const defaults = { publish: "ask", maxOpen: 10, afterScan: false, verifier: undefined };
  expect(await compiled("agent: claude")).toMatchObject({
    ...defaults,
    attempts: 3,
    fixer: { concurrency: 4, okExitCodes: [0] },
  });
  expect(await compiled("run: ruff check --fix")).toMatchObject({
    ...defaults,
    attempts: 1,
    fixer: { okExitCodes: [0, 1] },
  });
});

test("a fixer takes its scan's setup and mounts, but not its secrets, home or network", async () => {
  const scan = `scanner: ruff, setup: [make], secrets: [SCANNER_TOKEN], env: { A: b, T: "\${SCANNER_TOKEN}" },
    sandbox: { mounts: [./tools], home: ./home, network: [pypi.org] }`;
  const { fixer } = (await compiled("agent: claude, secrets: [ANTHROPIC_API_KEY]", scan)) ?? {};
  expect(fixer).toMatchObject({
    setup: [{ argv: ["/bin/sh", "-c", "make"] }],
    sandbox: { mounts: [{}], home: undefined, network: ["*"] },
  });
  expect([fixer?.env, Object.keys(fixer?.secretSources ?? {})]).toEqual([{ A: "b" }, ["ANTHROPIC_API_KEY"]]);
  expect((await compiled("run: fix", scan))?.fixer).toMatchObject({ secrets: [], sandbox: { network: ["pypi.org"] } });
});

test("verify runs after the fixer's setup, with nothing of the agent's", async () => {
  const fix = `agent: claude, login: user, verify: [pytest, -k, a b], setup: [make], sandbox: { home: ./home },
    secrets: [ANTHROPIC_API_KEY, DB_PASSWORD], env: { KEY: "\${ANTHROPIC_API_KEY}", DB: "\${DB_PASSWORD}" }`;
  const { verifier, verify } = (await compiled(fix)) ?? {};
  expect(verify).toBe("pytest -k 'a b'");
  expect(verifier).toMatchObject({
    setup: [{}],
    secrets: ["DB_PASSWORD"],
    options: undefined,
    sandbox: { home: undefined },
  });
  expect([Object.keys(verifier?.env ?? {}), Object.keys(verifier?.secretSources ?? {})]).toEqual([
    ["DB"],
    ["DB_PASSWORD"],
  ]);
});

test.each([
  ["agent: claude, budget_usd: 5", "scanner: ruff", ""],
  ["agent: claude", "scanner: ruff, budget_usd: 5", ""],
  ["agent: claude", "scanner: ruff", "defaults: { budget_usd: 5 }"],
])("a budget reaches the fixer from %s, %s, %s", async (...keys) => {
  expect((await compiled(...keys))?.fixer.budgetUsd).toBe(5);
});

test("a fix under defaults is for the scans that have a scanner", async () => {
  const scans = "scans: { a: { scanner: ruff, repos: [.] }, b: { agent: claude, prompt: Look, repos: [.] } }";
  const fleet = await project(`fleet: acme\ndefaults: { fix: { run: fix } }\n${scans}`).load();
  expect(fleet.scans.map(({ fix }) => fix?.attempts)).toEqual([1, undefined]);
});

test.each([
  ["run: fix", "agent: claude, prompt: Look", "fix: an agent's scan cannot be fixed"],
  ["run: fix, publish: auto", "scanner: ruff", "fix.publish: auto needs verify"],
  ["verify: pytest", "scanner: ruff", "fix: expected agent or run, got neither"],
  ["run: fix, agent: claude", "scanner: ruff", "fix.run: expected agent or run, got both"],
  ["run: fix, budget_usd: 5", "scanner: ruff", "fix.budget_usd: only an agent reports a cost"],
  ["run: fix", "scanner: ruff, budget_usd: 5", "lint.budget_usd: only an agent reports a cost"],
  ["agent: codex, budget_usd: 5", "scanner: ruff", "fix.budget_usd: codex reports no cost"],
  ["run: fix, secrets: [OTHER]", "scanner: ruff", 'fix.secrets[0]: "OTHER" is not declared'],
  ["run: fix, attempts: 0", "scanner: ruff", "fix.attempts: expected a whole number from 1"],
  ["run: fix, select: { rule: E1 }", "scanner: ruff", 'the nearest valid key is "rules"'],
  ["run: fix, select: { paths: [../a] }", "scanner: ruff", "fix.select.paths[0]: expected a glob"],
])("fix: { %s } with %s is refused", async (fix, scan, fault) => {
  expect(await withFix(fix, scan).errors()).toEqual([expect.stringContaining(fault)]);
});

test.each([
  ["run: fix, after_scan: true", "scanner: ruff", "the scan has no schedule"],
  ["run: fix", "scanner: zizmor", "findings are in CI files"],
])("fix: { %s } with %s gets a warning", async (fix, scan, warning) => {
  expect((await withFix(fix, scan).load()).warnings).toEqual([expect.stringContaining(warning)]);
});
