// Carries a permission request from an app's hook to the host, and the host's answer back. Meanwhile the app's own
// dialog stays in the terminal, and whoever answers first has settled the request.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeSync } from "node:fs";
import { type Answer, askHost, readAnswer } from "./answers.ts";
import { sizeOf } from "./home-files.ts";
import type { Json } from "./json-lines.ts";
import { withLock } from "./lock.ts";
import { poll } from "./poll.ts";
import { readOpen, report, statusFile } from "./status.ts";
import { pressKey, readScreen, type Screen } from "./terminal.ts";

export type PermissionRequest = { tool: string; input: string } & (ByHook | ByKeys);

/** For an app that shows its dialog while the hook runs, and takes the hook's output for this request's answer. */
interface ByHook {
  output(answer: Answer): object;
  /** Whether the request is now a person's, who has answered it or is about to. The app does not tell the hook. */
  isTakenOver(): boolean;
}

/** For an app that shows its dialog only once the hook has ended. The answer is then a key press. */
interface ByKeys {
  keys: Record<Answer, string>;
  /** What this request's dialog shows, and another's does not. */
  shows: string[];
}

const EVERY_MS = 200;
/** How long a dialog may take to be drawn or to take its answer. After that it is left to a person. */
const DRAWING_MS = 15_000;
const FOR_EVER = Number.POSITIVE_INFINITY;

export async function answerByHook(request: PermissionRequest & ByHook): Promise<void> {
  let isKilled = false;
  process.on("SIGTERM", () => {
    isKilled = true;
  });
  const { id, isClosed } = await open(request);
  const isOver = (): boolean => isKilled || isClosed() || request.isTakenOver();
  const answer = await poll(() => isOver() || readAnswer(id), FOR_EVER, EVERY_MS);
  await close(id);
  if (typeof answer === "string") console.log(JSON.stringify(request.output(answer)));
}

/** Starts the bridge that outlives the hook and runs `answerByKeys`. The app waits until that lets its dialog open. */
export async function startAnswerer(args: string[], input: Json): Promise<void> {
  const answerer = spawn(process.execPath, args, { detached: true, stdio: ["pipe", "pipe", "ignore"] });
  answerer.stdin.end(JSON.stringify(input));
  answerer.unref();
  await once(answerer.stdout, "readable");
  answerer.stdout.destroy();
}

/**
 * A key goes to whichever dialog is on the screen. So the hook of each request holds its dialog back until the request
 * before it is closed and that dialog is gone: a key that a person's answer has overtaken then meets no dialog at all.
 */
export function answerByKeys(request: PermissionRequest & ByKeys): Promise<void> {
  const hook = process.ppid;
  return withLock("dialog", async () => {
    await poll(() => !asksForAction(readScreen()), FOR_EVER, EVERY_MS);
    // The app has given the request up, and killed the hook.
    if (process.ppid !== hook) return;
    const { id, isClosed } = await open(request);
    try {
      writeSync(1, "\n");
      const isShown = (): boolean => showsDialog(readScreen(), request.shows);
      const isOver = (): boolean => isClosed() || !asksForAction(readScreen());
      if (!(await poll(() => isClosed() || isShown(), DRAWING_MS))) return;
      const answer = await poll(() => isOver() || readAnswer(id), FOR_EVER, EVERY_MS);
      if (typeof answer !== "string") return;
      const found = await poll(() => (isOver() ? "over" : isShown() && "shown"), DRAWING_MS, EVERY_MS);
      if (found !== "shown") return;
      pressKey(request.keys[answer]);
      await poll(isOver, DRAWING_MS);
    } finally {
      await close(id);
    }
  });
}

/** Codex and Gemini CLI both say this in their window's title. */
const asksForAction = ({ title }: Screen): boolean => title.includes("Action Required");

/** The app wraps and frames its texts, so only their letters and signs count. */
export function showsDialog(screen: Screen, texts: string[]): boolean {
  const bare = (text: string): string => text.replace(/[^!-~]/g, "");
  return asksForAction(screen) && texts.every((text) => bare(screen.text).includes(bare(text)));
}

/** The beginning of a command, which a dialog shows however long the rest is. */
export const firstWords = (command: string): string => command.trim().split("\n", 1)[0]?.slice(0, 60) ?? "";

/** `isClosed` tells whether the turn has ended, which closes all of its requests. */
async function open({ tool, input }: PermissionRequest): Promise<{ id: string; isClosed(): boolean }> {
  const id = await withLock("status", () => askHost(tool, input));
  let [size, isOpen] = [0, true];
  function isClosed(): boolean {
    const now = sizeOf(statusFile());
    if (now !== size) [size, isOpen] = [now, readOpen().requests.includes(id)];
    return !isOpen;
  }
  return { id, isClosed };
}

function close(id: string): Promise<void> {
  return withLock("status", () => {
    const { isInTurn, requests } = readOpen();
    if (!requests.includes(id)) return;
    const goesOn = isInTurn && requests.length === 1;
    report({ event: "permission-end", id }, ...(goesOn ? [{ event: "turn-start" } as const] : []));
  });
}
