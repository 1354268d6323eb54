import { appendFileSync, closeSync, fstatSync, openSync, readFileSync, readSync } from "node:fs";
import type { Failure } from "./failure.ts";

export interface Usage {
  inputTokens: number;
  outputTokens: number;
  costUsd?: number;
}

/** A line of the job's status file. */
export type StatusLine =
  | { event: "ready" | "turn-start" | "needs-input" }
  | { event: "conversation" | "permission-end"; id: string }
  | ({ event: "usage" } & Usage)
  | ({ event: "error" } & Failure)
  | { event: "turn-end"; reply?: string; interrupted?: true; promptDropped?: true }
  | { event: "permission"; id: string; tool: string; input: string };

export type Outcome = { reply: string } | { interrupted: true; promptDropped?: true } | { failure: Failure };

/** A little more than the host keeps, so that it can scrub a secret that runs across its own cut. */
const REPLY_BYTES = Math.floor(1.1 * 1024 * 1024);

export const statusFile = (): string => process.env.HOLDFAST_STATUS_FILE ?? "";

/** Appends the lines in one write. Each begins with its event, by which the shell scripts know it. */
export function report(...lines: StatusLine[]): void {
  const text = lines.map(({ event, ...fields }) => `${JSON.stringify({ event, ...fields })}\n`).join("");
  if (!text) return;
  const file = openSync(statusFile(), "a+");
  try {
    // A full disk may have torn the last line, which would take the next one with it.
    const last = Buffer.from("\n");
    readSync(file, last, 0, 1, Math.max(0, fstatSync(file).size - 1));
    appendFileSync(file, last.includes("\n") ? text : `\n${text}`);
  } finally {
    closeSync(file);
  }
}

export function usageLines({ inputTokens, outputTokens, costUsd = 0 }: Usage): StatusLine[] {
  // Apps say that a model whose price they do not know costs 0.
  const cost = Number(costUsd.toFixed(9)) || undefined;
  return inputTokens || outputTokens || cost ? [{ event: "usage", inputTokens, outputTokens, costUsd: cost }] : [];
}

export function endingLines(outcome: Outcome): StatusLine[] {
  if ("failure" in outcome) return [{ event: "error", ...outcome.failure }, { event: "turn-end" }];
  if ("interrupted" in outcome) return [{ event: "turn-end", ...outcome }];
  return [{ event: "turn-end", reply: cutToBytes(outcome.reply, REPLY_BYTES) }];
}

/** Cuts between characters. */
export function cutToBytes(text: string, limit: number): string {
  if (Buffer.byteLength(text) <= limit) return text;
  return text.slice(0, new TextEncoder().encodeInto(text, new Uint8Array(limit)).read);
}

/** What the status file leaves open: a turn, and permission requests by their ids. */
export function readOpen(): { isInTurn: boolean; requests: string[] } {
  const written = readFileSync(statusFile());
  const status = written.subarray(0, written.lastIndexOf("\n") + 1);
  // A quote inside a string is escaped, so no reply can hold these words.
  const since = status.toString("utf8", Math.max(0, status.lastIndexOf('{"event":"turn-end"')));
  const ids = (event: string): string[] =>
    [...since.matchAll(new RegExp(`\\{"event":"${event}","id":"([\\w-]+)"`, "g"))].map(([, id = ""]) => id);
  const ended = ids("permission-end");
  return {
    isInTurn: since.includes('{"event":"turn-start"'),
    requests: ids("permission").filter((id) => !ended.includes(id)),
  };
}
