// Names the branch that a scan's fixes are pushed to, and the branch that they are to be merged into.

import type { ScanConfig } from "../../workflows/contract/index.ts";
import { isObjectId, type Repo, repoUrlSegments } from "../git/index.ts";
import { digest } from "../platform/index.ts";

const MAX_PART_LENGTH = 70;

/** Returns `holdfast/FLEET/SCAN`. A second `ref` that the scan lists of one repository gets `@REF` after that. */
export function usualBranchOf({ fleet, name }: Pick<ScanConfig, "fleet" | "name">, repo: Omit<Repo, "name">): string {
  const ref = repo.key === digest(repoUrlSegments(repo.url)) ? undefined : repo.ref;
  return `holdfast/${toBranchPart(fleet)}/${toBranchPart(name)}${ref === undefined ? "" : `@${toBranchPart(ref)}`}`;
}

/** A name that has to be changed gets a digest, so that it cannot turn into another name. */
function toBranchPart(name: string): string {
  const valid = name.slice(0, MAX_PART_LENGTH).replace(/[^\w.-]|^\.|\.(?=\.|$|lock$)/g, "-");
  return valid === name ? name : `${valid}-${digest(name).slice(0, 6)}`;
}

/** The name without slashes, for a repository in which the usual name cannot be used. */
export const fallbackBranchOf = (usual: string): string => `${usual.replaceAll("/", "-")}-${digest(usual).slice(0, 6)}`;

/** Git cannot have both a branch `a` and a branch `a/b`. `reserved` names the branches that are never written. */
export function isUsableBranch(branch: string, existing: Iterable<string>, reserved: readonly string[]): boolean {
  const clashes = (other: string): boolean => branch.startsWith(`${other}/`) || other.startsWith(`${branch}/`);
  return !reserved.includes(branch) && ![...existing].some(clashes);
}

/** Returns the branch that a repository's `ref` means, or nothing if it means a tag or a commit. */
export function baseBranchOf(
  ref: string | undefined,
  defaultBranch: string,
  existing: ReadonlyMap<string, unknown>,
): string | undefined {
  if (ref !== undefined && isObjectId(ref)) return undefined;
  const names = ref === undefined || ref === "HEAD" ? [defaultBranch] : [ref, ref.replace(/^(refs\/)?heads\//, "")];
  return names.find((name) => existing.has(name));
}
