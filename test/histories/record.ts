// Started by scripts/record-histories.mjs, as: record CHECKOUT. It takes every workflow through its main paths.
import { spawn } from "node:child_process";
import { rmSync } from "node:fs";
import { join, resolve } from "node:path";
import { locateHome } from "../../activities/host/home.ts";
import { EMBEDDED_NAMESPACE } from "../../activities/host/server.ts";
import { waitUntil } from "../../activities/host/wait-until.ts";
import { sessionPaths } from "../../activities/sandbox/session-paths.ts";
import { openLink } from "../../client/engine/link.ts";
import { connect, type Holdfast, type SessionStatus } from "../../client/index.ts";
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
  const files = { "holdfast.yaml": JSON.stringify({ fleet, ...keys }), "copied.yaml": presetFile("copied") };
  return connect({ file: join(writeFiles(resolve(fleet), files), "holdfast.yaml"), env, startEngine: true });
}

async function until(holdfast: Holdfast, isSo: (seat: SessionStatus) => unknown): Promise<SessionStatus> {
  const seat = await waitUntil(async () => (await holdfast.ps()).find(isSo), 180_000);
  if (!seat) throw new Error(`No seat came to ${isSo}`);
  return seat;
}

/** A seat from `up` to `rm`, by way of a resume and a decision, and a run with one good and one missing repository. */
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

  // What is left of the engine is a plain Temporal server.
  const { address, supervisorPid, workerPid } = await holdfast.engine.status();
  signal([supervisorPid, workerPid]);
  const server = { TEMPORAL_ADDRESS: address ?? "", TEMPORAL_NAMESPACE: EMBEDDED_NAMESPACE };
  return { ...machine, ...server, HOLDFAST_STORE: resolve("disk/store") };
}

/** A seat on another host, which is asked for its log. */
async function useCluster(env: NodeJS.ProcessEnv): Promise<void> {
  spawn(process.execPath, ["package/dist/holdfast.cjs", "worker", "--name", "north"], {
    env: { ...env, HOLDFAST_HOME: resolve("disk/north") },
    stdio: ["ignore", "inherit", "inherit"],
  }).once("exit", () => process.exit(1));
  const keys = { seats: { web: { run: "echo up; sleep infinity", sandbox } } };
  const holdfast = await open("remote", keys, { ...env, HOLDFAST_HOME: resolve("disk/client") });
  // It is refused until the host has joined.
  await waitUntil(() => holdfast.up().catch(() => undefined), 180_000, 1000);
  for await (const _ of holdfast.logs("web"));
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
