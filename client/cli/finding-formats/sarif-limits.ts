import { gzipSync } from "node:zlib";
import type { Run } from "sarif";

const MOST_RUNS = 20;
const MOST_RESULTS = 25_000;
const MOST_SHOWN = 5000;
const MOST_GZIPPED_BYTES = 10e6;

const NARROW = "Export fewer, with: holdfast findings --format sarif --severity medium";
const number = (count: number): string => count.toLocaleString("en");

/** What GitHub's code scanning would refuse or get wrong. Nothing is cut to fit, since other readers take it all. */
export function uploadWarnings(runs: readonly Run[], text: string): string[] {
  const warnings: string[] = [];
  if (runs.length > MOST_RUNS) {
    warnings.push(
      `This SARIF has ${runs.length} runs, and GitHub refuses a file with over ${MOST_RUNS}. An upload is for one ` +
        "repository, so export each with: holdfast findings --format sarif --repo NAME",
    );
  }
  for (const { results = [], automationDetails } of runs) {
    const size = `The run ${automationDetails?.id} has ${number(results.length)} results, and GitHub`;
    if (results.length > MOST_RESULTS)
      warnings.push(`${size} refuses one with over ${number(MOST_RESULTS)}. ${NARROW}`);
    else if (results.length > MOST_SHOWN) warnings.push(`${size} shows only the worst ${number(MOST_SHOWN)}.`);
  }
  if (Buffer.byteLength(text) > MOST_GZIPPED_BYTES && gzipSync(text).length > MOST_GZIPPED_BYTES) {
    warnings.push(`This SARIF is over 10 MB when compressed, and GitHub refuses such a file. ${NARROW}`);
  }
  if (runs.some(({ results }) => results?.some((one) => one.baselineState === "absent" || one.suppressions?.length))) {
    warnings.push("This SARIF has fixed or suppressed findings, which GitHub would open. Upload one without --status.");
  }
  return warnings;
}
