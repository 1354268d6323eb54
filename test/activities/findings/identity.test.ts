import fc from "fast-check";
import { expect, test } from "vitest";
import type { Reported } from "../../../activities/findings/finding.ts";
import { identify } from "../../../activities/findings/identity.ts";
import { scratchFolder } from "../../support/engine-home.ts";
import { writeFiles } from "../../support/repositories.ts";

const SEEDED = { seed: 7, numRuns: 60 };

/** A line of source, and the rules that it breaks. Few texts, so that lines repeat. */
type Line = { text: string; rules: string[] };
const line = fc.record({
  text: fc.constantFrom("debugger;", "eval(a);", "é = 1", ""),
  rules: fc.array(fc.constantFrom("r1", "r2"), { maxLength: 3 }),
});
const file = fc.array(line, { minLength: 1, maxLength: 12 });

const reportOf = (lines: Line[], message = "m"): Reported[] =>
  lines.flatMap(({ rules }, at) =>
    rules.map((rule, column) => ({ rule, level: "warning" as const, message, path: "a.js", line: at + 1, column })),
  );

async function idsOf(folder: string, lines: Line[], { report = reportOf(lines), end = "\n", scope = "lint/api" } = {}) {
  writeFiles(folder, { "a.js": lines.map(({ text }) => text + end).join("") });
  return (await identify(report, scope, folder)).map(({ id }) => id);
}

test("no two findings share an id, in one repository or in two", async () => {
  const folder = scratchFolder();
  const property = fc.asyncProperty(file, async (lines) => {
    const ids = [...(await idsOf(folder, lines)), ...(await idsOf(folder, lines, { scope: "lint/web" }))];
    expect(new Set(ids).size).toBe(2 * reportOf(lines).length);
  });
  await fc.assert(property, SEEDED);
});

test("ids outlast inserted lines, indentation, line ends, new wording and another order of results", async () => {
  const folder = scratchFolder();
  const edits = fc.infiniteStream(fc.record({ above: fc.nat(10), indent: fc.constantFrom("", "  ", "\t") }));
  const ends = fc.constantFrom("\n", "\r\n");
  const property = fc.asyncProperty(file, edits, ends, fc.gen(), async (lines, edit, end, generate) => {
    const edited = lines.flatMap(({ text, rules }) => {
      const { above, indent } = edit.next().value;
      return [...Array<Line>(above).fill({ text: "// added", rules: [] }), { text: indent + text, rules }];
    });
    const results = reportOf(edited, "reworded");
    const report = generate(fc.shuffledSubarray<Reported>, results, { minLength: results.length });
    expect(await idsOf(folder, edited, { report, end })).toEqual(await idsOf(folder, lines));
  });
  await fc.assert(property, SEEDED);
});

test("a changed line gives its findings new ids, and no other line's", async () => {
  const folder = scratchFolder();
  const property = fc.asyncProperty(file, async (lines) => {
    const [before, after] = [
      await idsOf(folder, [{ text: "old()", rules: ["r1"] }, ...lines]),
      await idsOf(folder, [{ text: "new()", rules: ["r1"] }, ...lines]),
    ];
    expect(before).not.toContain(after[0]);
    expect(after.slice(1)).toEqual(before.slice(1));
  });
  await fc.assert(property, SEEDED);
});

test("the message counts where there is no line", async () => {
  const folder = scratchFolder();
  const idOf = (message: string) =>
    idsOf(folder, [], { report: [{ rule: "r", level: "note", message, path: "a.js", line: null, column: null }] });
  expect(await idOf("one")).toEqual(await idOf("one"));
  expect(await idOf("one")).not.toEqual(await idOf("two"));
});
