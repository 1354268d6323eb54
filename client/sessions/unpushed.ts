import type { Host } from "../../activities/host/host.ts";
import { hasClone } from "../../activities/sandbox/git/private-clone.ts";
import { unsavedWork } from "../../activities/sandbox/git/unsaved-work.ts";
import { loadSandbox } from "../../activities/sandbox/sandbox.ts";
import { sessionPaths } from "../../activities/sandbox/session-paths.ts";
import { HoldfastError } from "../../workflows/contract/errors.ts";
import type { LiveSession } from "./list.ts";

/** Throws where one of the seats has work that exists only in its private clone. */
export async function refuseToLoseWork(host: Host, seats: readonly LiveSession[]): Promise<void> {
  const atRisk: { name: string; work: string }[] = [];
  for (const { name, sessionId, sandbox } of seats) {
    const work = hasClone(sessionPaths(host.home, sessionId)) && (await unsavedWork(await loadSandbox(host, sandbox)));
    if (work) atRisk.push({ name, work });
  }
  const [first] = atRisk;
  if (!first) return;
  const lines = [
    `${atRisk.map(({ name, work }) => `${name} has ${work}`).join("; ")}, so nothing was removed.`,
    `Look at it:    holdfast exec ${first.name} -- git status`,
    `Push it:       holdfast exec ${first.name} -- git push`,
    `Throw it away: holdfast rm --force ${seats.map(({ name }) => name).join(" ")}`,
  ];
  throw new HoldfastError("unpushed-work", lines.join("\n  "));
}
