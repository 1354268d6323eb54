import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import type { Run } from "../../../client/index.ts";
import { eventually, sharedHome } from "../../support/fleet.ts";
import { signal } from "../../support/processes.ts";
import { commitFiles, writeFiles } from "../../support/repositories.ts";

const { fleet: newFleet } = sharedHome();

const [ID, PROMPT] = ["{session_id}", "{prompt}"];
const SESSION = { id_pattern: "^[a-f0-9-]{36}$", resume: ["agent.mjs", "resume", ID] };
const HEADLESS = {
  start: ["headless-agent.mjs", "start", ID, PROMPT],
  resume: ["headless-agent.mjs", "resume", ID, PROMPT],
};
const PRESET = {
  format: 2,
  name: "auditor",
  command: "agent.mjs new",
  session: { ...SESSION, exists: ["agent.mjs", "exists", ID] },
  headless: HEADLESS,
  status: ["ready", "conversation", "turns", "usage"],
};

const FINDING = { rule: "no-eval", level: "error", message: "It runs its input.", path: "a.js", line: 2 };
const report = (...findings: object[]) => `echo '${JSON.stringify(findings)}' >"$REPORT"`;
const spend = (costUsd: number) => `say usage '"inputTokens":100,"outputTokens":10,"costUsd":${costUsd}'`;
const atFirst = (script: string) => `if [ "$LAUNCH" = 1 ]; then ${script}; fi`;

/** A scan over one repository for each of these stand-ins for a model. */
async function audit(
  models: Record<string, string>,
  { preset = {}, quirks = "", ...keys }: Record<string, unknown> = {},
) {
  const fleet = await newFleet({});
  const notes = writeFiles(join(fleet.dir, "notes"), {});
  writeFileSync(join(fleet.dir, "auditor.yaml"), JSON.stringify({ ...PRESET, ...(preset as object) }));
  const commit = (repo: string, files: Record<string, string>) => commitFiles(join(fleet.dir, repo), files);
  for (const [repo, model] of Object.entries(models)) commit(repo, { "a.js": "let x;\neval(x);\n", "model.sh": model });
  const scan = {
    agent: "./auditor.yaml",
    prompt: "Find faults.",
    repos: Object.keys(models).map((repo) => `./${repo}`),
    env: { AGENT_NOTES: notes, AGENT_QUIRKS: quirks },
    sandbox: { network: "none", mounts: [`${notes}:rw`] },
  };
  fleet.write({ scans: { audit: { ...scan, ...keys } } });
  return {
    fleet,
    commit,
    scan: () => fleet.holdfast.scan("audit"),
    launches: (repo = "api") => fleet.launches(`notes/${repo}`),
    noted: (name: string) => eventually(() => expect(existsSync(join(notes, name))).toBe(true)),
    settled: ({ runId }: Run, repo: object) =>
      eventually(async () => expect((await fleet.holdfast.run(runId)).repos).toMatchObject([repo]), 300),
  };
}

const outcomes = ({ repos }: Run) => Object.fromEntries(repos.map(({ name, outcome }) => [name, outcome]));

describe.concurrent("an agent scan", () => {
  test("goes on in its conversation and sandbox after the boot and then the agent are killed, and sums its usage", async () => {
    const model = `${spend(0.25)}; case $LAUNCH in
      1) echo kept >~/work; touch "$AGENT_NOTES/busy"; sleep 600 ;;
      2) kill -TERM $PPID ;;
      3) grep -q kept ~/work && ${report(FINDING)} ;;
    esac`;
    const { fleet, launches, noted } = await audit({ api: model }, { setup: ['echo once >>"$AGENT_NOTES/setup"'] });
    const scanning = fleet.cli(["scan", "audit", "--json"]);
    await noted("busy");
    signal([
      (await fleet.until("audit/api", { state: "running", resumeDeclared: true, resumeTokenPresent: true })).pid,
    ]);

    const scan = await scanning;
    const usage = { inputTokens: 300, outputTokens: 30, costUsd: 0.75 };
    expect(scan.json()).toMatchObject({ usage, repos: [{ outcome: "scanned", usage, findings: { new: 1 } }] });
    expect(await fleet.holdfast.runs()).toMatchObject([{ usage }]);
    expect((await fleet.cli(["runs", scan.json().runId])).stdout).toMatch(/api .* 330 +\$0\.75/);
    const [{ id, prompt }] = launches();
    expect(prompt).toMatch(/^Find faults\.\n/);
    const resume = { verb: "resume", id, prompt: expect.stringContaining("continue"), input: "" };
    expect(launches()).toMatchObject([{ verb: "start", input: "" }, { ...resume, history: [prompt] }, resume]);
    expect(fleet.lines("notes/setup")).toEqual(["once"]);
    expect(await fleet.events("audit/api", "session:resume")).toHaveLength(2);
    expect(scan.stdout + scan.stderr + JSON.stringify(await fleet.events("audit/api"))).not.toContain(id);
  });

  test("resumes the conversation that only the app's listing names", async () => {
    const preset = {
      session: { ...SESSION, list: ["agent.mjs", "list"] },
      headless: { ...HEADLESS, start: ["headless-agent.mjs", "start", "-", PROMPT] },
      status: [],
    };
    const { scan, launches } = await audit(
      { api: `${atFirst("exit 137")}; ${report()}` },
      { preset, quirks: "silent" },
    );
    expect(await scan()).toMatchObject({ usage: null, repos: [{ outcome: "scanned", usage: null }] });
    expect(launches()).toMatchObject([{ verb: "start" }, { verb: "resume", id: launches()[0].id }]);
  });

  test("that cannot resume exits 3, and `approve-fresh` finishes it without the half-written report", async () => {
    const model = atFirst(`${spend(1)}; ${report(FINDING)}; kill -KILL $PPID; exit`);
    const { fleet, launches, settled } = await audit(
      { api: `${model}; [ ! -e "$REPORT" ] && ${report()}` },
      { preset: { headless: { start: HEADLESS.start } } },
    );
    const scan = await fleet.cli(["scan", "audit", "--json"]);
    expect(scan.exitCode).toBe(3);
    expect(scan.json()).toMatchObject({ usage: { costUsd: 1 }, repos: [{ outcome: "awaiting-decision" }] });
    expect(await fleet.holdfast.decisions()).toMatchObject([{ name: "audit/api", reason: "launch-only" }]);
    expect(launches()).toHaveLength(1);

    expect(await fleet.cli(["approve-fresh", "audit/api"])).toMatchObject({ exitCode: 0 });
    await settled(scan.json(), { outcome: "scanned", findings: { total: 0 }, usage: { costUsd: 1 } });
    expect(launches()[1]).toMatchObject({ verb: "start", history: [], prompt: launches()[0].prompt });
  });

  test("has one time limit for all its launches", async () => {
    // No launch outlasts the limit by itself, and a limit for each would end in a crash loop.
    const { scan } = await audit({ api: "sleep 2; exit 137" }, { timeout: "5s" });
    expect((await scan()).repos).toMatchObject([{ outcome: "failed", error: expect.stringContaining("timed out") }]);
  });

  test("fails on a model error, no report, a broken report or exit 1, and keeps what each cost", async () => {
    const models = {
      model: `${report()}; say error '"message":"The key '$KEY' has no credit."'`,
      silent: "echo All is well.",
      broken: `echo '[{"rule":' >"$REPORT"`,
      code: `${report()}; exit 1`,
    };
    const { fleet, scan } = await audit(
      Object.fromEntries(Object.entries(models).map(([name, model]) => [name, `${spend(0.5)}; ${model}`])),
      { secrets: ["KEY"] },
    );
    writeFileSync(fleet.file, "secrets: { KEY: { command: [echo, sk-secret-value] } }\n", { flag: "a" });
    const errors = ["The key [redacted] has no credit.", "wrote no findings.json", "not valid JSON", "agent exited 1"];
    expect(await scan()).toMatchObject({
      usage: { costUsd: 2 },
      repos: errors.map((error) => ({ outcome: "failed", error: expect.stringContaining(error) })),
    });
    expect((await fleet.cli(["logs", "audit/silent"])).stdout).toContain("All is well.");
  });

  test("takes a long prompt, and keeps a suppressed finding until its line has left the repository", async () => {
    const prompt = `--${"Look at 世界 and 'all' of $(it).\n".repeat(8000)}The end.`;
    const { fleet, commit, scan, launches } = await audit({ api: report(FINDING) }, { prompt });
    await scan();
    expect(launches()[0].task === prompt).toBe(true);
    const [{ id } = expect.unreachable()] = await fleet.holdfast.findings();
    expect(await fleet.cli(["suppress", id, "--reason", "It is a REPL."])).toMatchObject({ exitCode: 0 });
    const all = () => fleet.holdfast.findings({ statuses: ["new", "open", "fixed", "suppressed"] });

    commit("api", { "a.js": "// Moved.\nlet x;\neval(x);\n", "model.sh": `echo mended >a.js; ${report()}` });
    await scan();
    expect(await all()).toMatchObject([{ id, status: "suppressed", line: 3 }]);
    commit("api", { "a.js": "let x;\n" });
    expect((await scan()).repos).toMatchObject([{ findings: { total: 0, fixed: 1 } }]);
    expect(await all()).toMatchObject([{ id, status: "fixed" }]);
  });

  test("as a gate is red only for what its base lacks, and sums both sessions' usage", async () => {
    const { fleet, commit } = await audit({ api: `${spend(0.25)}; ${report(FINDING)}` });
    const moved = { ...FINDING, line: 3, message: "In other words." };
    const model = `${spend(0.5)}; ${report({ ...FINDING, line: 1 }, moved)}`;
    commit("api", { "a.js": "eval(y);\nlet x;\neval(x);\n", "model.sh": model });
    const run = await fleet.holdfast.scan("audit", { base: "HEAD~1" });
    expect(run).toMatchObject({ usage: { costUsd: 0.75 }, repos: [{ findings: { total: 2, new: 1, fixed: 0 } }] });
    expect(await fleet.holdfast.findingsOfRun(run)).toMatchObject([{ line: 1, status: "new" }, { status: "open" }]);
    expect(await fleet.holdfast.findings()).toEqual([]);
  });

  test("starts no more repositories once the budget is spent, and takes those first next time", async () => {
    const model = `${spend(0.5)}; ${report()}`;
    const { scan, launches } = await audit(
      { a: model, b: `${spend(0.5)}; exit 1`, c: model, d: model, e: model },
      { budget_usd: 1, concurrency: 1, rescan: "always" },
    );
    const [done, over] = ["scanned", "over-budget"];
    const first = await scan();
    expect(outcomes(first)).toEqual({ a: done, b: "failed", c: over, d: over, e: over });
    expect(first).toMatchObject({ state: "finished", usage: { costUsd: 1 } });
    expect(launches("c")).toEqual([]);
    expect(outcomes(await scan())).toEqual({ a: over, b: over, c: done, d: done, e: over });
    expect(outcomes(await scan())).toEqual({ a: done, b: over, c: over, d: over, e: done });
  });
});
