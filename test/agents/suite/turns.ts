import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { findApp } from "../../../activities/agents/apps/apps.ts";
import type { Json } from "../../../activities/agents/bridge/json-lines.ts";
import { eventually } from "../../support/fleet.ts";
import type { Reply, Request } from "./model.ts";
import { answerDialog, dialogDrawn } from "./seats.ts";
import { answers, inTwoHours, runHeadless, seatTerminal, usedIn } from "./status.ts";
import type { Bench, Subject } from "./subject.ts";
import type { Trouble } from "./troubles.ts";

const REPLY = 'It said:\n{"event":"turn-start"}\nand no more.';
const INTERRUPTED = { event: "turn-end", interrupted: true };
const NEVER = new Promise<Reply>(() => {});

export function turnTests(subject: Subject, bench: Bench): void {
  const app = findApp(subject.name) ?? expect.unreachable(`${subject.name} is not in the list of apps.`);
  const { guardedShell = subject.shell } = subject;

  /** OpenCode counts from the moment at which it reads `retry-after`, so its time is later by a little. */
  function expectReset({ until }: Json, reset: Date): void {
    if (subject.missesReset) return void expect(until).toBeUndefined();
    expect(Date.parse(until)).toBeGreaterThanOrEqual(reset.getTime());
    expect(Date.parse(until)).toBeLessThan(reset.getTime() + 60_000);
  }

  test("a seat reports how each turn ended, and applies each answer to its own request", async (context) => {
    /** The model's next replies. It repeats the last. */
    let script: (Reply | Promise<Reply>)[] = [];
    const reply = () => (script.length > 1 ? script.shift() : script[0]) ?? NEVER;
    const { fleet, model, paths } = await bench(context, "seats", { reply });
    await fleet.holdfast.up();
    const seat = seatTerminal(await paths());
    const exists = (file: string): boolean => existsSync(join(fleet.dir, file));
    const interrupt = () => seat.press(app.interruptKeys ?? ["Escape"]);
    const ending = async () => (await seat.until("turn-end")).at(-1);
    let turns = 0;
    async function begin(words: string, ...replies: typeof script): Promise<void> {
      script = replies;
      turns++;
      await seat.type(words);
    }
    async function request(command: string): Promise<string> {
      await begin("Run it", { call: guardedShell(command) }, "Done.");
      const { id, input } = (await seat.until("permission")).at(-1);
      expect(input).toBe(command);
      return id;
    }

    await begin("Hello", REPLY);
    const first = await seat.until("turn-end");
    expect(first.at(-1)).toEqual({ event: "turn-end", reply: REPLY });
    expect(usedIn(first)).toMatchObject(answers(1));
    expect(usedIn(first).costUsd > 0).toBe(app.reportsCost);

    await begin("Taken-back", NEVER);
    await eventually(() => expect(model.heard("Taken-back")).toBeDefined());
    await interrupt();
    expect(await ending()).toEqual(INTERRUPTED);

    seat.answer(await request("touch allowed"), "allow");
    expect(await ending()).toEqual({ event: "turn-end", reply: "Done." });

    seat.answer(await request("touch denied"), "deny");
    expect(await ending()).toEqual(subject.stopsWhenDenied ? INTERRUPTED : { event: "turn-end", reply: "Done." });

    // The person is first, and the tool then runs for long.
    const overtaken = await request("touch typed; tail -f /dev/null");
    await answerDialog(fleet, "Enter");
    expect((await seat.until("permission-end")).at(-1)).toEqual({ event: "permission-end", id: overtaken });
    await seat.until("turn-start");
    seat.answer(overtaken, "allow");
    await eventually(() => expect(exists("typed")).toBe(true));
    // Codex would go on without the command after a while.
    script = [NEVER];
    await interrupt();
    expect(await ending()).toEqual(INTERRUPTED);

    await request("touch unanswered");
    await dialogDrawn(fleet);
    await interrupt();
    expect(await ending()).toEqual(INTERRUPTED);
    expect(["allowed", "denied", "unanswered"].filter(exists)).toEqual(["allowed"]);

    const until = inTwoHours();
    const troubles: [Trouble, string][] = [
      [{ trouble: "usage-limit", until }, "limit"],
      [{ trouble: "no-credit" }, "billing"],
      [{ trouble: "bad-key" }, "auth"],
      [{ trouble: "context-full" }, "context"],
      [{ trouble: "overloaded" }, "unavailable"],
    ];
    for (const [trouble, kind] of troubles) {
      if (kind === "context" && subject.compactsForEver) continue;
      await begin("Try it", trouble);
      const [error, end] = (await seat.until("turn-end")).slice(-2);
      expect([error, end]).toEqual([expect.objectContaining({ event: "error", kind }), { event: "turn-end" }]);
      expect(error.promptDropped).toBe(subject.dropsPrompt);
      if (kind === "limit") expectReset(error, until);
    }
    expect(seat.all().filter(({ event }) => event === "turn-end")).toHaveLength(turns);
  });

  test("a headless run reports its trouble, and over a resume counts each answer once", async (context) => {
    const until = inTwoHours();
    const reply = ({ news }: Request): Reply => {
      if (news.includes("Go-on")) return { trouble: "no-credit" };
      return news.includes("Begin") ? { call: subject.shell("true") } : { trouble: "usage-limit", until };
    };
    const { fleet } = await bench(context, "seats", { reply });
    await fleet.holdfast.up();

    const first = await runHeadless(fleet, subject, { token: randomUUID(), prompt: "Begin" });
    expect(first.slice(-2)).toEqual([expect.objectContaining({ kind: "limit" }), { event: "turn-end" }]);
    expect(first.at(-2)).not.toHaveProperty("promptDropped");
    expectReset(first.at(-2), until);

    const token = first.find(({ event }) => event === "conversation").id;
    const second = await runHeadless(fleet, subject, { token, resume: true, prompt: "Go-on" });
    expect(second.slice(-2)).toEqual([expect.objectContaining({ kind: "billing" }), { event: "turn-end" }]);
    expect(second.at(-2).promptDropped).toBe(subject.dropsPrompt);
    expect(usedIn([...first, ...second])).toMatchObject(answers(1));
    expect(usedIn(second).costUsd).toBe(0);
  });
}
