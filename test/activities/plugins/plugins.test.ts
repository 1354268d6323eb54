import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { describe, expect, test } from "vitest";
import { ensureProgram } from "../../../activities/platform/index.ts";
import { inTerminal } from "../../client/cli/drive.ts";
import { ctagsFolder } from "../../support/ctags.ts";
import { eventually, PATH as TEST_PATH, type TestFleet, testHome } from "../../support/fleet.ts";
import { agentSeat } from "../../support/presets.ts";
import { allProcesses, sessionProcesses, signal } from "../../support/processes.ts";
import { commitFiles } from "../../support/repositories.ts";

const { home, fleet: newFleet } = testHome();

/** `on` registers a callback, and `note` makes the sandbox append a word to a file. */
const writePlugin = ({ dir }: TestFleet, body: string) =>
  writeFileSync(
    join(dir, "plugin.mjs"),
    `export default async function (holdfast) {
      const on = holdfast.registerSessionSetup;
      const note = (session, word) => session.exec(["sh", "-c", "cat >> setup.log"], { input: word + "\\n" });
      ${body}
    }`,
  );

async function withPlugin(body: string, seat: Record<string, unknown> = {}) {
  const fleet = await newFleet({ plugins: ["./plugin.mjs"], seats: { a: agentSeat("assigned", seat) } });
  writePlugin(fleet, body);
  return fleet;
}

const failures = async (fleet: TestFleet) =>
  Object.fromEntries(
    (await fleet.events("a", "setup:failed")).map((each) => [each.step, `${each.cause}: ${each.output}`]),
  );

describe.concurrent("a plugin's callbacks", () => {
  test("run in order after the file's steps, once in each sandbox, and again when edited", async () => {
    const plugin = (word: string) => `
      await import("./part.cjs");
      on("first", (session, config) => note(session, [session.name, config.kind, config.env.COLOUR].join(" ")));
      on("first", (session) => note(session, "repeated name"));
      on("second", (session) => note(session, "${word}"));`;
    const fleet = await withPlugin(plugin("second"), { setup: ["echo step >> setup.log"], env: { COLOUR: "red" } });
    writeFileSync(join(fleet.dir, "part.cjs"), 'require("./deeper.cjs");');
    fleet.touch("deeper.cjs");
    await fleet.holdfast.up();
    await fleet.crash("a");
    await fleet.holdfast.down();
    await fleet.holdfast.up();
    expect(fleet.lines("setup.log")).toEqual(["step", "a seat red", "second"]);

    writePlugin(fleet, plugin("edited"));
    expect(await fleet.holdfast.up()).toMatchObject([{ changed: true }]);
    await fleet.holdfast.up({ restart: true });
    expect(fleet.lines("setup.log").slice(3)).toEqual(["edited"]);

    await fleet.holdfast.rm(["a"]);
    await fleet.holdfast.up();
    expect(fleet.lines("setup.log").slice(4)).toEqual(["step", "a seat red", "edited"]);
  });

  test("that throw, throw late, exit or hang are reported and skipped, and the worker survives", async () => {
    const fleet = await withPlugin(`
      on("throws", () => { throw new Error("no luck"); });
      on("late", () => new Promise(() => setTimeout(() => { throw new Error("later"); })));
      on("exits", () => process.exit(0));
      on("spins", () => { for (;;); }, { timeoutMs: 1500 });
      on("command", (session) => session.exec(["sh", "-c", "echo why >&2; exit 3"]));
      on("last", async (session) => note(session, (await session.exec(["false"], { reject: false })).exitCode));`);
    const { workerPid } = await fleet.holdfast.engine.start();
    expect(await fleet.holdfast.up()).toMatchObject([{ state: "running" }]);
    expect(await failures(fleet)).toEqual({
      throws: expect.stringMatching(/^failed: .*no luck \(at .*plugin\.mjs:5:/),
      late: expect.stringContaining("later"),
      exits: expect.stringContaining("it ended its process"),
      spins: expect.stringMatching(/^timed out/),
      command: expect.stringMatching(/why\n.*sh exited with code 3/),
    });
    expect(fleet.lines("setup.log")).toEqual(["1"]);
    expect(await fleet.holdfast.engine.status()).toMatchObject({ workerPid });
  });

  test("that are required and fail keep the agent from starting until the plugin is mended", async () => {
    const fleet = await withPlugin(`on("gate", () => Promise.reject(new Error("closed")), { required: true });`);
    expect(await fleet.holdfast.up()).toMatchObject([{ state: "failed", note: expect.stringContaining("closed") }]);
    expect(fleet.launches("a")).toEqual([]);
    writePlugin(fleet, `on("gate", () => {}, { required: true });`);
    expect(await fleet.holdfast.up()).toMatchObject([{ state: "running", failedSteps: [] }]);
  });

  test("copy out plain files only, through no link and to no place outside the store", async () => {
    const setup = ["mkdir real; echo data > real/file; ln -s real folder; ln -s real/file link; mkfifo pipe"];
    const refused = [
      ["link", "x"],
      ["folder/file", "x"],
      ["pipe", "x"],
      ["real", "x"],
      ["../x", "x"],
      ["real/file", "../x"],
    ];
    const fleet = await withPlugin(
      `on("copy", async (session) => {
        for (const [from, to] of ${JSON.stringify(refused)}) await session.copyOut(from, to).catch((error) => note(session, error.message));
        await note(session, await session.copyOut("real/file", "kept/file"));
      });`,
      { setup },
    );
    await fleet.holdfast.up();
    const key = `copies/${fleet.name}/kept/file`;
    expect(fleet.lines("setup.log")).toEqual([...refused.map(() => expect.stringMatching(/^copyOut /)), key]);
    expect(readFileSync(join(home.store, key), "utf8")).toBe("data\n");
    expect(existsSync(join(home.store, "copies", fleet.name, "x"))).toBe(false);
  });

  test("index each workspace with ctags in the example, whose tool lets an agent query the index", async () => {
    const plugins = [resolve("examples/code-index/index-plugin.mjs")];
    const PATH = `${await ctagsFolder()}:${TEST_PATH}`;
    const scans = { lint: { scanner: "oxlint", repos: ["./api"] } };
    const fleet = await newFleet({ plugins, scans, seats: { a: agentSeat("team", { dir: "." }) } }, { PATH });
    commitFiles(join(fleet.dir, "api"), { "src/a.js": "\nexport function findMe() {}\n" });
    expect(await fleet.holdfast.scan("lint")).toMatchObject({ repos: [{ outcome: "scanned", error: null }] });
    const [start] = await fleet.events("lint/api");
    const index = readFileSync(join(home.store, "copies", fleet.name, "indexes", String(start?.sessionId)), "utf8");
    expect(index).toMatch(/^findMe\t(\.\/)?src\/a\.js\t/m);

    await fleet.holdfast.up();
    // With the source gone, only the index can give the answer.
    rmSync(join(fleet.dir, "api/src"), { recursive: true });
    const calls = ["findMe", "Me"].map((name) => `CALL find_symbol ${JSON.stringify({ name })}`);
    await fleet.holdfast.send("a", calls.join("\n"), { wait: true });
    expect(fleet.calls("a")).toMatchObject([
      { text: expect.stringMatching(/^(\.\/)?api\/src\/a\.js:2$/), isError: false },
      { text: "The index has no symbol named Me.", isError: false },
    ]);
  });

  test.each([
    ["does not parse", "on(((", "does not load"],
    ["throws", `throw new Error("bad day");`, "does not load: bad day"],
    ["exits", "process.exit(0);", "does not load: it ended its process"],
    ["misspells an option", `on("a", () => {}, { require: true });`, '"require" is no option'],
    [
      "gives two tools names that differ only in a hyphen",
      `for (const name of ["a-b", "a_b"]) holdfast.registerAgentTool(name, { description: "A." }, () => {});`,
      'cannot tell the tools "a-b" and "a_b" apart',
    ],
  ])("never run where the plugin %s, and its fleet's `up` says why", async (_, body, message) => {
    const fleet = await withPlugin(body);
    await expect(fleet.holdfast.up()).rejects.toMatchObject({
      code: "invalid-fleet-file",
      message: expect.stringMatching(new RegExp(`holdfast.yaml:\\d+:\\d+: plugins\\[0\\]: .*${message}`)),
    });
    await expect(fleet.holdfast.check()).rejects.toMatchObject({ message: expect.stringContaining(message) });
    expect(await fleet.holdfast.ps()).toEqual([]);
  });

  test("are loaded by `check`, which lets them change nothing", async () => {
    const fleet = await withPlugin(`on("a", () => {});`);
    expect(await fleet.holdfast.check()).toMatchObject({ warnings: [] });
    for (const touch of [`fs.writeFileSync("touched", "")`, `child.execSync("touch touched")`]) {
      writePlugin(
        fleet,
        `const [fs, child] = [await import("node:fs"), await import("node:child_process")]; ${touch};`,
      );
      expect(await fleet.holdfast.check()).toMatchObject({ warnings: [expect.stringContaining("was not checked")] });
    }
    expect(existsSync(join(fleet.dir, "touched"))).toBe(false);
  });
});

test("a callback that the worker's death cuts off ends with it, and runs again only with retryInterrupted", async () => {
  const plugin = (options: string) => `on("slow", async (session) => {
    await note(session, "begun");
    if ((await session.exec(["mkdir", "once"], { reject: false })).exitCode === 0) await session.exec(["sleep", "1000"]);
    await note(session, "ended");
  }, ${options});`;
  const [plain, retried] = await Promise.all([
    withPlugin(plugin("{}")),
    withPlugin(plugin("{ retryInterrupted: true }")),
  ]);
  const sleepers: number[] = [];
  for (const fleet of [plain, retried]) {
    await fleet.holdfast.up({ wait: false });
    const { sessionId } = await eventually(() => fleet.status("a"));
    const sleeper = () => sessionProcesses(sessionId).find(({ argv }) => argv[0] === "sleep") ?? expect.unreachable();
    sleepers.push((await eventually(sleeper)).pid);
  }
  const { workerPid } = await plain.holdfast.engine.status();
  const left = () =>
    allProcesses().filter(
      ({ pid, argv }) =>
        sleepers.includes(pid) || (argv[1]?.endsWith("plugin-process.js") && argv[2] === String(workerPid)),
    );
  expect(left()).toHaveLength(4);
  signal([workerPid]);

  await plain.until("a", { state: "running", failedSteps: ["slow"] });
  await retried.until("a", { state: "running", failedSteps: [] });
  expect(plain.lines("setup.log")).toEqual(["begun"]);
  expect(retried.lines("setup.log")).toEqual(["begun", "begun", "ended"]);
  expect(left()).toEqual([]);
});

test("a plugin's backend runs a seat, `exec` and `attach`, and `down` and `rm` work without the plugin", async () => {
  const fleet = await withPlugin(
    `holdfast.registerSandbox("boxed", {
      inside: { inbox: "/tmp/inbox" },
      wrap: ({ folders, inside }, argv) => [
        "${await ensureProgram("bwrap")}", "--dev-bind", "/", "/", "--tmpfs", "/tmp", "--setenv", "BOXED", "yes",
        ...Object.keys(folders).flatMap((name) => ["--bind", folders[name], inside[name]]),
        "--ro-bind", "${resolve("test/fixtures")}", "${resolve("test/fixtures")}", "--", ...argv,
      ],
    });`,
    { sandbox: { backend: "boxed", network: "host" } },
  );
  const looksBoxed = () => fleet.holdfast.exec("a", ["sh", "-c", '[ "$BOXED" = yes ] && [ -e /tmp/inbox/runner.sh ]']);
  const [{ sessionId } = expect.unreachable()] = await fleet.holdfast.up();
  expect(await fleet.crash("a")).toMatchObject({ state: "running", lastLaunch: "resumed" });
  expect(await looksBoxed()).toBe(0);
  const terminal = await inTerminal(fleet, ["attach", "a"]);
  await terminal.shows("agent: ready");
  await terminal.press("hello", "Enter");
  await eventually(() => expect(fleet.texts("a")).toEqual(["hello"]));
  await terminal.press("C-b", "d");
  await terminal.shows("exit 0");
  await fleet.holdfast.down();
  expect(await looksBoxed()).toBe(0);

  await fleet.holdfast.up();
  rmSync(join(fleet.dir, "plugin.mjs"));
  signal([(await fleet.status("a")).pid]);
  await fleet.until("a", {
    decision: { reason: "pinned-unavailable", message: expect.stringContaining("plugin.mjs") },
  });
  expect(await fleet.holdfast.down()).toMatchObject([{ state: "stopped" }]);
  await fleet.holdfast.rm(["a"]);
  expect(sessionProcesses(sessionId)).toEqual([]);
});
