import { once } from "node:events";
import { statSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { execa } from "execa";
import { describe, expect, test } from "vitest";
import { inBackground, inTerminal } from "../client/cli/drive.ts";
import { eventually, type TestFleet, testHome } from "../support/fleet.ts";
import { agentSeat } from "../support/presets.ts";
import { sessionProcesses, signal } from "../support/processes.ts";
import { commitFiles, git } from "../support/repositories.ts";
import { PRINT_REPORT } from "../support/shell-scanner.ts";
import { IMAGES, podmanSettings } from "./images.ts";

const home = testHome('a home, with: "marks"');
const fleetOf = (keys: object, image = IMAGES.full) =>
  home.fleet({ defaults: { sandbox: { backend: "container", image } }, ...keys }, podmanSettings());
const shell = (fleet: TestFleet, script: string, input?: string) =>
  fleet.cli(["exec", "a", "--", "sh", "-c", script], { input });

async function containersOf(sessionId: string): Promise<string[]> {
  const { stdout } = await execa("podman", ["ps", "--all", "--quiet", "--filter", `name=${sessionId}`]);
  return stdout.split("\n").filter(Boolean);
}

describe.concurrent("a seat in a container", () => {
  test("keeps its conversation, setup and tools whichever part is killed, and leaves no container", async () => {
    const fleet = await fleetOf({ seats: { a: agentSeat("team", { setup: ["only-in-image >>setups"], team: {} }) } });
    await fleet.holdfast.up();
    await fleet.holdfast.send("a", "hello", { wait: true });
    const { sessionId } = await fleet.status("a");
    const clients = () =>
      sessionProcesses(sessionId).filter(({ argv }) => /podman$|container\.sh$/m.test(argv.join("\n")));

    const kills = [
      async () => signal([(await fleet.status("a")).pid]),
      async () => signal(clients().map(({ pid }) => pid)),
      async () => execa("podman", ["kill", ...(await containersOf(sessionId))]),
    ];
    for (const [index, kill] of kills.entries()) {
      const before = await containersOf(sessionId);
      await kill();
      await fleet.until("a", { state: "running", restarts: index + 1 });
      await eventually(async () => expect(await containersOf(sessionId)).not.toContain(before[0]), 1000);
    }
    const again = 'CALL note {"text":"Still here"}';
    await fleet.holdfast.send("a", again, { wait: true });
    expect(fleet.texts("a")).toEqual(["hello", again]);
    expect(fleet.calls("a")).toMatchObject([{ isError: false }]);
    await fleet.until("a", { progress: { text: "Still here" } });
    expect(await fleet.events("a", "session:resume")).toHaveLength(3);
    expect(fleet.lines("setups")).toEqual(["from the image"]);
    expect(statSync(join(fleet.dir, "setups")).uid).toBe(process.getuid?.());

    await fleet.holdfast.down();
    expect(await containersOf(sessionId)).toEqual([]);
  }, 300_000);

  test("works in a clone of the fleet's repository, fetches from that, and its branch comes out", async () => {
    const fleet = await fleetOf({ seats: { a: agentSeat() } });
    commitFiles(fleet.dir, { ".gitignore": "*.jsonl" });
    await fleet.holdfast.up();
    commitFiles(fleet.dir, { later: "" });
    const commit = "git -c user.name=A -c user.email=a@example.com commit -qm Inside";
    await fleet.holdfast.send("a", `run git pull -q && echo a >new && git add new && ${commit}`, { wait: true });

    expect(git(fleet.dir, "log", "--format=%s", "holdfast/a")).toBe("Inside\nChange\nChange");
    expect((await fleet.holdfast.diff("a")).files).toMatchObject([{ path: "new" }]);
    expect(await fleet.holdfast.rm(["a"])).toHaveLength(1);
  }, 300_000);

  test("reaches only the listed hosts, and cannot write to its image", async () => {
    const server = createServer((_request, response) => response.end("hello")).unref();
    await once(server.listen(0, "127.0.0.1"), "listening");
    const address = `127.0.0.1:${(server.address() as AddressInfo).port}`;
    const fleet = await fleetOf({ seats: { a: { run: "sleep 600", sandbox: { network: [address] } } } });
    await fleet.holdfast.up();

    const { stdout } = await shell(fleet, `curl -s ${address}; echo; curl -s unlisted.test; touch /opt/x 2>&1`);
    expect(stdout).toMatch(/^hello\n.*unlisted\.test.*Read-only file system/s);
    await eventually(async () => expect(await fleet.events("a", "network:denied")).toHaveLength(1));
    await fleet.holdfast.down();
  });
});

test("attach and exec work, and their containers end with them", async () => {
  const run = `read line; trap 'stty size' WINCH; echo "got $line"; while sleep 0.1; do :; done`;
  const fleet = await fleetOf({ seats: { a: { run } } });
  await fleet.holdfast.up();
  const { sessionId } = await fleet.status("a");
  const terminal = await inTerminal(fleet, ["attach", "a"]);
  await terminal.shows("Ctrl-b d detaches");
  await terminal.press("hello", "Enter");
  await terminal.shows("got hello");
  await terminal.resize(120, 41);
  await terminal.shows("40 120");
  await terminal.press("C-b", "d");
  await terminal.shows("exit 0");
  await fleet.holdfast.down();

  const result = await shell(fleet, "only-in-image; cat >&2; exit 7", "typed \x10\x11");
  expect(result).toMatchObject({ exitCode: 7, stdout: "from the image", stderr: "typed \x10\x11" });
  expect(await containersOf(sessionId)).toEqual([]);

  const { child, output } = inBackground(fleet, ["exec", "a", "--", "sh", "-c", "echo begun; sleep 600"]);
  await expect.poll(output).toContain("begun");
  child.kill("SIGKILL");
  await eventually(async () => expect(await containersOf(sessionId)).toEqual([]), 1000);
}, 300_000);

describe.concurrent("a scan in a container", () => {
  test("gives its findings, and is repeated only for a new image", async () => {
    const image = "localhost/holdfast-test:rebuilt";
    await execa("podman", ["tag", IMAGES.small, image]);
    const fleet = await fleetOf({ scans: { s: { run: PRINT_REPORT, rescan: "changed", repos: ["./api"] } } }, image);
    commitFiles(join(fleet.dir, "api"), { todo: "mend this\n" });
    const outcome = async () => (await fleet.holdfast.scan("s")).repos[0]?.outcome;

    const first = await outcome();
    expect(await fleet.holdfast.findings()).toMatchObject([{ message: "mend this" }]);
    expect(await outcome()).toBe("unchanged");
    await execa("podman", ["tag", IMAGES.full, image]);
    expect(await outcome()).toBe(first);
  }, 300_000);

  test("fails when it has too many processes", async () => {
    const run = "for i in $(seq 1100); do sleep 600 & done; wait";
    const fleet = await fleetOf({ scans: { s: { run, repos: ["./api"] } } });
    commitFiles(join(fleet.dir, "api"), { todo: "" });
    const { repos } = await fleet.holdfast.scan("s");
    expect(repos).toMatchObject([{ outcome: "failed", error: expect.stringContaining("limit of 1024 processes") }]);
  });
});

test.concurrent.for<[string, string, object, string]>([
  ["is missing", "localhost/absent", { run: "true" }, "podman has no image localhost/absent"],
  ["has no shell", IMAGES.empty, { run: "true" }, "lacks /bin/sh,"],
  ["lacks programs", IMAGES.small, { agent: "claude" }, "lacks tmux, socat, node, claude,"],
])("nothing starts where the image %s", async ([, image, seat, message]) => {
  const fleet = await fleetOf({ seats: { a: seat } }, image);
  await expect(fleet.holdfast.up()).rejects.toMatchObject({
    code: "missing-program",
    message: expect.stringContaining(message),
  });
  expect(await fleet.holdfast.ps()).toEqual([]);
});
