import { randomUUID } from "node:crypto";
import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { findApp } from "../../../activities/agents/index.ts";
import { eventually, type TestFleet } from "../../support/fleet.ts";
import { signal } from "../../support/processes.ts";
import type { Request } from "./model.ts";
import { type FixtureFactory, type Subject, tmux } from "./subject.ts";

/** Sends kill -9 to the seat's sandbox, and waits until the seat is back in the expected state. */
export async function killSandbox(fleet: TestFleet, expected: object): Promise<void> {
  const { pid, restarts } = await fleet.status("a");
  signal([pid ?? expect.unreachable("It has no sandbox.")]);
  await fleet.until("a", { ...expected, ...("lastLaunch" in expected && { restarts: restarts + 1 }) });
}

export async function waitForDialog(fleet: TestFleet): Promise<void> {
  const hint = /\besc\b(?! (to )?interrupt| to cancel,)|escape\S* (to )?cancel|Allow once/i;
  await eventually(async () => expect(await tmux(fleet, "capture-pane", "-p")).toMatch(hint));
}

/** Presses a key in the seat's terminal, as a person who is attached would, once the dialog is drawn. */
export async function answerDialog(fleet: TestFleet, key: string): Promise<void> {
  await waitForDialog(fleet);
  await tmux(fleet, "send-keys", key);
}

export const RESUMED = { state: "running", lastLaunch: "resumed", activity: "idle" };

export function seatTests(subject: Subject, createFixture: FixtureFactory): void {
  const app = findApp(subject.name) ?? expect.unreachable(`${subject.name} is not in the list of apps.`);

  test("a killed seat remembers, keeps its tools, follows a new conversation, and asks once that is deleted", async (context) => {
    const [first, second] = [randomUUID(), randomUUID()];
    // The first prompt of a launch must find the team tools there, and they must open no dialog.
    const reply = ({ newMessages }: Request) => {
      const text = newMessages.includes(first) ? "Begun" : newMessages.includes("What was it?") && "Resumed";
      return text ? { call: { ...subject.mcpTool("holdfast", "note"), arguments: { text } } } : "Noted.";
    };
    const keys = { prompt: `Remember ${first}`, permissions: "ask", team: {}, reply };
    const { fleet, model } = await createFixture(context, "seats", keys);
    const say = async (words: string): Promise<string> => {
      await fleet.holdfast.send("a", words, { timeoutMs: 240_000 });
      return model.findRequest(words)?.history ?? expect.unreachable(`The model never heard "${words}".`);
    };
    await fleet.holdfast.up();
    await say("Are you there?");
    expect(subject.keys("").model).toContain(model.findRequest(first)?.model);

    await killSandbox(fleet, RESUMED);
    expect((await say("What was it?")).split(first)).toHaveLength(2);
    await eventually(async () =>
      expect(await fleet.events("a", "agent:note")).toMatchObject([{ text: "Begun" }, { text: "Resumed" }]),
    );

    await fleet.holdfast.send("a", subject.clear);
    await say(`Now remember ${second}`);
    await killSandbox(fleet, RESUMED);
    const history = await say("And now?");
    expect(history).toContain(second);
    expect(history).not.toContain(first);

    const home = await fleet.homeOf("a");
    await fleet.holdfast.down();
    for (const path of subject.store ?? app.files) rmSync(join(home, path), { recursive: true, force: true });
    expect(await fleet.holdfast.up()).toMatchObject([{ decision: { reason: "conversation-gone" } }]);
  });

  test("a seat that has had no message starts again, and bypass runs tools without asking", async (context) => {
    const call = subject.shell("touch made");
    const reply = ({ newMessages }: Request) => (newMessages.includes("Create-it") ? { call } : "Done.");
    const { fleet, model } = await createFixture(context, "seats", { permissions: "bypass", reply });
    await fleet.holdfast.up();
    await killSandbox(fleet, { state: "running", activity: "idle", lastLaunch: expect.any(String) });

    const lines = Array.from({ length: 1000 }, (_, n) => `line ${n} ${"x".repeat(50)};`);
    await fleet.holdfast.send("a", ["Create-it", ...lines].join("\n"), { wait: true });
    expect(existsSync(join(fleet.dir, "made"))).toBe(true);
    expect(model.requests.filter(({ newMessages }) => newMessages.includes("Create-it"))).toHaveLength(1);
    expect(model.findRequest("Create-it")?.newMessages).toContain(lines.join("\\n"));
  });

  test("the model gets a message as it was sent, whatever its last word and whichever command came before", async (context) => {
    const { fleet, model } = await createFixture(context, "seats", {});
    await fleet.holdfast.up();
    async function hears(text: string): Promise<string | undefined> {
      expect(await fleet.holdfast.send("a", text, { timeoutMs: 120_000 })).toMatchObject({ status: "answered" });
      return JSON.parse(model.requests.at(-1)?.newMessages.split("\n").at(-1) ?? "").trimEnd();
    }
    expect(await hears("exit")).toMatch(/The message: exit$/);
    const mention = subject.completesMentions ? [] : ["Look at @holdfas"];
    for (const text of [...mention, "It ends with $", "The path is C:\\"]) expect(await hears(text)).toBe(text);
    for (const command of ["/nosuchcommand", "/nosuchcommand with\ntwo lines"]) {
      await fleet.holdfast.send("a", command);
      expect(await hears("Next")).toBe("Next");
    }
  });

  const { guardedShell } = subject;
  if (!guardedShell) return;

  test("a permission dialog is needs-input, and a message waits until a person has answered it", async (context) => {
    const reply = ({ newMessages }: Request) => {
      const file = newMessages.match(/Create-(\w+)/)?.[1];
      return file ? { call: guardedShell(`touch ${file}`) } : "Done.";
    };
    const { fleet, model } = await createFixture(context, "seats", { prompt: "Create-allowed", reply });
    await fleet.holdfast.up();
    await fleet.until("a", { activity: "needs-input" });
    await fleet.holdfast.send("a", "Create-refused");
    await fleet.until("a", { activity: "needs-input", queued: 1 });
    expect(existsSync(join(fleet.dir, "allowed"))).toBe(false);

    await answerDialog(fleet, "Enter");
    await eventually(() => expect(model.findRequest("Create-refused")).toBeDefined());
    expect(existsSync(join(fleet.dir, "allowed"))).toBe(true);
    await fleet.until("a", { activity: "needs-input", queued: 0 });

    await fleet.holdfast.send("a", "Never mind");
    await answerDialog(fleet, "Escape");
    await eventually(() => expect(model.findRequest("Never mind")).toBeDefined());
    expect(existsSync(join(fleet.dir, "refused"))).toBe(false);
  });
}
