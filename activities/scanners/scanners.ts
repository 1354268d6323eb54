import { oxlint } from "./oxlint.ts";

/** How a scanner's process ended. Its output is cut to the first few kilobytes. */
export interface ScannerExit {
  exitCode: number;
  stdout: string;
}

/** A built-in scanner. It runs in the workspace, and prints SARIF on its standard output. */
export interface Scanner {
  /** The program that must be on the caller's `PATH`. */
  program: string;
  argv(args: readonly string[]): string[];
  /** The exit codes that can come with a whole report. */
  okExitCodes: readonly number[];
  /** Whether it stopped because the repository holds no file that it reads. */
  foundNothingToScan(exit: ScannerExit): boolean;
}

const scanners = new Map<string, Scanner>([["oxlint", oxlint]]);

export const scannerNames: readonly string[] = [...scanners.keys()];

export function findScanner(name: string): Scanner | undefined {
  return scanners.get(name);
}
