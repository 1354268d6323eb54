// These tests write the files of calls by hand, as a sandbox can do without the MCP server.

import { execFileSync } from "node:child_process";
import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { locateHome, sessionPaths } from "../../../activities/home/index.ts";
import { callHost } from "../../../activities/tools/call-host.ts";
import { saveToolResult, serveToolCalls, type ToolHandlers } from "../../../activities/tools/index.ts";
import { deleteCall, listCalls, readCall } from "../../../activities/tools/mailbox.ts";
import { CALLS_FOLDER, MAX_CALL_BYTES, RESULTS_FOLDER } from "../../../activities/tools/protocol.ts";
import type { ToolCall, ToolResult } from "../../../workflows/contract/index.ts";
import { scratchFolder } from "../../support/engine-home.ts";
import { eventually } from "../../support/fleet.ts";

const DONE = { text: "Done.", isError: false };
const NOTE = JSON.stringify({ tool: "note", input: { text: "Hello." } });
const PLUGIN_CALL = JSON.stringify({ tool: "lookup", input: {} });

function createSession() {
  const scratch = scratchFolder();
  const paths = sessionPaths(locateHome(join(scratch, "home")), "a");
  const [calls, results] = [join(paths.run, CALLS_FOLDER), join(paths.inbox, RESULTS_FOLDER)];
  for (const folder of [calls, paths.inbox]) mkdirSync(folder, { recursive: true });
  const signalled: ToolCall[] = [];

  return {
    scratch,
    paths,
    calls,
    results,
    signalled,
    write(id: string, text: string): void {
      writeFileSync(join(scratch, id), text);
      renameSync(join(scratch, id), join(calls, id));
    },
    result: (id: string): Promise<ToolResult> =>
      eventually(() => JSON.parse(readFileSync(join(results, id), "utf8")), 10),
    /** Serves the calls as a worker does, and returns a function that stops doing so. */
    serve(handlers: Partial<ToolHandlers> = {}): () => Promise<void> {
      const controller = new AbortController();
      const defaults: ToolHandlers = {
        hasTeam: true,
        pluginTools: ["lookup"],
        loadScrubber: async () => (text) => text,
        async signalWorkflow(call) {
          signalled.push(call);
          await saveToolResult(paths, call.id, DONE);
          return true;
        },
        runPluginTool: async () => DONE,
      };
      const served = serveToolCalls(paths, { ...defaults, ...handlers }, controller.signal);
      const stop = (): Promise<void> => {
        controller.abort();
        return served;
      };
      onTestFinished(stop);
      return stop;
    },
  };
}

const writing = (text: string) => (path: string) => writeFileSync(path, text);
const NESTED = `{"tool":"lookup","input":{"a":${"[".repeat(200_000)}${"]".repeat(200_000)}}}`;

test.each<[string, (path: string, validCall: string) => unknown, string]>([
  ["is empty", writing(""), "malformed"],
  ["is cut short", writing(NOTE.slice(0, -1)), "malformed"],
  ["is null", writing("null"), "malformed"],
  ["has a list as its input", writing('{"tool":"list","input":[]}'), "malformed"],
  ["is nested too deeply", writing(NESTED), "malformed"],
  ["names no tool", writing('{"tool":"constructor","input":{}}'), "no such tool"],
  ["is too long", writing(NOTE + " ".repeat(MAX_CALL_BYTES)), "longer than"],
  ["is a link to a valid call", (path, validCall) => symlinkSync(validCall, path), "not a readable file"],
  ["is a FIFO", (path) => execFileSync("mkfifo", [path]), "not a readable file"],
  [
    "is old",
    (path) => {
      writeFileSync(path, NOTE);
      utimesSync(path, 0, 0);
    },
    "expired",
  ],
])("a call that %s is refused and deleted, and the next is served", async (_, create, message) => {
  const { scratch, calls, signalled, write, result, serve } = createSession();
  const validCall = join(scratch, "valid");
  writeFileSync(validCall, NOTE);
  create(join(calls, "1"), validCall);
  write("2", NOTE);
  serve();
  expect(await result("1")).toEqual({ isError: true, text: expect.stringContaining(message) });
  expect(await result("2")).toEqual(DONE);
  expect(signalled).toMatchObject([{ id: "2" }]);
  await eventually(() => expect(readdirSync(calls)).toEqual([]), 10);
  expect(readFileSync(validCall, "utf8")).toBe(NOTE);
});

test("a link in place of the folder of calls reaches no other session's calls", () => {
  const [own, other] = [createSession(), createSession()];
  other.write("1", NOTE);
  rmSync(own.calls, { recursive: true });
  symlinkSync(other.calls, own.calls);
  expect(listCalls(own.paths)).toEqual([]);
  expect(readCall(own.paths, "1")).toBeUndefined();
  deleteCall(own.paths, "1");
  expect(listCalls(other.paths)).toEqual(["1"]);
});

test("a folder, or a file whose name is no id, is not a call", () => {
  const { paths, calls, write } = createSession();
  mkdirSync(join(calls, "1"));
  for (const name of ["2.claim", ".3", "4".repeat(65), "5"]) write(name, NOTE);
  expect(listCalls(paths)).toEqual(["5"]);
});

test("no field of a call can name its caller, or change its id or tool", async () => {
  const { signalled, write, result, serve } = createSession();
  const claims = { id: "other", sessionId: "b", from: "b", seat: "b" };
  write("1", JSON.stringify({ ...claims, tool: "note", input: { ...claims, tool: "stop", text: "Hello." } }));
  serve();
  await result("1");
  expect(signalled).toEqual([{ id: "1", tool: "note", text: "Hello." }]);
});

test("a session cannot call a tool that its launch was not given", async () => {
  const { signalled, write, result, serve } = createSession();
  write("1", NOTE);
  write("2", PLUGIN_CALL);
  serve({ hasTeam: false, pluginTools: ["other"] });
  for (const id of ["1", "2"])
    expect(await result(id)).toMatchObject({ text: expect.stringContaining("no such tool") });
  expect(signalled).toEqual([]);
});

test("at most four plugin calls run at once, and they hold up no team call", async () => {
  const { write, result, serve } = createSession();
  const pending: ((result: ToolResult) => void)[] = [];
  for (const id of ["1", "2", "3", "4", "5"]) write(id, PLUGIN_CALL);
  serve({ runPluginTool: () => new Promise((resolve) => pending.push(resolve)) });
  await eventually(() => expect(pending).toHaveLength(4), 10);
  write("6", NOTE);
  expect(await result("6")).toEqual(DONE);
  expect(pending).toHaveLength(4);
  pending[0]?.(DONE);
  await eventually(() => expect(pending).toHaveLength(5), 10);
});

test("a flood of calls is taken at a limited rate", async () => {
  const clock = vi.spyOn(performance, "now").mockReturnValue(0);
  onTestFinished(() => clock.mockRestore());
  const { calls, write, serve } = createSession();
  for (let id = 0; id < 210; id++) write(String(id), "{}");
  serve();
  await eventually(() => expect(readdirSync(calls)).toHaveLength(10), 10);
  clock.mockReturnValue(2000);
  await eventually(() => expect(readdirSync(calls)).toHaveLength(6), 10);
});

test("the next worker hands on an unanswered team call under the same id, and does not repeat a plugin's", async () => {
  const { signalled, write, result, serve } = createSession();
  write("1", NOTE);
  write("2", PLUGIN_CALL);
  let begun = 0;
  const neverEnd = (): Promise<never> => new Promise(() => begun++);
  const stop = serve({ signalWorkflow: neverEnd, runPluginTool: neverEnd });
  await eventually(() => expect(begun).toBe(2), 10);
  await stop();

  serve();
  expect(await result("1")).toEqual(DONE);
  expect(signalled).toMatchObject([{ id: "1" }]);
  expect(await result("2")).toEqual({ isError: true, text: expect.stringContaining("It was not run again") });
});

test("a fault in the worker is the call's result", async () => {
  const { write, result, serve } = createSession();
  write("1", NOTE);
  serve({ signalWorkflow: () => Promise.reject(new Error("no server")) });
  expect(await result("1")).toEqual({ isError: true, text: expect.stringMatching(/may or may not .*no server/) });
});

test("a late result does not bring back the folder of a removed session", async () => {
  const { paths } = createSession();
  rmSync(paths.inbox, { recursive: true });
  await saveToolResult(paths, "1", DONE);
  expect(existsSync(paths.inbox)).toBe(false);
});

test.each([
  [true, "nothing is done twice"],
  [false, "runs the tool again"],
])("a call that nobody answers is withdrawn, and says whether it is repeatable (%s)", async (isRepeatable, advice) => {
  const { calls, results } = createSession();
  const tools = [{ name: "a", description: "", inputSchema: {}, isRepeatable }];
  const manifest = { instructions: "", tools, callsFolder: calls, resultsFolder: results };
  const result = await callHost(manifest, { tool: "a", input: {} }, new AbortController().signal, 1);
  expect(result).toEqual({ isError: true, text: expect.stringContaining(advice) });
  expect(readdirSync(calls)).toEqual([]);
});
