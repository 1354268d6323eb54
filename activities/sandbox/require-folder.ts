import { statSync } from "node:fs";
import { HoldfastError } from "../../workflows/contract/errors.ts";
import type { Host } from "../host/host.ts";
import { realPath } from "./git/repository.ts";

/** Throws, with a code that is waited out, unless a seat's `dir` is there to work in. */
export function requireFolder(dir: string, { inCluster }: Pick<Host, "inCluster">): void {
  const real = realPath("/", dir);
  if (!real || !statSync(real, { throwIfNoEntry: false })?.isDirectory()) {
    throw new HoldfastError("unreachable", `Its folder ${dir} is missing. It goes on once that is there again.`);
  }
  // `up` gave the real path, unless it ran on another machine. A link may be the work of a seat in the folder above.
  if (real !== dir && !inCluster) {
    const cure = "Put the folder back or, if you mean it to work there, run: holdfast up";
    throw new HoldfastError("unreachable", `Its folder ${dir} now leads through a link to ${real}. ${cure}`);
  }
}
