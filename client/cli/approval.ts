import { createInterface } from "node:readline";
import { Option } from "commander";
import type { ApprovalOptions } from "../index.ts";

export const yesFlag = (): Option =>
  new Option("--yes", "approve changes that a sandbox could have made to the fleet's files");

/** Where there is a terminal, a person is asked in it. */
export function approvalOf({ yes }: { yes?: boolean }): ApprovalOptions {
  return { yes, confirm: process.stdin.isTTY && process.stderr.isTTY ? confirm : undefined };
}

async function confirm(difference: string): Promise<boolean> {
  process.stderr.write(`${difference}\nApprove them? [y/N] `);
  for await (const line of createInterface({ input: process.stdin, terminal: false }))
    return /^y(es)?$/i.test(line.trim());
  return false;
}
