import { existsSync, lstatSync } from "node:fs";
import { join } from "node:path";
import type { Scanner, ScannerExit } from "./scanners.ts";
import { sourceFiles } from "./source-files.ts";

export interface ScannerRun extends ScannerExit {
  workspace: string;
  /** Epoch milliseconds. */
  startedAt: number;
}

/** `passedOver`: a file of the scanner's kind that it did not read, as one that `.gitignore` names. */
export type EarlyVerdict = { outcome: "not-applicable"; passedOver?: string } | { outcome: "failed"; cause: string };

/** What can be said of a built-in scanner's run before its report is read. Nothing, where the report decides. */
export function earlyVerdict(scanner: Scanner, run: ScannerRun): EarlyVerdict | undefined {
  const { workspace, startedAt } = run;
  const findSource = (fits: (path: string) => boolean): string | undefined => {
    for (const path of sourceFiles(workspace))
      if (scanner.sources.test(path) && fits(join(workspace, path))) return path;
    return undefined;
  };

  if (scanner.runsRepositoryCode) {
    // Unlike the time of modification, this one cannot be set back. `startedAt` is rounded down.
    const changed = findSource((path) => (lstatSync(path, { throwIfNoEntry: false })?.ctimeMs ?? 0) > startedAt + 1);
    if (changed) return { outcome: "failed", cause: `${changed} was changed while ${scanner.program} ran` };
  }
  if (!scanner.foundNothingToScan(run)) return undefined;
  const settings = scanner.hidingSettings.find((name) => existsSync(join(workspace, name)));
  const hidden = findSource(() => true);
  const isUnreadable =
    hidden && scanner.readLog?.({ log: run.stderr, workspace, isBuiltIn: true }).unanalysed.includes(hidden);
  if (!hidden || !settings || isUnreadable) return { outcome: "not-applicable", passedOver: hidden };
  return {
    outcome: "failed",
    cause: `The repository's settings (${settings}) hide every file from ${scanner.program}, such as ${hidden}`,
  };
}
