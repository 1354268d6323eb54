import { type Dirent, existsSync, lstatSync, readdirSync } from "node:fs";
import { join } from "node:path";
import type { Scanner, ScannerExit } from "./scanners.ts";

export interface ScannerRun extends ScannerExit {
  workspace: string;
  /** Epoch milliseconds. */
  startedAt: number;
}

/** `passedOver`: a file of the scanner's kind that it did not read, as one that `.gitignore` names. */
export type EarlyVerdict = { outcome: "not-applicable"; passedOver?: string } | { outcome: "failed"; cause: string };

const NOT_SOURCE = new Set([".git", "node_modules", ".venv"]);

/** What can be said of a built-in scanner's run before its report is read. Nothing, where the report decides. */
export function earlyVerdict(scanner: Scanner, run: ScannerRun): EarlyVerdict | undefined {
  const { workspace, startedAt } = run;
  const findSource = (fits: (path: string) => boolean): string | undefined =>
    findFile(workspace, "", (path) => scanner.sources.test(path) && fits(join(workspace, path)));

  if (scanner.runsRepositoryCode) {
    // Unlike the time of modification, this one cannot be set back. `startedAt` is rounded down.
    const changed = findSource((path) => (lstatSync(path, { throwIfNoEntry: false })?.ctimeMs ?? 0) > startedAt + 1);
    if (changed) return { outcome: "failed", cause: `${changed} was changed while ${scanner.program} ran` };
  }
  if (!scanner.foundNothingToScan(run)) return undefined;
  const settings = scanner.hidingSettings.find((name) => existsSync(join(workspace, name)));
  const hidden = findSource(() => true);
  if (!hidden || !settings) return { outcome: "not-applicable", passedOver: hidden };
  return {
    outcome: "failed",
    cause: `The repository's settings (${settings}) hide every file from ${scanner.program}, such as ${hidden}`,
  };
}

/** Follows no link. */
function findFile(root: string, folder: string, fits: (path: string) => boolean): string | undefined {
  for (const entry of entriesOf(join(root, folder))) {
    const path = join(folder, entry.name);
    if (entry.isFile() && fits(path)) return path;
    const found = entry.isDirectory() && !NOT_SOURCE.has(entry.name) && findFile(root, path, fits);
    if (found) return found;
  }
  return undefined;
}

function entriesOf(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch {
    // A sandbox can leave a folder that is unreadable, or nested past the longest path.
    return [];
  }
}
