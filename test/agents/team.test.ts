// A real lead with real children of other vendors, through two crashes of everything.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { stringify } from "yaml";
import { sessionPaths } from "../../activities/home/index.ts";
import { listFolderNames } from "../../activities/platform/index.ts";
import { homePids } from "../support/engine-home.ts";
import { eventually, testHome } from "../support/fleet.ts";
import { sessionProcesses, signal } from "../support/processes.ts";
import { commitFiles, git, writeFiles } from "../support/repositories.ts";
import { CLIS, type Reply, type Request, startModel } from "./suite/model.ts";
import { DUMMY_KEY } from "./suite/subject.ts";

const { home, fleet: newFleet } = testHome();

/** Each child is named after its role, and each role after its agent. */
const CHILDREN = ["codex", "opencode"];
const SPAWNS = CHILDREN.map((name) => ({
  name: "mcp__holdfast__spawn",
  arguments: { role: name, name: `${name}-child`, prompt: `Task-${name}` },
}));
const CONTINUE = "Check what is already done, and continue.";

const commit = (name: string): string => `echo ${name} >by-${name} && git add --all && git commit -qm ${name}`;
const never = (): Promise<Reply> => new Promise(() => {});

/** Sends kill -9 to the engine, the proxy and every sandbox, as a power cut would. */
function killEverything(): void {
  const alive = (): number[] => [
    ...homePids(home),
    ...listFolderNames(home.sessions).flatMap((id) => sessionProcesses(id).map(({ pid }) => pid)),
  ];
  for (let pids = alive(); pids.length > 0; pids = alive()) signal(pids);
}

/** Reads the app's own status lines, which tell of a turn's end before the engine has acted on it. */
function readStatusLines(sessionId: string): string {
  const { run } = sessionPaths(home, sessionId);
  const files = readdirSync(run).filter((name) => /^agent-\d+\.status$/.test(name));
  return files.map((name) => readFileSync(join(run, name), "utf8")).join("");
}

test("Claude Code spawns Codex and OpenCode, hears each once although everything is killed twice, and merges both", async () => {
  let kills = 0;
  /** The agents whose requests the model has left unanswered since the last kill. */
  const held = new Map<string, (reply: Reply) => void>();
  const hold = (name: string): Promise<Reply> => new Promise((resolve) => held.set(name, resolve));

  // The lead is in the middle of a turn at both kills. A message that a kill cuts off while it is being typed may be
  // repeated, so this keeps the count of replies exact.
  const lead = await startModel(({ newMessages }: Request) => {
    const merge = /To merge it, run: (.*?) \(in your workspace\)/.exec(newMessages)?.[1];
    const bash = (command: string): Reply => ({ call: { name: "Bash", arguments: { command } } });
    if (merge) return bash(merge);
    if (kills === 2) return "Done.";
    if (newMessages.includes("Task-lead")) return bash(`${commit("lead")} && echo Committed-it`);
    // After the first kill, the lead cannot know whether its calls took effect, and so repeats them.
    if (newMessages.includes("Committed-it") || newMessages.includes(CONTINUE)) return { calls: SPAWNS };
    return hold("lead");
  });
  const startChildModel = (name: string, shell: (command: string) => Reply) =>
    startModel(({ history }: Request) => {
      if (kills === 0) return never();
      if (!history.includes("Committed-42")) return shell(`${commit(name)} && echo Committed-$((6 * 7))`);
      return kills === 1 ? hold(name) : `Reply-${name}`;
    });
  const codex = await startChildModel("codex", (cmd) => ({ call: { name: "exec_command", arguments: { cmd } } }));
  const opencode = await startChildModel("opencode", (command) => ({
    call: { name: "bash", arguments: { command, description: "Commit" } },
  }));
  onTestFinished(async () => void (await Promise.all([lead, codex, opencode].map((model) => model.stop()))));

  const fleet = await newFleet({}, { PATH: `${join(CLIS, ".bin")}:/usr/bin:/bin`, DUMMY_KEY });
  writeFiles(fleet.env.HOME, { ".gitconfig": "[user]\nname = Ada\nemail = ada@example.com\n" });
  const provider = { anthropic: { options: { baseURL: `${opencode.url}/v1` } } };
  const keys = {
    fleet: fleet.name,
    launch_gap: "0s",
    secrets: { ANTHROPIC_API_KEY: { env: "DUMMY_KEY" }, OPENAI_API_KEY: { env: "DUMMY_KEY" } },
    defaults: { permissions: "bypass", sandbox: { network: [new URL(lead.url).hostname] } },
    roles: {
      codex: {
        agent: "codex",
        model: "gpt-5.5",
        secrets: ["OPENAI_API_KEY"],
        env: { OPENAI_BASE_URL: `${codex.url}/v1` },
      },
      opencode: {
        agent: "opencode",
        model: "anthropic/claude-sonnet-4-5",
        secrets: ["ANTHROPIC_API_KEY"],
        env: { OPENCODE_DISABLE_MODELS_FETCH: "1", OPENCODE_CONFIG_CONTENT: JSON.stringify({ provider }) },
      },
    },
    seats: {
      lead: {
        agent: "claude",
        secrets: ["ANTHROPIC_API_KEY"],
        env: { ANTHROPIC_BASE_URL: lead.url },
        team: { spawn: CHILDREN },
      },
    },
  };
  commitFiles(fleet.dir, { "holdfast.yaml": stringify(keys) });
  const crash = async (): Promise<void> => {
    killEverything();
    kills++;
    held.clear();
    expect(await fleet.cli(["engine", "start"])).toMatchObject({ exitCode: 0 });
  };
  await fleet.holdfast.up();

  await fleet.holdfast.send("lead", "Task-lead");
  await eventually(() => expect([...held.keys()]).toEqual(["lead"]), 5);
  await crash();
  expect(lead.findRequest("codex-child is starting")?.newMessages).toContain("opencode-child is starting");

  await eventually(() => expect([...held.keys()].sort()).toEqual(["codex", "lead", "opencode"]));
  for (const name of CHILDREN) expect(lead.findRequest(`You have started ${name}-child already`)).toBeDefined();
  const { sessionId } = await fleet.status("codex-child");
  held.get("codex")?.("Reply-codex");
  await eventually(() => expect(readStatusLines(sessionId)).toContain("Reply-codex"), 2);
  await crash();

  // Once the children have finished their turns, a last message follows whatever they have put in the lead's queue.
  for (const name of CHILDREN) {
    await eventually(() => expect(lead.findRequest(`Reply-${name}`)).toBeDefined());
    await fleet.until(`${name}-child`, { activity: "idle", queued: 0 });
  }
  await fleet.holdfast.send("lead", "Anything else?", { wait: true });
  const conversation = lead.findRequest("Anything else?")?.history ?? "";
  expect(conversation.match(/(reply from|news of|will come from) your child [\w-]+|Reply-\w+/g)?.sort()).toEqual([
    "Reply-codex",
    "Reply-opencode",
    "reply from your child codex-child",
    "reply from your child opencode-child",
  ]);
  expect((await fleet.holdfast.ps()).map(({ name, parent }) => [name, parent]).sort()).toEqual([
    ["codex-child", "lead"],
    ["lead", null],
    ["opencode-child", "lead"],
  ]);
  expect(listFolderNames(home.sessions).filter((id) => !id.includes("."))).toHaveLength(3);

  await fleet.holdfast.down();
  const subjectsOf = (branch: string): string[] =>
    git(fleet.dir, "log", "--no-merges", "--format=%s", `main..holdfast/${branch}`).split("\n");
  for (const name of CHILDREN) expect(subjectsOf(`${name}-child`)).toEqual([name, "lead"]);
  expect(subjectsOf("lead").sort()).toEqual(["codex", "lead", "opencode"]);
  expect(git(fleet.dir, "diff", "--name-only", "main", "holdfast/lead")).toBe("by-codex\nby-lead\nby-opencode");
});
