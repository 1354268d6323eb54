import fc from "fast-check";
import { FINDING_STATUSES, LEVELS, SEVERITIES } from "../../../activities/findings/index.ts";
import type { Finding } from "../../../client/index.ts";

export const SEEDED = { seed: 20, numRuns: 100 };

export const finding = (fields: Partial<Finding> = {}): Finding => ({
  ...{ id: "0123456789abcdef", scan: "lint", repo: "api", rule: "no-debugger", level: "warning", status: "new" },
  ...{ message: "Remove it.", path: "src/a.ts", line: 3, column: 1, since: "2026-01-01T00:00:00.000Z" },
  ...{ severity: "low", title: null, help: null, helpUri: null, cwe: [], tool: "oxlint", commit: null, url: null },
  pullRequest: null,
  ...fields,
});

const awkward = fc.constantFrom(
  ...["\u001b[2J", "\u001b]8;;http://example.com\u0007", "\u009b31m", "\u202e", "\u2066", "\r", "\n", "\ud800", " "],
  ...["[a](http://example.com)", "![a](b)", "<img src=x>", "www.example.com", "a@example.com", "https://example.com"],
  ...["**a**", "_a_", "`a`", "~~a~~", "|", "\\", "&lt;", "# ", "=1+1", "%", "é", "a"],
);
const text = fc.array(awkward, { minLength: 1, maxLength: 5 }).map((parts) => `x${parts.join("")}`);
const address = fc
  .tuple(fc.constantFrom("https://docs.example/", "javascript:", ""), text)
  .map((parts) => parts.join(""));

/** Findings with markup, escape codes and formulas in every text that a scanner or a user gives. */
export const hostileFindings = fc.array(
  fc
    .record({
      ...{ repo: text, rule: text, message: text, reason: text, by: text, path: fc.option(text) },
      ...{
        title: fc.option(text),
        help: fc.option(text),
        tool: fc.option(text),
        cwe: fc.array(text, { maxLength: 2 }),
      },
      ...{ helpUri: fc.option(address), url: fc.option(address), pullRequest: fc.option(address) },
      ...{ severity: fc.constantFrom(...SEVERITIES) },
      ...{ line: fc.option(fc.integer({ min: 1 })), level: fc.constantFrom(...LEVELS) },
      status: fc.constantFrom(...FINDING_STATUSES),
    })
    .map(finding),
  { maxLength: 4 },
);
