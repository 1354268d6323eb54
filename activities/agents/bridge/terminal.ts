import { execFileSync } from "node:child_process";
import { basename, dirname } from "node:path";
import { statusFile } from "./status.ts";

/** What the seat's terminal shows. */
export interface Screen {
  title: string;
  text: string;
}

const pane = (): string[] => ["-t", `=${basename(statusFile(), ".status")}:`];

function tmux(...args: string[]): string {
  const options = { cwd: dirname(statusFile()), encoding: "utf8", stdio: "pipe" } as const;
  return execFileSync(process.env.HOLDFAST_TERMINAL ?? "tmux", ["-u", "-S", "tmux.sock", ...args], options);
}

export function readScreen(): Screen {
  const shown = tmux("display-message", "-p", ...pane(), "#{pane_title}", ";", "capture-pane", "-p", ...pane());
  const [title = "", ...lines] = shown.split("\n");
  return { title, text: lines.join("\n") };
}

export const isAttached = (): boolean => Number(tmux("display-message", "-p", ...pane(), "#{session_attached}")) > 0;

/** It leaves copy mode first: while someone scrolls back, keys would go to tmux and not to the app. */
export function pressKey(key: string): void {
  tmux("copy-mode", "-q", ...pane(), ";", "send-keys", ...pane(), key);
}
