// An agent as the fixer. Each repository's model.sh stands in for the model.
import { existsSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { eventually, sharedHome } from "../../support/fleet.ts";
import { signal } from "../../support/processes.ts";
import { commitFiles, writeFiles } from "../../support/repositories.ts";
import { PRINT_REPORT } from "../../support/shell-scanner.ts";

const { fleet: newFleet } = sharedHome();

const headless = (verb: string) => ["headless-agent.mjs", verb, "{session_id}", "{prompt}"];
const PRESET = {
  format: 2,
  name: "mender",
  command: "agent.mjs new",
  session: { id_pattern: "^[a-f0-9-]{36}$", resume: ["agent.mjs", "resume", "{session_id}"] },
  headless: { start: headless("start"), resume: headless("resume") },
  status: ["conversation", "usage"],
};

const SPEND = `say usage '"inputTokens":100,"outputTokens":10,"costUsd":1'`;
const MEND = "sed -i /first/d todo";

async function fixFleet(models: Record<string, string>, fixKeys: object = {}, scanKeys: object = {}) {
  const fleet = await newFleet({});
  const notes = writeFiles(join(fleet.dir, "notes"), {});
  writeFileSync(join(fleet.dir, "mender.yaml"), JSON.stringify(PRESET));
  for (const [repo, model] of Object.entries(models))
    commitFiles(join(fleet.dir, repo), { todo: "first task\nsecond chore\n", "model.sh": model });
  const fix = {
    agent: "./mender.yaml",
    verify: "! cat broken 2>/dev/null",
    env: { AGENT_NOTES: notes },
    sandbox: { network: "none", mounts: [`${notes}:rw`] },
    ...fixKeys,
  };
  const repos = Object.keys(models).map((repo) => `./${repo}`);
  fleet.write({ scans: { lint: { run: PRINT_REPORT, repos, fix, ...scanKeys } } });
  await fleet.holdfast.scan("lint");
  return {
    fleet,
    notes,
    fix: (options: object = {}) => fleet.holdfast.fix("lint", { yes: true, ...options }),
    launches: (repo = "api") => fleet.launches(`notes/${repo}`),
  };
}

describe.concurrent("an agent that fixes", () => {
  test("gets a failure back in its conversation, through a lost boot and a limit, and is not paid twice for one patch", async () => {
    const model = `${SPEND}; case $LAUNCH in
      1) ${MEND}; echo Test 7 fails >broken ;;
      2) touch "$AGENT_NOTES/busy"; sleep 600 ;;
      3) say error '"kind":"limit","message":"Used up","until":"2000-01-01T00:00:00Z"'; exit 1 ;;
      4) rm broken ;;
    esac`;
    const { fleet, notes, fix, launches } = await fixFleet({ api: model }, { prompt: "Keep it short." });
    const fixing = fix();
    await eventually(() => expect(existsSync(join(notes, "busy"))).toBe(true));
    signal([(await fleet.until("lint/api@fix", { pid: expect.any(Number) })).pid]);
    const [first] = (await fixing).repos;
    expect(first).toMatchObject({ outcome: "verified", attempts: 2, files: [{ path: "todo" }], usage: { costUsd: 4 } });

    const [start, ...resumes] = launches();
    expect(start.prompt).toMatch(
      /^Fix 2 findings.*todo:1 todo: first task.*must pass: ! cat broken.*Keep it short\.$/s,
    );
    const followUp = { verb: "resume", id: start.id, prompt: expect.stringMatching(/attempt 2 of 3.*Test 7 fails/s) };
    expect(resumes).toMatchObject([followUp, followUp, followUp]);

    expect((await fix()).repos).toMatchObject([{ outcome: "verified", commit: first?.commit, usage: null }]);
    expect(launches()).toHaveLength(4);
  });

  test("stops after `attempts`, and a spent budget starts no other repository", async () => {
    const keys = { attempts: 2, budget_usd: 1.5, concurrency: 1 };
    const { fix, launches } = await fixFleet(
      { api: `${SPEND}; ${MEND}; touch broken`, web: `${SPEND}; ${MEND}` },
      keys,
    );
    expect((await fix()).repos).toMatchObject([{ outcome: "rejected", attempts: 2 }, { outcome: "over-budget" }]);
    expect([launches("api").length, launches("web").length]).toEqual([2, 0]);
    expect((await fix()).repos).toMatchObject([
      { name: "web", outcome: "verified" },
      { name: "api", outcome: "rejected" },
    ]);
  });

  test("is not blamed for an outage of its checks, and the next run only checks its patch", async () => {
    const setup = ['if [ -e "$AGENT_NOTES/down" ]; then echo Registry: 503; exit 1; fi; touch installed'];
    const { notes, fix, launches } = await fixFleet(
      { api: `${MEND}; touch "$AGENT_NOTES/down"` },
      { setup, verify: "test -e installed" },
    );
    const error = expect.stringMatching(/fails without it too.*setup step.*Registry: 503/s);
    expect((await fix()).repos).toMatchObject([{ outcome: "failed", error }]);
    rmSync(join(notes, "down"));
    expect((await fix()).repos).toMatchObject([{ outcome: "verified" }]);
    expect(launches()).toHaveLength(1);
  });

  test("follows each scheduled scan with after_scan, and does not retry what was rejected", async () => {
    const keys = { attempts: 1, after_scan: true };
    const { fleet, launches } = await fixFleet({ api: `${MEND}; touch broken` }, keys, { schedule: { every: "5s" } });
    expect(await fleet.holdfast.fixes()).toEqual([]);
    await fleet.holdfast.up();
    const rejections = async () => (await fleet.holdfast.runs()).filter(({ outcomes }) => outcomes?.rejected);
    await eventually(async () => expect((await rejections()).length).toBeGreaterThan(1));
    await fleet.holdfast.down();
    expect(launches()).toHaveLength(1);
  });
});
