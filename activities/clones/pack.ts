// Gets a pack of the seat's branch out of its clone. The pack is hostile input, and nothing here reads it.

import { closeSync, openSync, writeFileSync } from "node:fs";
import { HoldfastError } from "../../workflows/contract/index.ts";
import { formatRevisions, isObjectId } from "../git/index.ts";
import { isChild, type PackedBranch } from "./child-record.ts";
import { EXIT_NOT_FOUND, runCloneScript } from "./clone-script.ts";
import type { CloneOwner } from "./record.ts";

const PACK_TIMEOUT_MS = 300_000;
const MAX_PACK_GIB = 8;
const MAX_FIRST_LINE = 100;

/**
 * Writes to `file` a pack of what the branch adds to the `known` objects, after the text that `header` returns. Returns
 * nothing if the clone has no commit, or its sandbox no git.
 */
export async function packInClone(
  session: CloneOwner,
  known: Iterable<string>,
  file: string,
  header: (tip: string) => string = () => "",
): Promise<PackedBranch | undefined> {
  const fd = openSync(file, "w", 0o600);
  let firstLine = "";
  let bytesLeft = MAX_PACK_GIB * 2 ** 30;
  let writeError: unknown;
  const words = (): string[] => firstLine.trim().split(" ");
  // The script prints the tip on one line, and then the pack.
  function onOutput(chunk: Buffer): boolean {
    const lineEnd = firstLine.endsWith("\n") ? 0 : chunk.indexOf("\n") + 1 || chunk.length;
    firstLine += chunk.toString("latin1", 0, lineEnd);
    bytesLeft -= chunk.length;
    try {
      if (bytesLeft < 0) throw new Error(`Its new commits hold more than ${MAX_PACK_GIB} GiB.`);
      if (lineEnd > 0 && firstLine.endsWith("\n")) writeFileSync(fd, header(words()[0] ?? ""));
      writeFileSync(fd, chunk.subarray(lineEnd));
    } catch (error) {
      writeError = error;
    }
    return writeError === undefined && firstLine.length < MAX_FIRST_LINE;
  }
  const { code, cause } = await runCloneScript(session.sandbox, {
    args: () => (isChild(session.config) ? ["pack", "--describe"] : ["pack"]),
    input: formatRevisions(known),
    onOutput,
    timeoutMs: PACK_TIMEOUT_MS,
  }).finally(() => closeSync(fd));
  if (writeError) throw writeError;
  if (code === EXIT_NOT_FOUND || (code === 0 && firstLine === "")) return undefined;
  const [tip = "", ...flags] = words();
  if (code !== 0 || !isObjectId(tip))
    throw new HoldfastError("repository-failed", `Git cannot read its clone: ${cause}`);
  return {
    tip,
    hasNoCommits: flags.includes("idle"),
    isDirty: flags.includes("dirty"),
    hasSubmoduleCommits: flags.includes("inner"),
  };
}
