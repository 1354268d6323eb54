// What seats of a team hear from each other, and how children follow their parent.
import { describe, expect, test } from "vitest";
import {
  HoldfastError,
  OWN_ID_PREFIX,
  SIGNALS,
  type ToolResult,
  WAIT_SIGNAL,
} from "../../../workflows/contract/index.ts";
import { type ActivityName, createLatch, type Script } from "../../support/fake-host.ts";
import { type Member, team, teamLayer } from "../../support/fake-team.ts";
import { eventually } from "../../support/fleet.ts";
import { HOUR, inMs, type PlanKeys, soon, step, workflowLayer } from "../../support/workflow-layer.ts";

const createFleet = teamLayer(workflowLayer());

const says = (reply: string): Script => ({ onTurn: (agent) => agent.say({ event: "turn-end", reply }) });
const keepsWorking: Script = { onTurn: () => {} };
const containing = (...parts: string[]) => expect.stringMatching(parts.join("[^]*"));
const hasEnded = (seat: Member) =>
  eventually(async () => expect((await seat.handle.describe()).status.name).toBe("COMPLETED"));

async function answerQuestion(seat: Member, question: string): Promise<void> {
  const { decision } = await seat.until({ decision: { message: containing(question) } });
  await seat.handle.signal(SIGNALS.decide, { decision: decision?.id, choice: "answer", note: "Yes." });
}

/** Starts a lead, which spawns the child `w`. */
async function leadWithChild(script: Script, keys: PlanKeys = {}, leadScript: Script = {}) {
  const fleet = createFleet({ worker: [keys, script] });
  const lead = await fleet.start("lead", { team: team({ spawn: ["worker"] }) }, leadScript);
  expect(await lead.call("spawn", { role: "worker", name: "w", prompt: "/quit" })).toMatchObject({ isError: false });
  return { fleet, lead, child: await fleet.seat("w") };
}

describe.concurrent("a child's reply", () => {
  test("comes once, names its sender, and is not replied to", async () => {
    const { lead, child, fleet } = await leadWithChild(says("!done"));
    expect(await lead.hears(1)).toEqual([containing("^\\[Holdfast]", "your child w", "!done$")]);
    expect(await lead.call("spawn", { role: "worker", name: "w", prompt: "again" })).toEqual({
      isError: false,
      text: containing("no second child"),
    });
    await Promise.all([lead.settled(), child.settled()]);
    expect(await child.heard()).toEqual([containing("^\\[Holdfast]", "depth 1", "parent lead", "/quit$")]);
    expect(lead.typed).toHaveLength(1);
    expect(fleet.names()).toEqual(["lead", "w"]);
    expect(lead.eventsOf("message:delivered")).toMatchObject([{ kind: "reply", from: "w" }]);
  });

  test.for<ActivityName>(["readTurns", "postLetter"])(
    "comes once if the child's workflow is lost in %s",
    async (name) => {
      const held = createLatch();
      const { lead, child } = await leadWithChild({ ...says("done"), before: { [name]: held } });
      await child.called(name);
      await child.handle.terminate();
      held.open();
      await child.recover({ do: "resume" });
      await lead.hears(1);
      await child.settled();
      await lead.settled();
      expect(await lead.heard()).toEqual([containing("done$")]);
      expect(child.typed).toHaveLength(1);
    },
  );

  test("waits in the store for a parent whose workflow is lost", async () => {
    const { lead, child } = await leadWithChild(keepsWorking);
    await Promise.all([lead.emitted("child:spawned"), child.hears(1)]);
    await lead.handle.terminate();
    child.agent.say({ event: "turn-end", reply: "done" });
    await child.called("postLetter");
    await child.settled();
    await lead.recover();
    expect(await lead.hears(1)).toEqual([containing("done$")]);
  });

  test("comes from one child if the parent's workflow is lost during the spawn", async () => {
    const fleet = createFleet({ worker: [{}, says("done")] });
    const answer = createLatch();
    const lead = await fleet.start(
      "lead",
      { team: team({ spawn: ["worker"] }) },
      { before: { answerToolCall: answer } },
    );
    const call = lead.call("spawn", { role: "worker", name: "w", prompt: "go" });
    await Promise.all([lead.called("answerToolCall"), lead.emitted("child:spawned")]);
    await lead.handle.terminate();
    await lead.recover();
    answer.open();
    expect(await call).toMatchObject({ isError: false });
    await (await fleet.seat("w")).called("postLetter");
    await lead.hears(1);
    expect(JSON.parse((await lead.call("list")).text)).toMatchObject([
      { name: "w", relation: "child", role: "worker" },
    ]);
  });

  test("only takes longer after a limit, a crash and a roll-over", async () => {
    const { lead, child } = await leadWithChild(keepsWorking);
    await child.hears(1);
    child.agent.fail("limit", { until: inMs(100) });
    await child.hears(2);
    await child.rollOver();
    child.loseBoot();
    await child.hears(3);
    expect(lead.typed).toEqual([]);
    child.agent.say({ event: "turn-end", reply: "at last" });
    expect(await lead.hears(1)).toEqual([containing("at last$")]);
  });

  test("waits for the answer to the child's question, and has what it said before and after", async () => {
    const { lead, child } = await leadWithChild(keepsWorking, { team: team() });
    await child.emitted("message:delivered");
    await child.call("ask_human", { question: "Which?" });
    child.agent.say({ event: "turn-end", reply: "I have asked." });
    const { decision } = await child.until({ activity: "idle", decision: { reason: "question" } });
    await child.settled();
    expect(child.countOf("postLetter")).toBe(0);

    await child.handle.signal(SIGNALS.decide, { decision: decision?.id, choice: "answer", note: "Blue." });
    await child.hears(2);
    child.agent.say({ event: "turn-end", reply: "It is blue." });
    expect(await lead.hears(1)).toEqual([containing("I have asked.", "It is blue.$")]);
  });

  test("has the turn of each answer, also to a question that was asked in one of those", async () => {
    const { lead, child } = await leadWithChild(keepsWorking, { team: team() });
    await child.emitted("message:delivered");
    for (const question of ["Q1", "Q2"]) await child.call("ask_human", { question });
    for (const [index, question] of ["Q1", "Q2", "Q3"].entries()) {
      child.agent.say({ event: "turn-end", reply: `before ${question}` });
      await answerQuestion(child, question);
      await child.emitted("message:delivered", index + 2);
      if (question === "Q1") await child.call("ask_human", { question: "Q3" });
    }
    child.agent.say({ event: "turn-end", reply: "result" });
    expect(await lead.hears(1)).toEqual([containing("before Q1", "before Q2", "before Q3", "result$")]);
  });

  test("does not wait for an answer that a person has withdrawn", async () => {
    const { lead, child } = await leadWithChild(keepsWorking, { team: team() });
    await child.emitted("message:delivered");
    await child.call("ask_human", { question: "Which?" }, "call");
    await answerQuestion(child, "Which");
    await child.until({ queued: 1 });
    await child.handle.signal(SIGNALS.withdraw, { id: `${OWN_ID_PREFIX}answer-call` });
    await child.until({ queued: 0 });
    child.agent.say({ event: "turn-end", reply: "result" });
    expect(await lead.hears(1)).toEqual([containing("the reply from", "may be unfinished", "result$")]);
  });

  test("comes after the last answer even if an earlier turn is interrupted", async () => {
    const { lead, child } = await leadWithChild(keepsWorking, { team: team() });
    await child.emitted("message:delivered");
    await child.call("ask_human", { question: "Which?" });
    await child.interrupt();
    await child.emitted("turn:done");
    await answerQuestion(child, "Which");
    await child.hears(2);
    child.agent.say({ event: "turn-end", reply: "result" });
    expect(await lead.hears(1)).toEqual([containing("the reply from", "may be unfinished", "result$")]);
  });

  test("does not wait for a reminder, and the child is told to send what it finds then", async () => {
    const { lead, child } = await leadWithChild(keepsWorking, { team: team() });
    await child.emitted("message:delivered");
    const { text } = await child.call("remind", { afterMs: 1, text: "Look." });
    expect(text).toEqual(containing("your reply to lead", "later with send"));
    child.agent.say({ event: "turn-end", reply: "Waiting." });
    expect((await child.hears(2))[1]).toEqual(containing("Nobody gets", "send for anything that lead", "Look.$"));
    expect(await lead.hears(1)).toEqual([containing("Waiting.$")]);
  });
});

describe.concurrent("the parent is told of a child", () => {
  test("whose turn a person has interrupted", async () => {
    const { lead, child } = await leadWithChild(keepsWorking);
    await child.until({ activity: "working", queued: 0 });
    await child.interrupt();
    expect(await lead.hears(1)).toEqual([containing("No reply will come from your child w", "interrupted")]);
  });

  test("whose failed turn a person has skipped, and not before", async () => {
    const { lead, child } = await leadWithChild({ onTurn: (agent) => agent.fail("billing") });
    await child.until({ decision: { reason: "turn-failed" } });
    expect(child.countOf("postLetter")).toBe(0);
    await child.decide("turn-failed", "skip");
    expect(await lead.hears(1)).toEqual([containing("No reply will come", "a person gave it up")]);
  });

  test("whose task was withdrawn", async () => {
    const { lead, child } = await leadWithChild({ onLaunch: () => {} });
    await child.handle.signal(SIGNALS.withdraw, { id: "task" });
    expect(await lead.hears(1)).toEqual([containing("No reply will come", "withdrawn")]);
  });

  test("that has failed, and gets the reply too once a person has started it again", async () => {
    const keys = { steps: [step("deps", { required: true })] };
    const { lead, child } = await leadWithChild({ ...says("done"), onStep: (job) => job.end(1) }, keys);
    expect(await lead.hears(1)).toEqual([containing("your child w: it has failed", "deps")]);
    child.script.onStep = undefined;
    // An `up` that does not name the child's session is for a seat of the fleet file with the same name.
    expect(await child.up()).toMatchObject({ state: "failed" });
    await child.up({ sessionId: child.sessionId });
    expect((await lead.hears(2))[1]).toEqual(containing("done$"));
  });

  test("that a person has stopped or removed", async () => {
    const { lead, child } = await leadWithChild(keepsWorking);
    await child.hears(1);
    await child.down();
    await lead.hears(1);
    await child.rm();
    expect(await lead.hears(2)).toEqual([
      containing("it has stopped", "A person"),
      containing("been removed", "No reply"),
    ]);
    expect(await lead.call("list")).toMatchObject({ text: "[]" });
  });

  test("that is removed just as it finishes, after its reply", async () => {
    const readTurns = createLatch();
    const { lead, child } = await leadWithChild({ ...says("done"), before: { readTurns } });
    await child.called("readTurns");
    const removed = child.rm();
    await child.called("endBoot");
    readTurns.open();
    await removed;
    expect(await lead.hears(2)).toEqual([containing("done$"), containing("it has been removed.$")]);
  });
});

describe.concurrent("children", () => {
  test("stop and come back with their parent, unless they were stopped on purpose", async () => {
    const { lead, child, fleet } = await leadWithChild(keepsWorking);
    await lead.call("spawn", { role: "worker", name: "other", prompt: "go" });
    const other = await fleet.seat("other");
    expect(await lead.call("stop", { seat: "other" })).toEqual({
      isError: false,
      text: containing("other is stopped"),
    });
    expect(await lead.call("send", { seat: "other", text: "x", key: "k" })).toMatchObject({ isError: true });
    await child.hears(1);

    await lead.down();
    await child.until({ state: "stopped", team: { stoppedBy: "parent" } });
    await lead.up();
    await child.hears(2);
    child.agent.say({ event: "turn-end", reply: "done" });
    await lead.hears(1);
    await lead.settled();
    expect(await lead.heard()).toEqual([containing("done$")]);
    expect(await other.settled()).toMatchObject({ state: "stopped" });
  });

  test("keep running when their parent is restarted", async () => {
    const { lead, child } = await leadWithChild(keepsWorking);
    await lead.until({ state: "running" });
    await lead.up({ restart: true });
    await lead.settled();
    expect(await child.settled()).toMatchObject({ state: "running" });
    expect(lead.countOf("orderSeats")).toBe(0);
  });

  test("are removed with their parent, and so are theirs", async () => {
    const fleet = createFleet({ worker: [{ team: team({ spawn: ["worker"] }) }, keepsWorking] });
    const lead = await fleet.start("lead", { team: team({ spawn: ["worker"], maxDepth: 2 }) });
    await lead.call("spawn", { role: "worker", name: "child", prompt: "go" });
    const child = await fleet.seat("child");
    await child.call("spawn", { role: "worker", name: "grandchild", prompt: "go" });
    const grandchild = await fleet.seat("grandchild");
    expect(await grandchild.call("spawn", { role: "worker", name: "deep", prompt: "go" })).toEqual({
      isError: true,
      text: containing("depth 3", "max_depth is 2"),
    });
    await lead.rm();
    await Promise.all([child, grandchild].map(hasEnded));
  });

  test("that cannot be started do not keep their parent from being stopped and removed", async () => {
    const spawnChild = (): never => {
      throw new Error("The sandbox was killed.");
    };
    const lead = await createFleet().start("lead", { team: team({ spawn: ["worker"] }) }, { before: { spawnChild } });
    const call = lead.call("spawn", { role: "worker", name: "w", prompt: "go" });
    await lead.called("spawnChild");
    await lead.down();
    expect(await call).toEqual({ isError: true, text: containing("stopped while w was being started") });
    await lead.rm();
  });

  test("that are slow to start are waited for, and then stopped with their parent", async () => {
    const spawnChild = createLatch();
    const fleet = createFleet();
    const lead = await fleet.start("lead", { team: team({ spawn: ["worker"] }) }, { before: { spawnChild } });
    const call = lead.call("spawn", { role: "worker", name: "w", prompt: "go" });
    await lead.called("spawnChild");
    await lead.handle.signal(WAIT_SIGNAL, { call: "spawnChild", cause: "It is slow." });
    const stopped = lead.down();
    await lead.emitted("session:stop");
    spawnChild.open();
    await stopped;
    expect(await call).toMatchObject({ isError: false });
    await (await fleet.seat("w")).until({ state: "stopped" });
  });

  test("never exceed max_children, which leaves out those that are stopped", async () => {
    const fleet = createFleet();
    const lead = await fleet.start("lead", { team: team({ spawn: ["worker"], maxChildren: 2 }) });
    const spawn = (name: string) => lead.call("spawn", { role: "worker", name, prompt: "go" });
    const results = await Promise.all(["a", "b", "c"].map(spawn));
    expect(results.filter(({ isError }) => isError)).toEqual([
      { isError: true, text: containing("max_children is 2") },
    ]);
    await lead.call("stop", { seat: fleet.names()[1] });
    expect(await spawn("d")).toMatchObject({ isError: false });
  });
});

describe.concurrent("send", () => {
  async function twoSeats(script: Script = says("seen"), keys: PlanKeys = {}) {
    const fleet = createFleet();
    const [lead, reviewer] = await Promise.all([
      fleet.start("lead", { team: team({ message: ["reviewer"] }) }),
      fleet.start("reviewer", keys, script),
    ]);
    return { lead, reviewer, fleet };
  }

  test("delivers once for each key, and says so", async () => {
    const { lead, reviewer } = await twoSeats();
    const send = async (text: string, key: string) => (await lead.call("send", { seat: "reviewer", text, key })).text;
    expect(await send("look", "one")).toContain("is queued");
    expect(await send("look", "one")).toContain("not sent again");
    await lead.hears(1);
    expect(await lead.call("send", { seat: "reviewer", text: "other", key: "one" })).toMatchObject({ isError: true });
    await send("look", "two");
    expect(await lead.hears(2)).toEqual([containing("reviewer", '"one"', "seen$"), containing('"two"')]);
    await reviewer.settled();
    expect(await reviewer.heard()).toEqual(Array(2).fill(containing("from the agent lead", "look$")));
  });

  test("is reported as unanswered if its receiver, which has no team, fails before it gets any request", async () => {
    const sent = createLatch();
    const { lead, reviewer } = await twoSeats(
      { onStep: (job) => job.end(1), before: { runStep: sent } },
      { steps: [step("deps", { required: true })] },
    );
    await lead.call("send", { seat: "reviewer", text: "look", key: "k" });
    await reviewer.until({ queued: 1 });
    sent.open();
    expect(await lead.hears(1)).toEqual([containing("reviewer: it has failed", "deps")]);
  });

  test("is reported as unanswered if a person stops its receiver, unless the whole fleet is stopped", async () => {
    const { lead, reviewer } = await twoSeats(keepsWorking);
    await lead.call("send", { seat: "reviewer", text: "look", key: "k" });
    await reviewer.hears(1);
    await reviewer.handle.signal(SIGNALS.order, { id: "all", do: "down", reason: "fleet" });
    await reviewer.until({ state: "stopped" });
    await reviewer.settled();
    expect(reviewer.countOf("postLetter")).toBe(0);
    await reviewer.up();
    await reviewer.down();
    expect(await lead.hears(1)).toEqual([containing("reviewer: it has stopped", "A person")]);
  });

  test("says so if its receiver stops while the call is under way", async () => {
    const sendRequest = createLatch();
    const fleet = createFleet();
    const reviewer = await fleet.start("reviewer");
    const lead = await fleet.start("lead", { team: team({ message: ["reviewer"] }) }, { before: { sendRequest } });
    const call = lead.call("send", { seat: "reviewer", text: "look", key: "k" });
    await lead.called("sendRequest");
    await reviewer.down();
    sendRequest.open();
    expect((await call).text).toContain("Its state is stopped");
  });

  test("does not have its receiver told to use send if that may not", async () => {
    const { lead, reviewer } = await twoSeats(keepsWorking, { team: team() });
    await lead.call("send", { seat: "reviewer", text: "look", key: "k" });
    await reviewer.emitted("message:delivered");
    expect((await reviewer.call("remind", { afterMs: HOUR, text: "x" })).text).toContain("may not message it later");
  });

  test("is reported as unanswered if its receiver is removed, even in the last moment", async () => {
    const destroySandbox = createLatch();
    const { lead, reviewer } = await twoSeats({ before: { destroySandbox } });
    await reviewer.until({ state: "running" });
    const removed = reviewer.rm();
    await reviewer.called("destroySandbox");
    expect(await lead.call("send", { seat: "reviewer", text: "look", key: "k" })).toMatchObject({ isError: false });
    destroySandbox.open();
    await removed;
    expect(await lead.hears(1)).toEqual([containing("reviewer: it has been removed", "No reply will come")]);
  });

  test("reaches no seat that the file does not name, and a seat without a team can call nothing", async () => {
    const { lead, reviewer, fleet } = await twoSeats();
    const stranger = await fleet.start("stranger");
    const results = [
      await lead.call("send", { seat: "stranger", text: "x", key: "k" }),
      await lead.call("stop", { seat: "reviewer" }),
      await lead.call("spawn", { role: "worker", name: "w", prompt: "x" }),
      await reviewer.call("send", { seat: "lead", text: "x", key: "k" }),
    ];
    expect(results.map(({ isError }) => isError)).toEqual([true, true, true, true]);
    expect(await lead.emitted("tool:refused", 3)).toMatchObject([
      { tool: "send" },
      { tool: "stop" },
      { tool: "spawn" },
    ]);
    expect(await stranger.settled()).toMatchObject({ queued: 0 });
    expect([stranger.typed, lead.typed]).toEqual([[], []]);
  });

  test("between two seats that answer each message with another comes to an end", async () => {
    const fleet = createFleet();
    const results: ToolResult[] = [];
    const start = (name: string, other: string): Promise<Member> => {
      const onTurn: Script["onTurn"] = async (agent) => {
        const seat = await fleet.seat(name);
        results.push(await seat.call("send", { seat: other, text: "You go.", key: `${seat.typed.length}` }));
        agent.say("turn-end");
      };
      return fleet.start(name, { team: team({ message: [other] }), limits: { messagesPerHour: 2 } }, { onTurn });
    };
    const seats = await Promise.all([start("a", "b"), start("b", "a")]);
    await seats[0].send("Begin.");
    // Each seat gets two requests and two replies, and the first a person's message too.
    await soon(() => expect(results).toHaveLength(9));
    for (const seat of seats) await seat.until({ activity: "idle", queued: 0 });
    await Promise.all(seats.map((seat) => seat.settled()));
    expect(results.map(({ isError }) => isError).sort()).toEqual([...Array(4).fill(false), ...Array(5).fill(true)]);
  });

  test("survives an error in each activity", async () => {
    const names: ActivityName[] = [
      "spawnChild",
      "describePeers",
      "sendRequest",
      "postLetter",
      "syncSpending",
      "saveOwnMessage",
    ];
    const unfailed = new Set(names);
    const failOnce = (name: ActivityName) => () => {
      if (unfailed.delete(name)) throw new HoldfastError("store-failed", "The bucket is away.");
    };
    const before = Object.fromEntries(names.map((name) => [name, failOnce(name)]));
    const { lead } = await leadWithChild({ ...says("done"), before }, {}, { before });
    await lead.call("send", { seat: "w", text: "more", key: "k" });
    await lead.call("remind", { afterMs: 1, text: "now" });
    await lead.hears(3);
    expect([...unfailed]).toEqual([]);
  });
});

describe.concurrent("a reminder", () => {
  test("is set once, outlives the workflow, and wakes a suspended seat", async () => {
    const seat = await createFleet().start("a", { team: team(), suspendAfterMs: 100 });
    await seat.call("remind", { afterMs: HOUR, text: "later" });
    expect((await seat.call("remind", { afterMs: HOUR, text: "later" })).text).toContain("set already");
    await seat.until({ state: "suspended" });
    await seat.call("remind", { afterMs: 1000, text: "/clear" });
    await seat.handle.terminate();
    await seat.recover({ do: "resume" });
    expect(await seat.hears(1)).toEqual([containing("^\\[Holdfast]", "reminder", "/clear$")]);
    await seat.until({ state: "suspended" });
    expect((await seat.settled()).waits).toHaveLength(1);
  });

  test("and a message share one limit for the hour, of which a person is told", async () => {
    const seat = await createFleet().start("a", { team: team({ message: ["b"] }), limits: { messagesPerHour: 3 } });
    for (const text of ["1", "2", "3"]) await seat.call("remind", { afterMs: HOUR, text });
    const refused = { isError: true, text: containing("3 messages and reminders an hour", "The next is allowed at") };
    expect(await seat.call("remind", { afterMs: HOUR, text: "4" })).toEqual(refused);
    await seat.rollOver();
    expect(await seat.call("send", { seat: "b", text: "x", key: "k" })).toEqual(refused);
    expect(seat.stuck[0]).toMatchObject({ cause: containing("in a loop") });
    expect(await seat.call("note", { text: "Stuck." })).toMatchObject({ isError: false });
    await seat.until({ team: { progress: { text: "Stuck." } }, note: containing("limit of 3", "refused until") });
  });

  test.for<ActivityName>(["record", "answerToolCall"])(
    "is not taken for a repeat by a history that begins in %s",
    async (name) => {
      const script: Script = {};
      const seat = await createFleet().start("a", { team: team(), limits: { messagesPerHour: 2 } }, script);
      await seat.settled();
      const held = createLatch();
      script.before = { [name]: held };
      const result = seat.call("remind", { afterMs: HOUR, text: "later" });
      await seat.called(name, seat.countOf(name) + 1);
      const { runId } = await seat.handle.describe();
      await seat.handle.signal(SIGNALS.rollOver, { sessionId: seat.sessionId });
      if (name === "record") held.open();
      await eventually(async () => expect((await seat.handle.describe()).runId).not.toBe(runId));
      held.open();
      expect((await result).text).toContain("The reminder is set for");
      expect(await seat.call("remind", { afterMs: HOUR, text: "other" })).toMatchObject({ isError: false });
    },
  );
});

describe.concurrent("a question", () => {
  const answer = (seat: Member, decision: string | undefined, note?: string) =>
    seat.handle.signal(SIGNALS.decide, { decision, choice: "answer", note });

  test("holds up neither messages nor a permission, and its whole answer is a message", async () => {
    const seat = await createFleet().start("a", { team: team(), limits: { dialogMs: HOUR } }, keepsWorking);
    await seat.send("work");
    await seat.hears(1);
    for (const question of ["First?", "First?", "Second?"]) await seat.call("ask_human", { question });
    seat.agent.say({ event: "permission", id: "p", tool: "Bash", input: "ls" });
    const { otherDecisions: [first] = [] } = await seat.until({
      state: "running",
      decision: { reason: "permission" },
      otherDecisions: [{ reason: "question", message: "a: it has a question.\nFirst?" }],
    });

    await answer(seat, first?.id);
    await answer(seat, first?.id, `!${"x".repeat(2000)}`);
    await answer(seat, first?.id, "Too late.");
    await seat.decide("permission", "allow");
    await seat.until({ decision: { message: containing("Second") } });
    await seat.decide("question", "dismiss");
    seat.script.onTurn = undefined;
    seat.agent.say({ event: "permission-end", id: "p" }, "turn-end");
    expect(await seat.hears(3)).toEqual([
      "work",
      containing("^\\[Holdfast] A person has answered", "First", "!x{2000}$"),
      containing("No person will answer", "Second"),
    ]);
    expect(await seat.settled()).toMatchObject({ decision: null, queued: 0 });
  });

  test("stays through a restart, is withdrawn by a stop, and is asked again by the next start", async () => {
    const seat = await createFleet().start("a", { team: team() });
    await seat.call("ask_human", { question: "Which?" });
    const { decision } = await seat.until({ state: "running", decision: { reason: "question" } });
    expect(await seat.up({ restart: true })).toMatchObject({ decision });
    await seat.down();
    await seat.until({ decision: null });
    await seat.up();
    await answer(seat, (await seat.until({ decision: { reason: "question" } })).decision?.id, "This.");
    expect(await seat.hears(1)).toEqual([containing("This.$")]);
  });

  test("is dismissed by decision_timeout", async () => {
    const seat = await createFleet().start("a", { team: team(), decisionTimeoutMs: 200 });
    await seat.call("ask_human", { question: "Which?" });
    expect(await seat.hears(1)).toEqual([containing("No person will answer")]);
    expect(await seat.emitted("decision:made")).toMatchObject([{ choice: "dismiss", by: "decision_timeout" }]);
  });
});

describe.concurrent("a budget", () => {
  const costs = (costUsd: number): Script => ({
    onTurn: (agent) => agent.say({ event: "usage", inputTokens: 10, outputTokens: 1, costUsd }, "turn-end"),
  });

  test("holds the queues of a seat and its descendants, also for what a removed one has spent", async () => {
    const fleet = createFleet({ worker: [{}, costs(0.4)] });
    const lead = await fleet.start("lead", { team: team({ spawn: ["worker"] }), budgetUsd: 0.8 });
    await lead.call("spawn", { role: "worker", name: "gone", prompt: "go" });
    await lead.hears(1);
    await (await fleet.seat("gone")).rm();
    await lead.hears(2);

    await lead.call("spawn", { role: "worker", name: "w", prompt: "go" });
    const child = await fleet.seat("w");
    await child.send("more");
    await lead.until({
      state: "awaiting-decision",
      decision: { reason: "budget", message: containing("\\$0.80") },
      queued: 1,
    });
    expect(await child.settled()).toMatchObject({ queued: 1, note: containing("lead has reached its budget") });
    expect(await lead.settled()).toMatchObject({ queued: 1, team: { usage: { costUsd: 0.8, inputTokens: 20 } } });

    await lead.decide("budget", "continue");
    await Promise.all([child.hears(2), lead.hears(3)]);
    await lead.until({ decision: null, team: { usage: { costUsd: 1.2 }, budget: { limitUsd: 0.8, spentUsd: 0.4 } } });
  });

  test("of a seat alone waits for its window, survives a lost workflow, and is raised by up", async () => {
    const seat = await createFleet().start("a", { budgetUsd: 1 }, costs(1));
    await seat.send(["one", "two"]);
    await seat.until({ decision: { reason: "budget" } });
    await seat.handle.terminate();
    await seat.recover();
    const { waits, queued } = await seat.settled();
    expect(queued).toBe(1);
    expect(Math.round(((waits[0] ?? 0) - Date.now()) / HOUR)).toBe(24);

    await seat.up({ plan: { ...seat.upOrder.plan, budgetUsd: 5 } });
    await seat.hears(2);
    await seat.until({ decision: null, state: "running" });
    expect(seat.launches).toHaveLength(1);
  });

  test("is not said to hold the turn that has used it up", async () => {
    const held = createLatch();
    const seat = await createFleet().start("a", { budgetUsd: 1 }, { ...costs(1), before: { readTurns: held } });
    await seat.send("one");
    expect((await seat.until({ decision: { reason: "budget" } })).team?.heldBy).toBeUndefined();
    held.open();
    await seat.until({ state: "awaiting-decision", team: { heldBy: "a" } });
  });

  test("stops the seat and its children on `stop`", async () => {
    const fleet = createFleet({ worker: [{}, costs(2)] });
    const lead = await fleet.start("lead", { team: team({ spawn: ["worker"] }), budgetUsd: 1 });
    await lead.call("spawn", { role: "worker", name: "w", prompt: "go" });
    await lead.decide("budget", "stop");
    await (await fleet.seat("w")).until({ state: "stopped" });
    expect(await lead.settled()).toMatchObject({ state: "stopped", decision: null });
    expect(lead.typed).toEqual([]);
  });
});
