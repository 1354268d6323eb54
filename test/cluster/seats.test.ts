import { readFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { findLiveProcess, sessionPaths } from "../../activities/home/index.ts";
import { agentPids, eventually, type TestFleet } from "../support/fleet.ts";
import { agentSeat } from "../support/presets.ts";
import { commitFiles, git, writeFiles } from "../support/repositories.ts";
import { type TestHost, testCluster } from "./cluster.ts";
import { eventuallySlow } from "./servers.ts";

const cluster = testCluster("folder");
let north: TestHost;
let south: TestHost;

beforeAll(async () => {
  north = await cluster.host("north", { labels: ["gpu", "pool"], env: { TOKEN: "norths-own-secret" } });
  south = await cluster.host("south", { labels: ["pool"] });
});

const eventTypes = async (fleet: TestFleet, seat: string): Promise<string[]> =>
  (await fleet.events(seat)).map(({ type }) => type);

describe("from a machine that is no host", () => {
  test("seats are spread or pinned, and are talked to, read and removed", async () => {
    const fleet = await cluster.fleet({});
    commitFiles(join(fleet.dir, "api"), { todo: "one\n" });
    const run = 'echo "token: $TOKEN"; seq 9000; echo left > unsaved; exec sleep 999';
    fleet.write({
      secrets: { TOKEN: { env: "TOKEN" } },
      seats: {
        talker: agentSeat("assigned"),
        ...Object.fromEntries(["a", "b", "c"].map((name) => [name, { run: "sleep 999" }])),
        pinned: { run, repo: "./api", host: "gpu", secrets: ["TOKEN"] },
      },
    });
    const seats = await fleet.holdfast.up();
    expect(seats.map(({ state, pid }) => [state, pid])).toEqual(seats.map(() => ["running", null]));
    expect(new Set(seats.map(({ host }) => host))).toEqual(new Set(["north", "south"]));
    expect((await fleet.cli(["ps"])).stdout).toMatch(/HOST.*pinned +running [^\n]* north/s);
    expect(await fleet.holdfast.send("talker", "hello", { wait: true })).toMatchObject({ status: "answered" });
    expect(fleet.texts("talker")).toEqual(["hello"]);

    expect(await fleet.holdfast.screen("pinned")).toMatchObject({ live: true, text: expect.stringContaining("9000") });
    const { stdout: log } = await fleet.cli(["logs", "pinned"]);
    expect(log).toMatch(/token: \S+/);
    expect(log).not.toContain("norths-own-secret");
    expect(log.match(/^\d+$/gm)).toEqual(Array.from({ length: 9000 }, (_, index) => String(index + 1)));

    for (const command of [
      ["attach", "pinned"],
      ["exec", "pinned", "--", "true"],
    ]) {
      expect(await fleet.cli(command)).toMatchObject({ exitCode: 2, stderr: expect.stringContaining("On north") });
    }
    const there = { env: { HOLDFAST_HOME: north.home.root } };
    expect(await fleet.cli(["exec", "pinned", "--", "cat", "unsaved"], there)).toMatchObject({ stdout: "left" });
    await eventuallySlow(() => expect(findLiveProcess(north.home, "proxy")).toBeDefined());

    expect((await fleet.holdfast.diff("pinned")).patch).toContain("+left");
    await expect(fleet.holdfast.rm(["pinned"])).rejects.toMatchObject({ code: "unpushed-work" });
    const following = (async () => {
      let text = "";
      for await (const piece of fleet.holdfast.logs("pinned", { follow: true })) text += piece;
      return text;
    })();
    await fleet.holdfast.rm(
      seats.map(({ name }) => name),
      { force: true },
    );
    const { stdout: whole } = await fleet.cli(["logs", "pinned"]);
    expect(whole.slice(0, log.length)).toBe(log);
    expect((await following).trimEnd()).toBe(whole);
    expect([...north.sessions(), ...south.sessions()]).toEqual([]);
  });

  test("what cannot work says why", async () => {
    const fleet = await cluster.fleet({
      seats: {
        nowhere: { run: "sleep 999", host: "arm" },
        absent: { run: "sleep 999", dir: "/no/such/folder" },
        exposing: { run: "sleep 999", dir: north.home.root, host: "north" },
      },
    });
    expect((await fleet.cli(["up", "--no-wait"])).stderr).toContain("north (gpu, pool), south (pool)");
    await fleet.until("nowhere", { state: "starting", host: null, note: expect.stringContaining("label arm") });
    await fleet.until("absent", { state: "failed", note: "/no/such/folder does not exist." });
    await fleet.until("exposing", { state: "failed", note: expect.stringContaining("Holdfast's own state") });
    await fleet.holdfast.rm(["nowhere", "absent", "exposing"]);

    const refusals: [string[], NodeJS.ProcessEnv, string][] = [
      [["up"], { HOLDFAST_STORE: join(cluster.scratch, "other-store") }, "uses another store"],
      [["worker", "--name", "north"], {}, "already up"],
      [["worker", "--name", "east"], { HOLDFAST_HOME: north.home.root }, "already runs"],
      [["worker", "--label", "two words"], {}, "cannot be a name or a label"],
      [["worker"], { TEMPORAL_ADDRESS: "" }, "TEMPORAL_ADDRESS names none"],
    ];
    for (const [args, env, cause] of refusals) {
      expect(await fleet.cli(args, { env })).toMatchObject({ exitCode: 2, stderr: expect.stringContaining(cause) });
    }
  });
});

describe("a lost host", () => {
  test.each(["killed", "frozen"])(
    "whose worker was %s: its seats ask, and each answer holds when it returns",
    async (how) => {
      const label = `was-${how}`;
      const lost = await cluster.host(how, { labels: [label] });
      const names = ["undecided", "moved", "stopped", "downed", "removed", "patient"];
      const seat = (name: string) =>
        agentSeat("assigned", { host: label, host_timeout: name === "patient" ? "1h" : "1s" });
      const fleet = await cluster.fleet({ seats: Object.fromEntries(names.map((name) => [name, seat(name)])) });
      const ids = Object.fromEntries((await fleet.holdfast.up()).map(({ name, sessionId }) => [name, sessionId]));
      const pidsOf = (name: string): number[] => agentPids(ids[name] ?? "");
      for (const name of ["moved", "stopped"]) await fleet.holdfast.send(name, "first", { wait: true });
      const before = Object.fromEntries(names.map((name) => [name, pidsOf(name)]));
      const spare = await cluster.host(`spare-${how}`, { labels: [label] });

      if (how === "killed") await lost.killWorker();
      else lost.freeze();
      await fleet.until("patient", { state: "unknown", note: `Its host, ${how}, does not answer.` });
      for (const name of names.slice(0, -1)) await fleet.until(name, { state: "awaiting-decision" });
      expect((await fleet.status("moved")).decision).toMatchObject({
        reason: "host-lost",
        choices: ["fresh", "retry", "stop"],
        message: expect.stringContaining(`leaves the workspace and the conversation behind on ${how}`),
      });
      expect((await fleet.cli(["logs", "moved"])).stderr).toContain("does not answer");

      for (const name of ["undecided", "moved"]) await fleet.holdfast.send(name, "meanwhile");
      expect(await fleet.holdfast.decide({ name: "moved", choice: "fresh" })).toMatchObject({ outcome: "applied" });
      await fleet.holdfast.decide({ name: "stopped", choice: "stop" });
      expect(await fleet.holdfast.down(["downed"])).toMatchObject([{ state: "stopped" }]);
      await fleet.holdfast.rm(["removed"]);
      await fleet.until("stopped", { state: "stopped", host: how });
      await fleet.until("moved", {
        state: "running",
        host: spare.name,
        lastLaunch: "fresh",
        queued: 0,
        sessionId: ids.moved,
      });
      expect(pidsOf("moved")).toHaveLength(2);
      const question = (await fleet.status("undecided")).decision?.id;

      if (how === "killed") await lost.start();
      else lost.thaw();
      for (const name of ["undecided", "patient"]) {
        await fleet.until(name, { state: "running", decision: null, queued: 0, restarts: 0 });
        expect(pidsOf(name)).toEqual(before[name]);
      }
      expect(await fleet.holdfast.decide({ decision: question, choice: "fresh" })).toMatchObject({
        outcome: "withdrawn",
      });
      expect(["stopped", "downed", "removed"].flatMap(pidsOf)).toEqual([]);
      expect(pidsOf("moved")).toHaveLength(1);
      expect(pidsOf("moved")).not.toEqual(before.moved);
      expect(fleet.texts("undecided")).toEqual(["meanwhile"]);
      expect(fleet.texts("moved")).toEqual(["first", "meanwhile"]);
      expect(lost.sessions()).toContain(ids.moved);
      expect(lost.sessions()).not.toContain(ids.removed);
      expect(await eventTypes(fleet, "undecided")).toContain("decision:withdrawn");
      expect(await eventTypes(fleet, "downed")).toContain("session:stop");
      expect(await eventTypes(fleet, "patient")).not.toContain("decision:requested");
      const events = await fleet.events("moved");
      expect(events.map(({ seq }) => seq)).toEqual(events.map((_, index) => index + 1));

      expect(await fleet.holdfast.up({ seats: ["stopped"] })).toMatchObject([{ host: how, lastLaunch: "resumed" }]);
      await Promise.all([lost.powerOff(), spare.powerOff()]);
    },
  );
});

test("a child stays on its parent's host, messages cross hosts, and after a lost host each reply says where the work is", async () => {
  const lost = await cluster.host("team-lost", { labels: ["crew"] });
  const fleet = await cluster.fleet({});
  const repo = join(fleet.dir, "api");
  commitFiles(repo, { todo: "one\n" });
  writeFiles(fleet.env.HOME, { ".gitconfig": "[user]\nname = Ada\nemail = ada@example.com\n" });
  const member = (keys: object) => agentSeat("team", { repo, host_timeout: "1s", ...keys });
  fleet.write({
    roles: { worker: member({}) },
    seats: {
      lead: member({ host: "crew", team: { spawn: ["worker"], message: ["reviewer"] } }),
      reviewer: agentSeat("team", { dir: ".", host: "south" }),
    },
  });
  await fleet.holdfast.up();
  // These two are idle, so the placer would prefer either to a host that has the lead.
  const spares = await Promise.all(["a", "b"].map((name) => cluster.host(`team-${name}`, { labels: ["crew"] })));
  const leadRuns = (...script: string[]) => fleet.holdfast.send("lead", script.join("\n"), { wait: true });
  const spawn = (name: string, prompt: string) => `CALL spawn ${JSON.stringify({ role: "worker", name, prompt })}`;
  const send = (seat: string, text: string) => `CALL send ${JSON.stringify({ seat, text, key: text })}`;
  const commit = (name: string) =>
    `Commit.\nRUN touch ${name} && git add ${name} && git commit -qm ${name}\nSAY ${name}-done`;
  /** Waits until the lead's agent has logged exactly one message with these words, and returns that message. */
  const heard = (words: string): Promise<string> =>
    eventually(async () => {
      const { host, sessionId } = await fleet.status("lead");
      const { home } = [lost, ...spares].find(({ name }) => name === host) ?? expect.unreachable();
      const log = readFileSync(join(sessionPaths(home, sessionId).workspace, "lead.jsonl"), "utf8");
      const notes = log
        .split("\n")
        .slice(0, -1)
        .map((line) => JSON.parse(line));
      const found = notes.filter(({ is, text }) => is === "message" && text.includes(words) && !text.includes("CALL"));
      expect(found, log).toHaveLength(1);
      return found[0].text;
    });

  const children = ["moved", "left", "stopped"];
  await leadRuns(...children.map((name) => spawn(name, "Work.\nWAIT")), send("reviewer", "Review.\nSAY approved"));
  expect(await heard("approved")).toContain("the reply from the agent reviewer");
  expect(await fleet.status("reviewer")).toMatchObject({ host: "south" });
  for (const name of children) await fleet.until(name, { host: lost.name, parent: "lead", activity: "working" });

  await lost.killWorker();
  for (const name of ["lead", ...children]) await fleet.until(name, { decision: { reason: "host-lost" } });
  await fleet.holdfast.decide({ name: "lead", choice: "fresh" });
  const { host } = await fleet.until("lead", { state: "running", lastLaunch: "fresh" });
  await fleet.holdfast.decide({ name: "moved", choice: "fresh" });
  await fleet.holdfast.decide({ name: "stopped", choice: "stop" });
  await fleet.until("moved", { state: "running", lastLaunch: "fresh", host });
  await heard("No reply will come from your child moved to its task");
  expect(await heard("news of your child stopped")).toContain("Its host, team-lost, does not answer.");

  await leadRuns(send("moved", commit("again")));
  const [, merge] = /run: (.*) \(in your workspace\)/.exec(await heard("again-done")) ?? [];
  await leadRuns(`RUN ${merge}`);
  await eventually(() => expect(git(repo, "ls-tree", "--name-only", "holdfast/lead")).toBe("again\ntodo"));

  await lost.start();
  const { sessionId } = await fleet.until("left", { state: "running", host: lost.name, decision: null });
  fleet.touch(join(sessionPaths(lost.home, sessionId).workspace, "left.go"));
  expect(await heard("the reply from your child left")).toContain(`its branch holdfast/left is in ${repo} there`);
  await Promise.all([lost, ...spares].map((each) => each.powerOff()));
});
