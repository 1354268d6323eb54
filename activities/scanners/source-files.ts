import { type Dirent, readdirSync } from "node:fs";
import { join } from "node:path";

const NOT_SOURCE = new Set([".git", "node_modules", ".venv"]);

/** The paths of a workspace's files, from its root. Follows no link. */
export function* sourceFiles(root: string, folder = ""): Generator<string> {
  for (const entry of entriesOf(join(root, folder))) {
    const path = join(folder, entry.name);
    if (entry.isFile()) yield path;
    else if (entry.isDirectory() && !NOT_SOURCE.has(entry.name)) yield* sourceFiles(root, path);
  }
}

function entriesOf(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch {
    // A sandbox can leave a folder that is unreadable, or nested past the longest path.
    return [];
  }
}
