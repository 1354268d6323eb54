// The sandbox's side of the files that protocol.ts describes.

import { randomBytes } from "node:crypto";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { messageOf, type ToolResult } from "../../workflows/contract/index.ts";
import { makePrivateDir, readIfPresent, replaceFileSync, waitUntil } from "../platform/index.ts";
import { CALL_TIMEOUT_MS, type CallFile, failure, type Manifest } from "./protocol.ts";

let lastCallAt = 0;

/** Leaves a call for the host, and waits for its result. The call is withdrawn if `signal` aborts or time runs out. */
export async function callHost(
  { tools, callsFolder, resultsFolder }: Manifest,
  call: CallFile,
  signal: AbortSignal,
  timeoutMs = CALL_TIMEOUT_MS,
): Promise<ToolResult> {
  const tool = tools.find(({ name }) => name === call.tool);
  if (!tool) return failure(`There is no such tool. There are: ${tools.map(({ name }) => name).join(", ")}.`);
  lastCallAt = Math.max(lastCallAt + 1, Date.now());
  const id = `${lastCallAt}-${randomBytes(6).toString("hex")}`;
  try {
    makePrivateDir(callsFolder);
    replaceFileSync(join(callsFolder, id), JSON.stringify(call));
  } catch (error) {
    return failure(`The call could not be passed to Holdfast, so nothing was done: ${messageOf(error)}`);
  }

  const readResult = (): Promise<Buffer | undefined> => readIfPresent(join(resultsFolder, id));
  await waitUntil(async () => signal.aborted || (await readResult()), timeoutMs, 25);
  rmSync(join(callsFolder, id), { force: true });
  const result = await readResult();
  if (result) return JSON.parse(result.toString());
  const advice = tool.isRepeatable
    ? "Calling again with the same arguments is safe: nothing is done twice."
    : "Calling again runs the tool again.";
  return failure(
    `Holdfast did not answer within ${timeoutMs / 1000} s, so the call may or may not have been carried out. ${advice}`,
  );
}
