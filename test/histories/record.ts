// Takes every workflow through its main paths, and saves the histories. scripts/record-histories.mjs starts this
// program as: record CHECKOUT.
import { type ChildProcess, spawn } from "node:child_process";
import { rmSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { EMBEDDED_NAMESPACE, type Home, locateHome, sessionPaths } from "../../activities/home/index.ts";
import { waitUntil } from "../../activities/platform/index.ts";
import { openLink } from "../../client/engine/link.ts";
import { connect, type Holdfast, type SessionStatus } from "../../client/index.ts";
import { SIGNALS, seatWorkflowId } from "../../workflows/contract/index.ts";
import { startGitHubStandIn } from "../support/github-stand-in.ts";
import { agentSeat, presetFile } from "../support/presets.ts";
import { signal } from "../support/processes.ts";
import { commitFiles, writeFiles } from "../support/repositories.ts";
import { PRINT_REPORT } from "../support/shell-scanner.ts";
import { editTexts, TEST_KEY, writeHistory } from "./history-file.ts";

const scratch = process.cwd();
const sandbox = { network: "none" };
const machine = {
  PATH: `${resolve("bin")}:${process.env.PATH}`,
  HOME: writeFiles(resolve("user"), { key: TEST_KEY }),
  XDG_CACHE_HOME: process.env.XDG_CACHE_HOME,
  HOLDFAST_KEY_FILE: resolve("user/key"),
};

function open(fleet: string, keys: object, env: NodeJS.ProcessEnv): Promise<Holdfast> {
  const presets = { "copied.yaml": presetFile("copied"), "team.yaml": presetFile("team") };
  const files = { "holdfast.yaml": JSON.stringify({ fleet, ...keys }), ...presets };
  return connect({ file: join(writeFiles(resolve(fleet), files), "holdfast.yaml"), env, startEngine: true });
}

async function until(holdfast: Holdfast, predicate: (seat: SessionStatus) => unknown): Promise<SessionStatus> {
  const seat = await waitUntil(async () => (await holdfast.ps()).find(predicate), 180_000);
  if (!seat) throw new Error(`No seat came to ${predicate}`);
  return seat;
}

/** Runs a seat that is suspended, revived, forked, restored and rolled over. */
async function useLongLivedSeat(home: Home): Promise<void> {
  const setup = [{ name: "warm", run: "true", background: true }];
  const heartbeat = { every: "1h", prompt: "Anything new?" };
  const keys = {
    seats: { a: agentSeat("copied", { sandbox, setup, heartbeat, suspend_after: "3s", emit_config: true }) },
  };
  const holdfast = await open("long", keys, { ...machine, HOLDFAST_HOME: home.root });
  await holdfast.up();
  await holdfast.send("a", "Remember this.", { wait: true });
  await until(holdfast, ({ state }) => state === "suspended");
  await holdfast.send("a", "Wake up.", { wait: true });
  await holdfast.fork("a", "b");
  await holdfast.rm(["b"]);

  const { sessionId } = await until(holdfast, ({ lastSnapshot }) => lastSnapshot);
  await holdfast.down();
  rmSync(join(sessionPaths(home, sessionId).home, "conversations"), { recursive: true });
  await holdfast.up();
  await holdfast.decide({ name: "a", choice: "restore", by: "someone" });
  await until(holdfast, ({ state }) => state === "running");

  const link = await openLink({ home: home.root }, machine);
  await link.use(async ({ workflow }) => {
    const seat = workflow.getHandle(seatWorkflowId("long", "a"));
    const { runId } = await seat.describe();
    await seat.signal(SIGNALS.rollOver, { sessionId });
    const hasRolledOver = await waitUntil(async () => (await seat.describe()).runId !== runId, 180_000);
    if (!hasRolledOver) throw new Error("The seat did not roll over.");
  });
  await holdfast.send("a", "And now?", { wait: true });
  await holdfast.rm(["a"]);
}

/** Runs a seat whose turns meet a limit, fail, ask for permission, are interrupted, time out and are checked. */
async function useTurns(home: Home): Promise<void> {
  const keys = { seats: { a: agentSeat("copied", { sandbox, turn_timeout: "15s" }) } };
  const holdfast = await open("turns", keys, { ...machine, HOLDFAST_HOME: home.root });
  const send = (text: string, wait = true) => holdfast.send("a", text, { id: text, wait });
  const error = resolve("turns/a.error");
  await holdfast.up();

  writeFileSync(error, JSON.stringify({ kind: "limit", message: "Used up", until: new Date(Date.now() + 5000) }));
  for (const text of ["Limited.", "Withdrawn."]) await send(text, false);
  await until(holdfast, ({ activity }) => activity === "limited");
  rmSync(error);
  await holdfast.withdraw("a", "Withdrawn.");
  await send("Limited.");

  writeFileSync(error, JSON.stringify({ kind: "billing", message: "No credit" }));
  await send("Unpaid.");
  rmSync(error);
  await holdfast.decide({ name: "a", choice: "retry", by: "someone" });
  await send("Unpaid.");

  await send("use one", false);
  await until(holdfast, ({ decision }) => decision?.reason === "permission");
  await holdfast.decide({ name: "a", choice: "allow", by: "someone" });
  await send("use one");

  await holdfast.send("a", "work");
  await until(holdfast, ({ activity }) => activity === "working");
  await holdfast.interrupt("a");
  await send("work");
  await holdfast.decide({ name: "a", choice: "skip", by: "someone" });
  await holdfast.send("a", "Check it.", { until: "false", maxTurns: 2 });
  await holdfast.rm(["a"]);
}

/**
 * Runs an agent scan of three repositories: one is killed and resumes, one waits out a limit, and one cannot resume and
 * is decided after the run has ended.
 */
async function useAgentScan(home: Home): Promise<void> {
  const notes = writeFiles(resolve("audit/notes"), {});
  const model = (atFirst: string) => ({
    "model.sh": `say usage '"inputTokens":9,"outputTokens":1'; [ "$LAUNCH" != 1 ] || { ${atFirst}; exit 137; }; echo [] >"$REPORT"`,
  });
  commitFiles(resolve("audit/resumed"), model(":"));
  const limit = `say error '"kind":"limit","message":"Used up","until":"2000-01-01T00:00:00Z"'; exit 1`;
  commitFiles(resolve("audit/limited"), model(limit));
  commitFiles(resolve("audit/asked"), model("rm -r ~/conversations/*"));
  const headless = (verb: string) => ["headless-agent.mjs", verb, "{session_id}", "{prompt}"];
  const preset = {
    ...JSON.parse(presetFile("reported")),
    name: "auditor",
    headless: { start: headless("start"), resume: headless("resume") },
    status: ["conversation", "usage"],
  };
  writeFileSync(resolve("audit/auditor.yaml"), JSON.stringify(preset));
  const scan = { agent: "./auditor.yaml", prompt: "Find faults.", repos: ["./resumed", "./limited", "./asked"] };
  const keys = {
    scans: { audit: { ...scan, env: { AGENT_NOTES: notes }, sandbox: { ...sandbox, mounts: [`${notes}:rw`] } } },
  };
  const holdfast = await open("audit", keys, { ...machine, HOLDFAST_HOME: home.root });
  await holdfast.scan("audit");
  await holdfast.decide({ name: "audit/asked", choice: "fresh", by: "someone" });
  await waitUntil(async () => (await holdfast.ps()).length === 0);
}

/** Runs a lead with a clone, which spawns and stops a child, asks a person, is reminded, and reaches its budget. */
async function useTeam(home: Home): Promise<void> {
  commitFiles(resolve("team"), { ".gitignore": "*.jsonl\n" });
  const keys = {
    roles: { worker: agentSeat("team", { sandbox, team: {} }) },
    seats: { lead: agentSeat("team", { sandbox, budget_usd: 1, team: { spawn: ["worker"] } }) },
  };
  const holdfast = await open("team", keys, { ...machine, HOLDFAST_HOME: home.root });
  const call = (tool: string, input: object = {}) => `CALL ${tool} ${JSON.stringify(input)}`;
  const send = (...lines: string[]) => holdfast.send("lead", lines.join("\n"), { wait: true });
  const asks = (reason: string) => until(holdfast, ({ decision }) => decision?.reason === reason);
  await holdfast.up();

  await send(call("ask_human", { question: "Which?" }), call("remind", { after: "1s", text: "Look." }));
  await asks("question");
  await holdfast.decide({ name: "lead", choice: "answer", note: "The first.", by: "someone" });

  const prompt = ["", call("send", { seat: "lead", text: "Halfway.", key: "half" }), "COST 2"].join("\n");
  await send(call("spawn", { role: "worker", name: "a", prompt }), call("note", { text: "Waiting." }), call("list"));
  await asks("budget");
  await holdfast.decide({ name: "lead", choice: "continue", by: "someone" });
  await send("Anything else?");
  await holdfast.down();
  await holdfast.up();
  await send(call("stop", { seat: "a" }), call("stop", { seat: "lead" }));
  await holdfast.rm(["lead"]);
}

/** Runs a fix that follows a scheduled scan: its first patch is rejected, and a person publishes its second. */
async function useFix(home: Home): Promise<void> {
  const github = await startGitHubStandIn();
  await github.createRepo("acme/api");
  const run = `grep acme README.md > todo; ${PRINT_REPORT.replace('"uri":"todo"', '"uri":"README.md"')}`;
  const fixer = 'echo fixed > README.md; [ -s "$HOLDFAST_REJECTION" ] && rm broken || touch broken';
  const fix = { run: fixer, verify: "test ! -e broken", attempts: 2, after_scan: true };
  const keys = {
    secrets: { FORGE_TOKEN: { env: "FORGE_TOKEN" } },
    forges: [{ type: "github", url: github.url, token: "FORGE_TOKEN" }],
    scans: { lint: { run, orgs: [`${github.url}/acme`], schedule: { every: "20s" }, fix } },
  };
  const holdfast = await open("fixing", keys, { ...machine, HOLDFAST_HOME: home.root, FORGE_TOKEN: github.token });
  await holdfast.up();
  await until(holdfast, ({ kind }) => kind === "scan");
  await holdfast.down();
  await until(holdfast, ({ decision }) => decision);
  await holdfast.decide({ name: "lint/api@fix", choice: "publish", by: "someone" });
  await waitUntil(async () => (await holdfast.ps()).length === 0);
  await github.stop();
}

/**
 * Runs a seat from `up` to `rm`, through a resume and a decision, and a scan of one good and one missing repository.
 * Then runs the scenarios above, and returns the environment for a cluster on the same server.
 */
async function useEngine(): Promise<NodeJS.ProcessEnv> {
  const home = locateHome(resolve("disk/engine"));
  commitFiles(resolve("local/api"), { todo: "one\n" });
  const keys = {
    seats: { writer: agentSeat("copied", { sandbox, prompt: "Begin.", setup: ["true", "false"] }) },
    scans: { lint: { run: PRINT_REPORT, repos: ["./api", "file:///missing.git"], setup: ["true"] } },
    notify: [{ command: ["true"], on: ["decision:requested"] }],
  };
  const holdfast = await open("local", keys, { ...machine, HOLDFAST_HOME: home.root });
  await holdfast.up();
  await holdfast.send("writer", "Go on.", { wait: true });
  signal([(await until(holdfast, ({ pid }) => pid)).pid]);
  const { pid, sessionId } = await until(holdfast, (seat) => seat.lastLaunch === "resumed" && seat.state === "running");
  rmSync(join(sessionPaths(home, sessionId).home, "conversations"), { recursive: true });
  signal([pid]);
  await until(holdfast, ({ decision }) => decision);
  await holdfast.scan("lint");
  await holdfast.decide({ name: "writer", choice: "fresh", by: "someone" });
  await until(holdfast, ({ state }) => state === "running");
  await holdfast.down();
  await holdfast.rm(["writer"]);
  await useLongLivedSeat(home);
  await useTurns(home);
  await useTeam(home);
  await useAgentScan(home);
  await useFix(home);

  // Without its supervisor and worker, the engine is a plain Temporal server that a cluster can use.
  const { address, supervisorPid, workerPid } = await holdfast.engine.status();
  signal([supervisorPid, workerPid]);
  const server = { TEMPORAL_ADDRESS: address ?? "", TEMPORAL_NAMESPACE: EMBEDDED_NAMESPACE };
  return { ...machine, ...server, HOLDFAST_STORE: resolve("disk/store") };
}

function startHost(name: string, env: NodeJS.ProcessEnv): ChildProcess {
  return spawn(process.execPath, ["package/dist/holdfast.cjs", "worker", "--name", name], {
    env: { ...env, HOLDFAST_HOME: resolve("disk", name) },
    stdio: ["ignore", "inherit", "inherit"],
  }).once("exit", (code) => code === null || process.exit(1));
}

/** Runs a seat on another host, reads its log from there, and moves the seat once that host is lost. */
async function useCluster(env: NodeJS.ProcessEnv): Promise<void> {
  const worker = startHost("north", env);
  const keys = { seats: { web: { run: "echo up; sleep infinity", sandbox, host_timeout: "5s" } } };
  const holdfast = await open("remote", keys, { ...env, HOLDFAST_HOME: resolve("disk/client") });
  // `up` is refused until the host has joined.
  await waitUntil(() => holdfast.up().catch(() => undefined), 180_000, 1000);
  for await (const _ of holdfast.logs("web"));
  startHost("south", env);
  worker.kill("SIGKILL");
  await until(holdfast, ({ decision }) => decision);
  await holdfast.decide({ name: "web", choice: "fresh", by: "someone" });
  await until(holdfast, ({ state, host }) => state === "running" && host === "south");
  await holdfast.rm(["web"]);
}

async function save(env: NodeJS.ProcessEnv): Promise<void> {
  const folder = writeFiles(resolve("histories"), {});
  const counts = new Map<string, number>();
  const link = await openLink({ home: resolve("disk/client") }, env);
  await link.use(async (client) => {
    for await (const { type, workflowId, runId } of client.workflow.list()) {
      const history = await client.workflow.getHandle(workflowId, runId).fetchHistory();
      editTexts(history, (text) => text.replaceAll(scratch, "/scratch").replaceAll(process.argv[2] ?? "", "/holdfast"));
      counts.set(type, (counts.get(type) ?? 0) + 1);
      writeHistory(join(folder, `${type}-${counts.get(type)}.binpb.gz`), history);
    }
  });
}

const cluster = await useEngine();
await useCluster(cluster);
await save(cluster);
process.exit(0);
