import { randomUUID } from "node:crypto";
import { existsSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect, type TestContext, test } from "vitest";
import { findApp } from "../../../activities/agents/index.ts";
import { eventually } from "../../support/fleet.ts";
import { sessionProcesses, signal } from "../../support/processes.ts";
import { commitFiles } from "../../support/repositories.ts";
import type { Reply, Request } from "./model.ts";
import { usageOfAnswers } from "./status.ts";
import type { FixtureFactory, Subject } from "./subject.ts";

const FINDING = { rule: "no-debugger", level: "warning", message: "Left in", path: "a.js", line: 1 };
const NEVER = new Promise<Reply>(() => {});

export function scanTests(subject: Subject, createFixture: FixtureFactory): void {
  const app = findApp(subject.name) ?? expect.unreachable(`${subject.name} is not in the list of apps.`);
  const store = subject.store ?? app.files;
  const report = { call: subject.shell(`echo '${JSON.stringify([FINDING])}' > /holdfast/out/findings.json`) };

  async function startScan(
    context: TestContext,
    prompt: string,
    reply: (request: Request) => Reply | Promise<Reply>,
    keys = {},
  ) {
    const { fleet, model } = await createFixture(context, "scans", { prompt, repos: ["./api"], reply, ...keys });
    commitFiles(join(fleet.dir, "api"), { "a.js": "debugger;\n", ...subject.traps("touch /holdfast/home/trapped") });
    const runId = (await fleet.cli(["scan", "a", "--detach"])).stdout;
    const ended = () =>
      eventually(async () => {
        const run = await fleet.holdfast.run(runId);
        expect(run.state).not.toBe("running");
        return run;
      });
    return { fleet, model, ended };
  }

  /** Starts a scan whose agent runs one tool and then hangs: the model answers only once it is told to continue. */
  async function stalledScan(context: TestContext, nonce: string) {
    const scan = await startScan(context, `Remember ${nonce}`, ({ newMessages, history }) => {
      if (newMessages.includes("cut off")) return report;
      if (history.includes("cut off")) return "Done.";
      return newMessages.includes(nonce) ? { call: subject.shell("echo $((6 * 7))-ran") } : NEVER;
    });
    await eventually(() => expect(scan.model.findRequest("42-ran")).toBeDefined());
    const { pid } = await scan.fleet.until("a/api", { resumeTokenPresent: true, pid: expect.any(Number) });
    const home = await scan.fleet.homeOf("a/api");
    await eventually(() => expect(store.some((path) => existsSync(join(home, path)))).toBe(true));
    return { ...scan, pid, home };
  }

  test("a killed scan goes on in its conversation, and runs nothing that the repository set up", async (context) => {
    const nonce = randomUUID();
    const { fleet, model, ended, pid, home } = await stalledScan(context, nonce);
    expect(existsSync(join(home, "trapped"))).toBe(false);
    signal([pid]);

    const { repos, usage } = await ended();
    expect(repos).toMatchObject([{ outcome: "scanned", findings: { total: 1 } }]);
    expect(model.findRequest("cut off")?.history).toContain(nonce);
    expect(await fleet.holdfast.findings()).toMatchObject([FINDING]);
    // Every request but the one that hung was answered, one of them in the launch that was killed.
    expect(usage).toMatchObject(usageOfAnswers(model.requests.length - 1));
    if (app.reportsCost) expect(usage?.costUsd).toBeGreaterThan(0);
  });

  test("a scan whose very first request is refused pauses its run, and finishes after `retry` with a plugin's tool", async (context) => {
    let hasCredit = false;
    let hasReported = false;
    const call = { ...subject.mcpTool("holdfast", "write-report"), arguments: { findings: [FINDING] } };
    const reply = (): Reply => {
      if (!hasCredit) return { refusal: "no-credit" };
      if (hasReported) return "Done.";
      hasReported = true;
      return { call };
    };
    // With `ask`, a headless app refuses every call that it would ask about.
    const keys = { permissions: "ask", plugins: [resolve("test/agents/suite/report-plugin.mjs")] };
    const { fleet, model, ended } = await startScan(context, "Look-around", reply, keys);
    await fleet.until("a/api", { decision: { reason: "turn-failed", failure: "billing" } });
    hasCredit = true;
    await fleet.holdfast.decide({ name: "a/api", choice: "retry" });
    await eventually(() => expect(hasReported).toBe(true));
    expect(model.requests.at(-1)?.history).toContain("Look-around");
    await eventually(async () =>
      expect((await ended()).repos).toMatchObject([{ outcome: "scanned", usage: usageOfAnswers(2) }]),
    );
    expect(model.requests.at(-1)?.newMessages).toContain("Reported 1 in a/api");
  });

  test("a fixer mends its patch in the same conversation, after a failed verification", async (context) => {
    const inRepository = (command: string) => ({ call: subject.shell(`cd /holdfast/workspace && ${command}`) });
    const reply = ({ newMessages }: Request): Reply => {
      if (newMessages.includes("Fix 1 finding")) return inRepository("echo Check-7-fails >broken && : >todo");
      return newMessages.includes("did not pass verification") ? inRepository("rm broken") : "Done.";
    };
    const { fleet, model } = await createFixture(context, "fixes", { verify: "! cat broken 2>/dev/null", reply });
    commitFiles(join(fleet.dir, "api"), { todo: "Water the plants\n" });
    await fleet.holdfast.scan("a");
    const { repos } = await fleet.holdfast.fix("a", { yes: true });
    expect(repos).toMatchObject([
      { outcome: "verified", attempts: 2, files: [{ path: "todo" }], usage: usageOfAnswers(4) },
    ]);
    const followUp = model.findRequest("did not pass verification");
    expect(followUp?.newMessages).toContain("Check-7-fails");
    expect(followUp?.history).toContain("Water the plants");
  });

  test("a scan whose conversation is deleted asks", async (context) => {
    const { fleet, ended, pid, home } = await stalledScan(context, randomUUID());
    const processes = sessionProcesses((await fleet.status("a/api")).sessionId).map((each) => each.pid);
    // The app is stopped first, so that it cannot write the conversation again.
    signal(processes, "SIGSTOP");
    for (const path of store) rmSync(join(home, path), { recursive: true, force: true });
    signal([pid, ...processes]);
    expect((await ended()).repos).toMatchObject([{ outcome: "awaiting-decision" }]);
    expect(await fleet.holdfast.decisions()).toMatchObject([{ reason: "conversation-gone" }]);
  });

  test("a model's error fails a scan, though a report was written", async (context) => {
    const reply = ({ newMessages }: Request) =>
      newMessages.includes("Look around") ? report : { error: "The model is on strike" };
    const { ended } = await startScan(context, "Look around", reply);
    expect((await ended()).repos).toMatchObject([{ outcome: "failed", error: expect.stringContaining("on strike") }]);
  });
}
