import { posix } from "node:path";
import type { ArtifactLocation, SarifRun } from "./sarif-schema.ts";

/** What a report's locations are resolved against. */
export interface SourceTree {
  /** The absolute paths by which a scanner may have known the workspace. */
  roots: readonly string[];
  has(path: string): boolean;
  /** The line of a file's character, for a region that gives no line. */
  lineAt(path: string, offset: number): number | null;
}

const MOST_BASES = 32;
const ABSOLUTE = /^(\/|[a-z][a-z0-9+.-]*:\/)/i;
const FILE_SCHEME = /^file:(\/\/[^/]*)?/i;

/** The file that a location names: relative to the repository, unless it lies outside. */
export function pathOf(given: ArtifactLocation, run: SarifRun, tree: SourceTree): string | null {
  const location = given.uri ? given : run.artifacts?.[given.index ?? -1]?.location;
  if (!location?.uri) return null;
  let uri = location.uri;
  let baseId = location.uriBaseId;
  const visited = new Set<string>();
  while (baseId && !visited.has(baseId) && visited.size < MOST_BASES && !ABSOLUTE.test(uri)) {
    visited.add(baseId);
    const base = run.originalUriBaseIds?.[baseId];
    const joined = base?.uri ? `${base.uri.replace(/\/$/, "")}/${uri}` : uri;
    // A root outside the workspace is the tool's own name for the repository's top.
    if (ABSOLUTE.test(joined) && ABSOLUTE.test(localPath(joined, tree))) break;
    uri = joined;
    baseId = base?.uriBaseId;
  }
  return localPath(uri, tree);
}

function localPath(uri: string, tree: SourceTree): string {
  const raw = uri.replace(FILE_SCHEME, "");
  if (ABSOLUTE.test(raw) && !raw.startsWith("/")) return uri;
  if (!raw.includes("%")) return relativeTo(tree, raw);
  const [literal, decoded] = [relativeTo(tree, raw), relativeTo(tree, decode(raw))];
  // The standard wants a URI, and many tools write a raw path, so "a%20b" can be either. The files tell which.
  return literal !== decoded && !FILE_SCHEME.test(uri) && tree.has(literal) ? literal : decoded;
}

function relativeTo({ roots }: SourceTree, path: string): string {
  const normal = posix.normalize(path);
  const root = roots.find((candidate) => `${normal}/`.startsWith(`${candidate}/`));
  return root === undefined ? normal : normal.slice(root.length + 1) || ".";
}

function decode(path: string): string {
  try {
    return decodeURIComponent(path);
  } catch {
    return path;
  }
}
