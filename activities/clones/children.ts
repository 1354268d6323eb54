// Decides, during a `spawn` call, where the child's work begins and how its branch will reach its parent.

import { join } from "node:path";
import type { SeatConfig, SeatRef, SeatRepo } from "../../workflows/contract/index.ts";
import {
  canonicalRepoLocation,
  findEnclosingRepository,
  repositoryAt,
  tryRealPath,
  withoutCredentials,
} from "../git/index.ts";
import { type SessionPaths, sessionPaths } from "../home/index.ts";
import { withLock } from "../platform/index.ts";
import { type ChildRecord, readChildRecord, saveChildRecord } from "./child-record.ts";
import { captureHead } from "./hand-over.ts";
import { type CloneOwner, hasClone, localPathOf, localSourceOf, repoOf } from "./record.ts";

/**
 * Notes the parent's HEAD, at which the child's clone will begin. A repeat keeps the first commit. Returns whole
 * sentences that tell the parent's agent where the child works. Throws a HoldfastError if git cannot read that HEAD.
 */
export async function prepareChildClone(parent: CloneOwner, child: SeatRef & { config: SeatConfig }): Promise<string> {
  const { repo, dir } = child.config;
  if (!repo) return describeFolder(dir, parent);
  const paths = sessionPaths(parent.host.home, child.sessionId);
  return withLock(join(paths.root, "child.lock"), async () => {
    const earlier = readChildRecord(paths);
    if (earlier) return earlier.remark;
    const plan = await planClone(parent, repo, paths);
    await saveChildRecord(paths, { ...describeParent(parent), ...plan });
    return plan.remark;
  });
}

/** Decides how a branch reaches the parent, for a child that has cloned its repository afresh on another host. */
export async function adoptChildClone(parent: CloneOwner, child: CloneOwner): Promise<void> {
  if (!hasClone(child.paths)) return;
  const source = localSourceOf(child);
  const isSame = (path: string | undefined): boolean =>
    source !== undefined && path !== undefined && identify(path) === identify(source);
  const route = isSame(localSourceOf(parent))
    ? "origin"
    : isSame(enclosingRepositoryOf(parent))
      ? "in-place"
      : "bundle";
  await saveChildRecord(child.paths, { ...describeParent(parent), route, remark: "" });
}

function describeParent({ ref, sandbox }: CloneOwner): Pick<ChildRecord, "parent" | "parentInbox"> {
  const parent = { ...ref, boot: null, record: undefined };
  return { parent, parentInbox: sandbox.inside.inbox };
}

function enclosingRepositoryOf(seat: CloneOwner): string | undefined {
  const dir = folderOf(seat);
  return dir === undefined ? undefined : findEnclosingRepository(dir)?.top;
}

const folderOf = ({ config }: CloneOwner): string | undefined => (config.kind === "seat" ? config.dir : undefined);

function describeFolder(dir: string | undefined, parent: CloneOwner): string {
  if (dir === undefined) return "It works in an empty folder of its own, and has no branch.";
  return dir === folderOf(parent)
    ? "It works in the same folder as you, so you see each other's changes at once. It has no branch of its own."
    : `It works in the folder ${dir}, not in a copy of your files, and has no branch of its own.`;
}

async function planClone(
  parent: CloneOwner,
  repo: SeatRepo,
  paths: SessionPaths,
): Promise<Pick<ChildRecord, "route" | "start" | "remark">> {
  const parentRepo = repoOf(parent.config);
  const source = localSourceOf(parent);
  const isSame = (url: string | undefined): boolean => url !== undefined && identify(url) === identify(repo.url);
  if (hasClone(parent.paths) && (isSame(parentRepo?.url) || isSame(source))) {
    const captured = await captureHead(parent, paths);
    const route = source !== undefined && (captured || source === localPathOf(repo.url)) ? "origin" : "bundle";
    if (!captured) return { route, remark: "You have no commit yet, so its clone has none of your files." };
    const left = captured.isDirty
      ? " Your uncommitted changes were left behind: it has only what you had committed."
      : "";
    const remark = `It works in a clone of its own, which begins at your HEAD, ${captured.start.commit.slice(0, 12)}.${left}`;
    return { route, start: captured.start, remark };
  }

  const isInPlace = isSame(enclosingRepositoryOf(parent));
  const where = `It works in a clone of ${withoutCredentials(repo.url)}, which begins at ${repo.ref ?? "that repository's HEAD"}`;
  return isInPlace
    ? { route: "in-place", remark: `${where} when it starts. It gets no uncommitted changes.` }
    : { route: "bundle", remark: `${where}, and has none of your files or commits.` };
}

/** Returns a text that is the same for a repository's worktrees, and for its SSH and HTTP URLs. */
function identify(url: string): string {
  const path = localPathOf(url);
  if (path === undefined) return canonicalRepoLocation(url);
  const real = tryRealPath("/", path) ?? path;
  return repositoryAt(real)?.commonDir ?? real;
}
