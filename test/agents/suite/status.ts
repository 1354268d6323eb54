// Drives an app past the host, and reads the status lines that it writes.

import { mkdirSync, readdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import type { Order } from "../../../activities/agents/apps/app.ts";
import type { Json } from "../../../activities/agents/bridge/json-lines.ts";
import type { SessionPaths } from "../../../activities/sandbox/session-paths.ts";
import { eventually, type TestFleet } from "../../support/fleet.ts";
import { USAGE } from "./model.ts";
import { tmux } from "./subject.ts";

/** The host's pause between the keys of an interruption. */
const KEY_GAP_MS = 300;

/** On a whole second, as providers give it. */
export const inTwoHours = (): Date => new Date((Math.floor(Date.now() / 1000) + 7200) * 1000);

/** The tokens of so many of the model's answers. */
export const answers = (count: number) => ({
  inputTokens: count * USAGE.input_tokens,
  outputTokens: count * USAGE.output_tokens,
});

export function usedIn(lines: Json[]) {
  const sum = (field: string): number => lines.reduce((total, line) => total + (line[field] ?? 0), 0);
  return { inputTokens: sum("inputTokens"), outputTokens: sum("outputTokens"), costUsd: sum("costUsd") };
}

const parseLines = (text: string): Json[] =>
  text
    .split("\n")
    .slice(0, -1)
    .map((line) => JSON.parse(line));

/** The terminal and the status file of the seat `a`, which has been launched once. */
export function seatTerminal(fleet: TestFleet, paths: SessionPaths) {
  const status = readdirSync(paths.run).find((name) => /^agent-\d+\.status$/.test(name)) ?? "";
  const all = (): Json[] => parseLines(readFileSync(join(paths.run, status), "utf8"));
  const screen = (): Promise<string> => tmux(fleet, "capture-pane", "-p");
  let read = 0;

  return {
    all,

    /** Waits for the next line of this event, and gives the lines up to it. */
    until: (event: string): Promise<Json[]> =>
      eventually(() => {
        const lines = all().slice(read);
        const count = lines.findIndex((line) => line.event === event) + 1;
        expect(count, `${event} in ${JSON.stringify(lines)}`).toBeGreaterThan(0);
        read += count;
        return lines.slice(0, count);
      }, 50),

    /** Types a prompt as a person would, and so adds it to whatever stands in the input box. */
    async type(words: string): Promise<void> {
      await eventually(() => expect(all().findLast(({ event }) => event !== "usage").event).toMatch(/ready|turn-end/));
      const tag = `#${read}#`;
      await tmux(fleet, "set-buffer", `${words} ${tag}`, ";", "paste-buffer", "-dp");
      await eventually(async () => expect(await screen()).toContain(tag));
      await tmux(fleet, "send-keys", "Enter");
    },

    async press(keys: readonly string[]): Promise<void> {
      const presses = keys.map((key) => `"$HOLDFAST_TERMINAL" -S /holdfast/run/tmux.sock send-keys ${key}`);
      await fleet.cli(["exec", "a", "--", "sh", "-c", presses.join(`; sleep ${KEY_GAP_MS / 1000}; `)]);
    },

    answer(id: string, answer: "allow" | "deny"): void {
      const folder = join(paths.inbox, status.replace(/status$/, "answers"));
      mkdirSync(folder, { recursive: true });
      writeFileSync(join(folder, ".draft"), `${answer}\n`);
      renameSync(join(folder, ".draft"), join(folder, id));
    },
  };
}

/** Runs the app as a scan would, in the sandbox of the seat `a`, and gives its status lines. */
export async function runHeadless(
  fleet: TestFleet,
  app: string,
  { prompt, ...given }: Partial<Order> & { prompt: string },
): Promise<Json[]> {
  const order = {
    token: null,
    resume: false,
    fork: false,
    args: [],
    permissions: "bypass",
    inUserHome: false,
    ...given,
  };
  const script = `mkdir -p /tmp/scan && export HOLDFAST_STATUS_FILE=/tmp/scan/agent.status && : >$HOLDFAST_STATUS_FILE
    node "$HOLDFAST_INBOX/bridge.mjs" headless "$@"; cat $HOLDFAST_STATUS_FILE; echo .`;
  const command = ["sh", "-c", script, "sh", app, JSON.stringify(order), prompt];
  return parseLines((await fleet.cli(["exec", "a", "--", ...command])).stdout);
}
