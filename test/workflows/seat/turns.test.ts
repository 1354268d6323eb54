import { existsSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { describe, expect, test } from "vitest";
import { killEngine } from "../../support/engine-home.ts";
import { BIN, eventually, type TestFleet, testHome } from "../../support/fleet.ts";
import { agentSeat } from "../../support/presets.ts";
import { sessionProcesses, signal } from "../../support/processes.ts";

const { home, fleet: newFleet } = testHome();

const NOTIFY = [{ command: "cat >> notified.jsonl" }];
const KEYED = {
  secrets: { AGENT_KEY: { env: "AGENT_KEY" } },
  seats: { a: agentSeat("assigned", { secrets: ["AGENT_KEY"] }) },
};
const notified = (fleet: TestFleet) => fleet.lines("notified.jsonl").map((line) => JSON.parse(line));

async function running(keys: object = {}, env: NodeJS.ProcessEnv = {}) {
  const fleet = await newFleet({ seats: { a: agentSeat() }, ...keys }, env);
  await fleet.holdfast.up();
  return fleet;
}

test("five messages wait out a limit through kill -9 of everything, and are completed once and in order", async () => {
  const fleet = await running();
  const until = new Date(Date.now() + 15_000).toISOString();
  writeFileSync(join(fleet.dir, "a.error"), JSON.stringify({ kind: "limit", message: "Usage limit reached", until }));
  const texts = ["one", "two", "three", "four", "five"];
  for (const text of texts) await fleet.holdfast.send("a", text, { id: text });
  const { sessionId } = await eventually(async () => {
    expect(await fleet.events("a", "turn:failed")).not.toEqual([]);
    return fleet.status("a");
  });

  await killEngine(home, "supervisor", "worker", "server");
  signal(sessionProcesses(sessionId).map(({ pid }) => pid));
  rmSync(join(fleet.dir, "a.error"));
  expect(await fleet.cli(["send", "a", "five", "--id", "five", "--wait"])).toMatchObject({
    exitCode: 0,
    stdout: "Re: five",
  });
  expect(fleet.texts("a").filter((text) => !text.startsWith("[Holdfast]"))).toEqual(texts);
  expect(fleet.messages("a")[1]).toMatchObject({ text: expect.stringMatching(/limit.*continue/), history: ["one"] });
  expect(fleet.messages("a")[1].at).toBeGreaterThan(Date.parse(until));
  expect(await fleet.holdfast.messages("a")).toMatchObject(
    texts.map((id) => ({ id, status: "answered", outcome: "completed" })),
  );
  expect(await fleet.events("a", "decision:requested")).toEqual([]);
});

describe.concurrent("a seat", () => {
  test("that is limited says so in `ps` and `send --wait`, whose `--timeout` leaves the message queued", async () => {
    const fleet = await running();
    const until = new Date(Date.now() + 3_600_000).toISOString();
    writeFileSync(join(fleet.dir, "a.error"), JSON.stringify({ kind: "limit", message: "Usage limit reached", until }));
    await fleet.holdfast.send("a", "one");
    await fleet.until("a", { state: "running", activity: "limited", until });
    expect((await fleet.cli(["ps"])).stdout).toMatch(
      /a +running +limited[\s\S]*Usage limit reached\s+It continues by itself at/,
    );
    expect(await fleet.cli(["send", "a", "two", "--id", "two", "--timeout", "1s"])).toMatchObject({
      exitCode: 1,
      stdout: "",
      stderr: expect.stringMatching(/a is limited until[\s\S]*not answered in time/),
    });

    const waiting = fleet.holdfast.send("a", "two", { id: "two", wait: true });
    expect(await fleet.cli(["messages", "a", "--withdraw", "two"])).toMatchObject({ exitCode: 0 });
    expect(await waiting).toMatchObject({ status: "withdrawn" });
    const [first] = await fleet.holdfast.messages("a");
    expect(first).toMatchObject({ text: "one", outcome: "failed", pending: true, failure: { kind: "limit", until } });
    await expect(fleet.holdfast.withdraw("a", first?.id ?? "")).rejects.toMatchObject({ code: "too-late" });
    await expect(fleet.holdfast.withdraw("a", "other")).rejects.toMatchObject({ code: "not-found" });
    expect(await fleet.holdfast.send("a", "two", { id: "two" })).toMatchObject({ status: "withdrawn" });
    expect(await fleet.status("a")).toMatchObject({ queued: 0 });
  });

  test("with a bad key asks once, and `retry` picks up the key that the shell now has", async () => {
    const fleet = await running({ ...KEYED, notify: NOTIFY }, { AGENT_KEY: "bad-0123456789" });
    const sent = await fleet.cli(["send", "a", "one", "--id", "one", "--wait", "--json"]);
    expect(sent.exitCode).toBe(3);
    expect(sent.json()).toMatchObject({
      status: "delivered",
      outcome: "failed",
      failure: { message: "[redacted] is no key" },
    });
    const { decision } = await fleet.until("a", { state: "awaiting-decision" });
    await eventually(() =>
      expect(notified(fleet)).toMatchObject([{ text: expect.stringContaining(`retry --decision ${decision?.id}`) }]),
    );
    expect(await fleet.cli(["decide", "a", "allow"])).toMatchObject({
      exitCode: 2,
      stderr: expect.stringContaining("retry, skip, stop"),
    });

    await fleet.cli(["decide", "a", "retry"], { env: { AGENT_KEY: "good-0123456789" } });
    expect(await fleet.holdfast.send("a", "one", { id: "one", wait: true })).toMatchObject({ status: "answered" });
    expect(notified(fleet)).toHaveLength(1);
  });

  test.for(["bad-9876543210", "bad-of-another-shell"])(
    "keeps the key that `up` mended, though `retry` comes from a shell with %s",
    async (key) => {
      const fleet = await running(KEYED, { AGENT_KEY: "bad-9876543210" });
      await fleet.holdfast.send("a", "one", { id: "one", wait: true });
      expect((await fleet.cli(["up"], { env: { AGENT_KEY: "good-9876543210" } })).exitCode).toBe(3);
      await fleet.holdfast.up({ renewSecrets: false });
      expect(await fleet.cli(["decide", "a", "retry"], { env: { AGENT_KEY: key } })).toMatchObject({
        stderr: expect.stringContaining("was not taken"),
      });
      expect(await fleet.holdfast.send("a", "one", { id: "one", wait: true })).toMatchObject({ status: "answered" });
    },
  );

  test("whose turn has failed takes an app's command with `--now`, which `send` waits for", async () => {
    const fleet = await running(KEYED, { AGENT_KEY: "bad-1357913579" });
    await fleet.holdfast.send("a", "one", { wait: true });
    expect(await fleet.holdfast.send("a", "/clear", { now: true, wait: true })).toMatchObject({ status: "delivered" });
  });

  test("uses a tool only after `decide allow`, which must name a request that has replaced another", async () => {
    const fleet = await running({ notify: NOTIFY });
    const waiting = fleet.cli(["send", "a", "use first-input then second\u202einput", "--wait"]);
    const { decision: first } = await fleet.until("a", { state: "running", decision: { reason: "permission" } });
    expect((await fleet.cli(["decisions"])).stdout).toMatch(
      new RegExp(`use shell.*│ first-input.*allow --decision ${first?.id}`, "s"),
    );
    await eventually(() => expect(notified(fleet)).toMatchObject([{ decision: { id: first?.id, tool: "shell" } }]));
    expect(JSON.stringify(notified(fleet))).not.toContain("first-input");
    expect(fleet.lines("a.jsonl").join()).not.toContain("isAllowed");
    expect((await fleet.cli(["decide", "a", "allow"])).exitCode).toBe(0);

    const { decision: second } = await fleet.until("a", {
      decision: { message: expect.stringContaining("second\\u202einput") },
    });
    await expect(fleet.holdfast.decide({ name: "a", choice: "allow" })).rejects.toThrow(
      `allow --decision ${second?.id}`,
    );
    expect(await fleet.holdfast.decide({ decision: first?.id, choice: "allow" })).toMatchObject({
      outcome: "already-decided",
    });
    await fleet.holdfast.decide({ decision: second?.id, choice: "deny" });
    expect(await waiting).toMatchObject({
      exitCode: 0,
      stderr: expect.stringContaining("Waiting for the permission decision"),
    });
    expect(fleet.lines("a.jsonl").flatMap((line) => JSON.parse(line).isAllowed ?? [])).toEqual([true, false]);
  });

  test("has its reply piped into another by a shell script, under the id that events show", async () => {
    const fleet = await running({ seats: { a: agentSeat(), b: agentSeat("assigned", { prompt: "Hello" }) } });
    const script = `holdfast() { "$0" "${BIN}" "$@"; }; holdfast send a 'say "one\\ntwo"' --wait | holdfast send b - --wait --json`;
    const { stdout } = await execa("sh", ["-c", script, process.execPath], {
      cwd: fleet.dir,
      env: fleet.env,
      extendEnv: false,
    });
    const usage = { inputTokens: 100, outputTokens: 10, costUsd: 0.01 };
    const sent = JSON.parse(stdout);
    expect(sent).toMatchObject({ status: "answered", reply: "Re: one\ntwo", usage });
    expect((await fleet.events("b", "message:delivered")).at(-1)).toMatchObject({ message: sent.id });
    expect((await fleet.events("b", "turn:done")).at(-1)).toMatchObject({
      outcome: "completed",
      messages: [sent.id],
      usage,
    });
    expect(await fleet.status("b")).toMatchObject({ usage: { inputTokens: 200, costUsd: 0.02 } });
    expect((await fleet.cli(["messages", "b"])).stdout).toMatch(
      /prompt, completed.*\n {2}> Hello\n {2}Re: Hello\n\n.*\n {2}> one\n {2}> two/,
    );
    expect(await fleet.holdfast.messages("b", { last: 1 })).toMatchObject([{ id: sent.id }]);
  });

  test("has its replies scrubbed, without escape codes, sealed in the store, and deleted by `rm`", async () => {
    const fleet = await running(KEYED, { AGENT_KEY: "good-5555555555" });
    const { sessionId } = await fleet.status("a");
    const { reply } = await fleet.holdfast.send("a", 'say "\\u001b[31mpelican \\u0007good-55555\\u001b[0m55555"', {
      wait: true,
    });
    expect(reply).toBe("pelican [redacted]");
    const stored = readdirSync(home.store, { recursive: true, encoding: "utf8" })
      .filter((name) => name.includes(sessionId) && !name.includes(".draft"))
      .map((name) => join(home.store, name))
      .filter((path) => statSync(path).isFile());
    expect(stored.filter((path) => path.endsWith(".reply"))).toHaveLength(1);
    expect(stored.filter((path) => readFileSync(path).includes("pelican"))).toEqual([]);
    await fleet.holdfast.rm(["a"]);
    expect(existsSync(join(home.store, "messages", sessionId))).toBe(false);
  });

  test("takes no command from a pipe", async () => {
    const fleet = await running();
    expect(await fleet.cli(["send", "a", "-", "--wait"], { input: "/clear" })).toMatchObject({
      stdout: expect.stringMatching(/^Re: \[Holdfast\].* \/clear$/),
    });
    expect(await fleet.events("a", "token:captured")).toHaveLength(1);
  });

  test("has disk reserved for its agent's reports, so that a full disk loses no turn's end", async () => {
    const fleet = await running();
    const { stdout } = await fleet.cli(["exec", "a", "--", "sh", "-c", "stat -c '%s %b' /holdfast/run/agent-*.status"]);
    const [size, blocks] = stdout.split(" ").map(Number);
    expect(blocks * 512 - size).toBeGreaterThan(200_000);
  });

  test("is interrupted, which `send --wait` tells with exit 1, and goes on with its queue", async () => {
    const fleet = await running();
    const waiting = fleet.cli(["send", "a", "work", "--wait"]);
    await fleet.until("a", { activity: "working", since: expect.any(String) });
    await fleet.holdfast.send("a", "next", { id: "next" });
    expect(await fleet.cli(["interrupt", "a"])).toMatchObject({
      exitCode: 0,
      stdout: expect.stringContaining("was interrupted"),
    });
    expect(await waiting).toMatchObject({ exitCode: 1, stdout: "", stderr: expect.stringContaining("interrupted") });
    await fleet.holdfast.send("a", "next", { id: "next", wait: true });
    expect(fleet.texts("a")).toEqual(["work", "next"]);
    expect(fleet.launches("a")).toHaveLength(1);
  });

  test("past its `turn_timeout` is interrupted and asks, and `stop` stops it", async () => {
    const fleet = await running({ seats: { a: agentSeat("assigned", { turn_timeout: "1s" }) } });
    expect(await fleet.cli(["send", "a", "work", "--wait"])).toMatchObject({
      exitCode: 3,
      stderr: expect.stringContaining("turn_timeout"),
    });
    await fleet.holdfast.decide({ name: "a", choice: "stop" });
    expect(await fleet.status("a")).toMatchObject({ state: "stopped", pid: null });
  });

  test("is handed the failure of `--until` until the command passes, or its turns are used up", async () => {
    const fleet = await running();
    const until = 'echo x >> tries; echo "only $(wc -l < tries) in $HOLDFAST_NAME"; [ "$(wc -l < tries)" = 2 ]';
    const passed = await fleet.cli(["send", "a", "Fix it", "--until", until, "--json"]);
    expect(passed.exitCode).toBe(0);
    expect(passed.json()).toMatchObject({
      status: "answered",
      check: { result: "passed", turns: 2 },
      usage: { costUsd: 0.02 },
    });
    expect(fleet.texts("a")).toEqual(["Fix it", expect.stringMatching(/failed with exit code 1[\s\S]*\nonly 1 in a$/)]);
    expect(await fleet.cli(["send", "a", "Again", "--until", until, "--max-turns", "2"])).toMatchObject({
      exitCode: 1,
      stderr: expect.stringMatching(/still fails after turn 2\.\s+only 4 in a/),
    });
    expect(fleet.texts("a")).toHaveLength(4);
  });

  test.for([
    [{ until: " " }, "is empty"],
    [{ maxTurns: 3 }, "goes with --until"],
    [{ until: "true", maxTurns: 0 }, "from 1 up"],
    [{ until: "true", now: true }, "--now"],
    [{ timeoutMs: Number.NaN }, "above zero"],
  ] as const)("is sent nothing with %j", async ([options, cause]) => {
    const fleet = await newFleet({ seats: { a: agentSeat() } });
    await expect(fleet.holdfast.send("a", "text", options)).rejects.toThrow(cause);
  });
});
