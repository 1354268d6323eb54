import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, test } from "vitest";
import { standingFindings } from "../../../activities/findings/agent-identity.ts";
import type { KeptFinding } from "../../../activities/findings/finding.ts";
import { applyScan } from "../../../activities/findings/statuses.ts";
import { writeFiles } from "../../support/repositories.ts";

/** A file with one character a line (null: no file), and the lines that the agent reports. */
type Scan = [file: string | null, ...lines: (number | null)[]];

/** Gives each finding after the last scan as its letter, by order of first appearance, its status and its line. */
async function after(scans: Scan[]): Promise<string> {
  const ids = new Set<string>();
  let findings: KeptFinding[] = [];
  for (const [index, [file, ...lines]] of scans.entries()) {
    const folder = mkdtempSync(join(tmpdir(), "holdfast-"));
    writeFiles(folder, file === null ? {} : { "a.js": [...file].join("\n") });
    const reported = lines.map((line) => {
      const message = line === null ? "About the file." : `Wording ${index}.`;
      return { rule: "r", level: "error" as const, message, path: "a.js", line, column: null };
    });
    const seen = await standingFindings(reported, findings, "scope", folder).finally(() =>
      rmSync(folder, { recursive: true }),
    );
    ({ findings } = applyScan(findings, seen, { complete: true, now: new Date() }));
    for (const { id } of findings) ids.add(id);
  }
  const shown = findings.map(({ id, status, line }) => `${"ABCD"[[...ids].indexOf(id)]} ${status} ${line}`);
  return shown.sort().join(", ");
}

// biome-ignore format: a table
test.each<[string, Scan[], string]>([
  ["reworded, and moved down", [["ax", 2], ["bbax", 4]], "A open 4"],
  ["left out, and moved down", [["ax", 2], ["bbax"]], "A open 4"],
  ["left out, then named again", [["ax", 2], ["bax"], ["bbax", 4]], "A open 4"],
  ["its line is gone", [["ax", 2], ["ay"]], "A fixed 2"],
  ["its file is gone", [["ax", 2], [null]], "A fixed 2"],
  ["its line comes back", [["ax", 2], ["a"], ["ax", 2]], "A new 2"],
  ["only the second of two like lines is named again", [["xax", 1, 3], ["bbxax", 5]], "A open 3, B open 5"],
  ["a like line is named in its place", [["xax", 3], ["xax", 1]], "A open 3, B new 1"],
  ["the first of two like lines goes", [["xaaax", 1, 5], ["aaax", 4]], "A fixed 1, B open 4"],
  ["a like line is added above", [["ax", 2], ["xbbax", 5]], "A open 5"],
  ["two on one line become one", [["x", 1, 1], ["x", 1]], "A open 1, B open 1"],
  ["one without a line is left out", [["x", null], ["y"]], "A open null"],
  ["one without a line loses its file", [["x", null], [null]], "A fixed null"],
])("an agent's finding where %s", async (_, scans, expected) => {
  expect(await after(scans)).toBe(expected);
});
