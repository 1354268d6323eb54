import { biome } from "./biome.ts";
import { oxlint } from "./oxlint.ts";
import { ruff } from "./ruff.ts";
import { zizmor } from "./zizmor.ts";

/** How a scanner's process ended. Its output is cut to a few kilobytes. */
export interface ScannerExit {
  exitCode: number;
  stdout: string;
  stderr: string;
}

/** A built-in scanner. It runs in the workspace, and prints SARIF on its standard output. */
export interface Scanner {
  /** The program that must be on the caller's `PATH`. */
  program: string;
  argv(args: readonly string[]): string[];
  /** The exit codes that can come with a whole report. */
  okExitCodes: readonly number[];
  /** Whether it says that it found no file to read. */
  foundNothingToScan(exit: ScannerExit): boolean;
  /** Fits the paths, from the repository's root, of files that it reads unless told otherwise. */
  sources: RegExp;
  /** The names of all files that can change what it reports, in any folder. */
  settings: readonly string[];
  /** The files at a repository's root that are to blame where it has sources and the scanner reads none. */
  hidingSettings: readonly string[];
  /** Its settings can be code, so no flag keeps them from writing. */
  runsRepositoryCode?: boolean;
}

const scanners = new Map<string, Scanner>(Object.entries({ oxlint, biome, ruff, zizmor }));

export const scannerNames: readonly string[] = [...scanners.keys()];

export function findScanner(name: string): Scanner | undefined {
  return scanners.get(name);
}
