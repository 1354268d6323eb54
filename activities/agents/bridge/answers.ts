import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { cutToBytes, report } from "./status.ts";

export type Answer = "allow" | "deny";

/** What an agent is told of a tool that was denied. */
export const DENIED = "The user did not allow this.";

const INPUT_BYTES = 64 * 1024;

/** Fields beside a command that change nothing of what it may do. */
const REMARKS = ["description", "timeout"];

/** A tool's input as a person should read it: a command as it is, and otherwise each field under its name. */
export function describeInput(input: unknown): string {
  if (typeof input !== "object" || input === null) return String(input ?? "");
  const fields = Object.entries(input).filter(([, value]) => value !== undefined && value !== null);
  const [, command] = fields.find(([name]) => name === "command") ?? [];
  const others = fields.filter(([name]) => name !== "command" && !REMARKS.includes(name));
  if (typeof command === "string" && others.length === 0) return command;
  const shown = (value: unknown): string => {
    if (typeof value !== "string") return ` ${JSON.stringify(value)}`;
    // Indented, so that no line of a value can pass for another field.
    return value.includes("\n") ? `\n${value}`.replaceAll("\n", "\n  ") : ` ${value}`;
  };
  return fields.map(([name, value]) => `${name}:${shown(value)}`).join("\n");
}

/** Tells the host of a permission request, and gives the id under which it will answer. */
export function askHost(tool: string, input: string): string {
  const id = randomUUID();
  const bytes = Buffer.byteLength(input);
  const warning = bytes > INPUT_BYTES ? `[Cut short: attach to see all of its ${bytes} bytes.]\n` : "";
  report({ event: "permission", id, tool, input: cutToBytes(warning + input, INPUT_BYTES) });
  return id;
}

/** A file that cannot be read, or that says anything else, is no answer. */
export function readAnswer(id: string): Answer | undefined {
  const folder = process.env.HOLDFAST_ANSWERS;
  try {
    const answer = folder && readFileSync(join(folder, id), "utf8").trim();
    return answer === "allow" || answer === "deny" ? answer : undefined;
  } catch {
    return undefined;
  }
}
