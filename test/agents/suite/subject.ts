import { join } from "node:path";
import type { TestContext } from "vitest";
import { sessionPaths } from "../../../activities/home/index.ts";
import type { TestFleet, testHome } from "../../support/fleet.ts";
import { PRINT_REPORT } from "../../support/shell-scanner.ts";
import { CLIS, type Reply, type Request, startModel, type ToolCall } from "./model.ts";

/** What the suite must know about an app in order to test it. */
export interface Subject {
  name: string;
  /** The session keys that point the app at the model server, with `model` among them, and keep its retries short. */
  keys(url: string): { model: string; args?: string[]; env?: object } & Record<string, unknown>;
  /** The app's errors omit the time at which the mock's usage limit resets. */
  missesReset?: boolean;
  /** The app removes a prompt from the conversation when the model fails on it. */
  dropsPrompt?: boolean;
  /** The app removes a prompt when it is interrupted before the model has begun to answer. */
  interruptDropsPrompt?: boolean;
  /** The app reads `@word` as a reference to any file whose name has that word in it. */
  completesMentions?: boolean;
  /** Variables without which the app's shell tool may drop a command's output. */
  losslessShell?: object;
  /** Denying a command ends the turn. */
  stopsWhenDenied?: boolean;
  /** The variable that takes the API key. */
  keyVariable: string;
  /** Returns the app's tool call for a shell command. */
  shell(command: string): ToolCall;
  /** Returns a call for which the app asks permission. An app that never asks leaves this out. */
  guardedShell?(command: string): ToolCall;
  /** Returns the app's call of an MCP server's tool. */
  mcpTool(server: string, tool: string): ToolCall;
  /** What is typed to begin another conversation. */
  clear: string;
  /** Where the conversations are, for an app whose snapshots copy no files. */
  store?: string[];
  /** Returns files by which a repository would make the app run `command`, as a hook or an MCP server. */
  traps(command: string): Record<string, string>;
  loggedIn?: {
    /** Returns the content of the app's login file, with this token. */
    file(token: string): string;
    /** Returns a command by which the app itself writes this token to its login file. */
    store(token: string): string;
    /** Returns session keys that override `keys`, for an app that would otherwise not use the login. */
    keys?(url: string): object;
  };
}

interface FixtureOptions extends Record<string, unknown> {
  reply?(request: Request): Reply | Promise<Reply>;
  /** With this set, the session has no API key, and the model accepts only this token. */
  loginToken?: string;
  /** Further secrets of the fleet. */
  declared?: object;
  /** Further environment variables of the session. */
  env?: object;
  notify?: object[];
  /** The fleet's plugins. */
  plugins?: string[];
}

/** Runs tmux on the terminal of the seat `a`. */
export async function tmux(fleet: TestFleet, ...args: string[]): Promise<string> {
  const script = '"$HOLDFAST_TERMINAL" -S /holdfast/run/tmux.sock "$@"';
  return (await fleet.cli(["exec", "a", "--", "sh", "-c", script, "tmux", ...args])).stdout;
}

export const DUMMY_KEY = "sk-dummy-0123456789abcdefghijklmnop";

export type FixtureFactory = ReturnType<typeof fixtureFactory>;

/**
 * Returns a function that creates a fleet of one seat or scan, named `a`, with a mock model of its own. With `fixes`,
 * the agent is the fixer of that scan.
 */
export function fixtureFactory(
  subject: Pick<Subject, "name" | "keys" | "keyVariable" | "loggedIn">,
  home: ReturnType<typeof testHome>,
) {
  return async (
    { onTestFinished, task }: TestContext,
    kind: "seats" | "scans" | "fixes",
    { reply = () => "Noted.", loginToken, declared, env, notify, plugins, ...keys }: FixtureOptions,
  ) => {
    const model = await startModel(reply, loginToken);
    const login = loginToken && { secrets: [], ...subject.loggedIn?.keys?.(model.url) };
    // Any other hostname is refused at once. With "*" it would be unreachable, which an app may retry for a minute.
    const sandbox = { network: [new URL(model.url).hostname] };
    const session = {
      agent: subject.name,
      secrets: [subject.keyVariable],
      sandbox,
      ...subject.keys(model.url),
      ...login,
    };
    const own = { ...session, env: { ...session.env, ...env }, ...keys };
    const fleet = await home.fleet(
      {
        secrets: { [subject.keyVariable]: { env: "DUMMY_KEY" }, ...declared },
        notify,
        plugins,
        ...(kind === "fixes"
          ? { scans: { a: { run: PRINT_REPORT, repos: ["./api"], fix: own } } }
          : { [kind]: { a: own } }),
      },
      { PATH: `${join(CLIS, ".bin")}:/usr/bin:/bin`, DUMMY_KEY },
    );
    onTestFinished(async () => {
      if (kind === "seats" && task.result?.state === "fail") {
        const said = await fleet.cli(["exec", "a", "--", "sh", "-c", "tail -n 20 /holdfast/run/*.status"]);
        console.error(await tmux(fleet, "capture-pane", "-p"), said.stdout);
      }
      if (kind === "seats") await fleet.holdfast.down();
      await model.stop();
    });
    const paths = async () => sessionPaths(home.home, (await fleet.status("a")).sessionId);
    return { fleet, model, paths };
  };
}
