// Chooses the branch of the user's repository that a seat's work is exported to.

import { existsSync } from "node:fs";
import { join } from "node:path";
import { repositoryAt, tryRealPath } from "../git/index.ts";
import { sessionPaths } from "../home/index.ts";
import { digest, isWithin, readIfPresent, replaceFile, withLock } from "../platform/index.ts";
import { isChild } from "./child-record.ts";
import { readMirrorRefs, sourceMirrorPaths } from "./mirror.ts";
import { type CloneOwner, type CloneRecord, defaultExportedBranch, workingBranchOf } from "./record.ts";

/**
 * Two fleets in one repository may each have a seat of the same name, and the two must not overwrite each other's
 * branch. An agent chooses a child's name, so a child also takes no branch that exists, such as an earlier child's.
 */
export async function claimBranch(
  { host, ref, config }: CloneOwner,
  source: string,
): Promise<Pick<CloneRecord, "branch" | "note">> {
  const defaultBranch = defaultExportedBranch(ref.name);
  const repository = repositoryAt(tryRealPath("/", source) ?? source)?.commonDir ?? source;
  const folder = join(host.home.root, "branches");
  const existing = isChild(config) ? [...readMirrorRefs(sourceMirrorPaths(host.home, source).repository).keys()] : [];

  async function tryClaim(branch: string): Promise<boolean> {
    const claim = join(folder, digest(repository, branch));
    const owner = String((await readIfPresent(claim)) ?? "");
    if (owner === ref.sessionId) return true;
    if (/^[\w-]+$/.test(owner) && existsSync(sessionPaths(host.home, owner).root)) return false;
    if (existing.some((name) => isWithin(name, `refs/heads/${branch}`))) return false;
    await replaceFile(claim, ref.sessionId);
    return true;
  }

  return withLock(join(folder, "lock"), async () => {
    if (await tryClaim(defaultBranch)) return { branch: defaultBranch };
    let branch = workingBranchOf(ref);
    for (let count = 2; !(await tryClaim(branch)); count++) branch = `${workingBranchOf(ref)}-${count}`;
    const cause = isChild(config) ? `${defaultBranch} is taken` : `another seat has ${defaultBranch}`;
    return { branch, note: `Its work comes out as ${branch}: ${cause}.` };
  });
}
