import { randomBytes } from "node:crypto";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import type { Client } from "@temporalio/client";
import { execa } from "execa";
import { afterAll, expect, vi } from "vitest";
import { stringify } from "yaml";
import { type Home, locateHome, sessionPaths } from "../../activities/home/index.ts";
import { removeTree } from "../../activities/platform/index.ts";
import { openLink } from "../../client/engine/link.ts";
import { isAtRest } from "../../client/engine/session-status.ts";
import { connect, type Holdfast, type SessionEvent, type SessionStatus } from "../../client/index.ts";
import { clearHome } from "./clear-home.ts";
import { PRESETS, type PresetName, presetFile } from "./presets.ts";
import { sessionProcesses, signal } from "./processes.ts";

export const BIN = resolve("dist/holdfast.cjs");
export const PATH = [resolve("test/fixtures"), resolve("node_modules/.bin"), process.env.PATH].join(":");

/** Retries until `check` passes. Unlike the global `expect.poll`, this works in concurrent tests. */
export const eventually = <T>(check: () => T | Promise<T>, interval = 250): Promise<T> =>
  vi.waitFor(check, { timeout: 240_000, interval });

export type TestFleet = Awaited<ReturnType<typeof createFleet>>;

/**
 * Creates a home for the tests of one file, which share its engine. Call it outside any test. Everything that runs in
 * the home is stopped when the file is done.
 */
export function testHome(name = "home") {
  const scratch = realpathSync(mkdtempSync(join(tmpdir(), "holdfast-")));
  const home = locateHome(join(scratch, name));
  return createTestHome(home, scratch, "fleet", async () => {
    await clearHome(home);
    await removeTree(scratch);
  });
}

/**
 * Like `testHome`, for a file that leaves the engine alone and looks only at its own fleets. All such files share one
 * engine, since starting an engine takes seconds.
 */
export function sharedHome() {
  const scratch = process.env.SHARED_SCRATCH ?? expect.unreachable("shared-home-setup.ts has not run.");
  const home = locateHome(join(scratch, "home"));
  return createTestHome(home, scratch, `fleet_${randomBytes(3).toString("hex")}`, async (fleets) => {
    // Stop this file's fleets, so that their heartbeats and restarts do not go on while other files run.
    await Promise.all(fleets.map(({ name }) => bringDown(home, name)));
  });
}

async function bringDown(home: Home, fleet: string): Promise<void> {
  const holdfast = await connect({ home: home.root, fleet, startEngine: true });
  await holdfast.down().finally(() => holdfast.close());
}

function createTestHome(home: Home, scratch: string, prefix: string, clear: (fleets: TestFleet[]) => Promise<void>) {
  const fleets: TestFleet[] = [];
  let count = 0;

  afterAll(async () => {
    await Promise.all(fleets.map(({ holdfast }) => holdfast.close()));
    await clear(fleets);
  });

  return {
    home,
    scratch,
    /** Runs `work` with a client of this home's Temporal server, bypassing the library. */
    async temporal<T>(work: (client: Client) => Promise<T>): Promise<T> {
      const link = await openLink({ home: home.root }, {});
      return link.use(work).finally(() => link.close());
    },
    /** Writes a fleet file with these keys into a folder of its own. Nothing is started. */
    async fleet(keys: object, env: NodeJS.ProcessEnv = {}): Promise<TestFleet> {
      const name = `${prefix}-${++count}`;
      const fleet = await createFleet(home, join(scratch, name), name, env);
      fleets.push(fleet);
      fleet.write(keys);
      return fleet;
    },
  };
}

async function createFleet(home: Home, dir: string, name: string, extraEnv: NodeJS.ProcessEnv) {
  const file = join(dir, "holdfast.yaml");
  const userHome = join(dir, "..", "user");
  // Pass on only these variables. LANG and the rest of the developer's shell are left out on purpose.
  const env = {
    PATH,
    HOME: userHome,
    XDG_CACHE_HOME: process.env.XDG_CACHE_HOME,
    HOLDFAST_HOME: home.root,
    ...extraEnv,
  };
  for (const folder of [dir, userHome]) mkdirSync(folder, { recursive: true });
  for (const preset of Object.keys(PRESETS))
    writeFileSync(join(dir, `${preset}.yaml`), presetFile(preset as PresetName));
  const library = await connect({ file, env, startEngine: true });
  // A test edits its fleet's files in the role of the user, so changes are approved by default. To test an edit by a
  // sandbox, pass `yes: false`.
  const holdfast: Holdfast = {
    ...library,
    up: (options) => library.up({ yes: true, ...options }),
    previewUp: (options) => library.previewUp({ yes: true, ...options }),
    scan: (name, options) => library.scan(name, { yes: true, ...options }),
  };

  const status = async (seat: string): Promise<SessionStatus> =>
    (await holdfast.ps()).find((session) => session.name === seat) ?? expect.unreachable(`${seat} is not listed.`);
  const lines = (path: string): string[] =>
    existsSync(join(dir, path)) ? readFileSync(join(dir, path), "utf8").split("\n").slice(0, -1) : [];
  const notes = (seat: string, kind: string) =>
    lines(`${seat}.jsonl`)
      .map((line) => JSON.parse(line))
      .filter(({ is }) => is === kind);

  return {
    name,
    dir,
    file,
    env,
    holdfast,
    status,
    /** Returns the lines of a file in the fleet's folder, which is also the seats' workspace. */
    lines,
    write: (keys: object) => writeFileSync(file, stringify({ fleet: name, launch_gap: "0s", ...keys })),

    touch: (path: string) => writeFileSync(resolve(dir, path), ""),

    /** Runs the built command in the fleet's folder. `up` and `scan` get `--yes`, unless `yes` is false. */
    async cli(args: string[], options: { input?: string; env?: NodeJS.ProcessEnv; yes?: boolean } = {}) {
      const yes = ["up", "scan"].includes(args[0] ?? "") && options.yes !== false ? ["--yes"] : [];
      const { exitCode, stdout, stderr } = await execa(process.execPath, [BIN, ...args, ...yes], {
        cwd: dir,
        env: { ...env, ...options.env },
        extendEnv: false,
        input: options.input ?? "",
        reject: false,
      });
      return { exitCode, stdout, stderr, json: () => JSON.parse(stdout) };
    },

    /** Waits until the seat's status has these fields, and returns the status. */
    until: (seat: string, fields: object): Promise<SessionStatus> =>
      eventually(async () => {
        const seen = await status(seat);
        expect(seen).toMatchObject(fields);
        return seen;
      }),

    /** Sends kill -9 to the seat's agent, and returns the seat's status once it has restarted or come to rest. */
    async crash(seat: string): Promise<SessionStatus> {
      const { sessionId, restarts } = await status(seat);
      signal(agentPids(sessionId));
      return eventually(async () => {
        const seen = await status(seat);
        expect(seen.state === "running" ? seen.restarts > restarts : isAtRest(seen)).toBe(true);
        return seen;
      });
    },

    async events(seat: string, type?: string): Promise<SessionEvent[]> {
      const events: SessionEvent[] = [];
      for await (const event of holdfast.events({ name: seat })) events.push(event);
      return events.filter((event) => (type ?? event.type) === event.type);
    },

    // These read the test agent's own log, so they do not depend on what Holdfast reports.
    launches: (seat: string) => notes(seat, "launch"),
    messages: (seat: string) => notes(seat, "message"),
    texts: (seat: string): string[] => notes(seat, "message").map(({ text }) => text),
    calls: (seat: string): { tool: string; text: string; isError: boolean }[] => notes(seat, "call"),
    typedIntoDialog: (seat: string) => notes(seat, "typed-into-dialog"),
    /** Ends the turn that the message `work` or `ask` began. */
    release: (seat: string) => writeFileSync(join(dir, `${seat}.go`), ""),
    /** Returns the path of the seat's private home on the host. */
    homeOf: async (seat: string) => sessionPaths(home, (await status(seat)).sessionId).home,
  };
}

/** Returns the pids of a session's test agents, without its probes. */
export function agentPids(sessionId: string): number[] {
  return sessionProcesses(sessionId)
    .filter(({ argv }) => argv[1]?.endsWith("agent.mjs") && ["new", "start", "resume", "fork"].includes(argv[2] ?? ""))
    .map(({ pid }) => pid);
}
