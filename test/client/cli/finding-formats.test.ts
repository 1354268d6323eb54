import { createRequire } from "node:module";
import Ajv from "ajv-draft-04";
import addFormats from "ajv-formats";
import fc from "fast-check";
import { marked } from "marked";
import { expect, test } from "vitest";
import { FINDING_STATUSES, LEVELS } from "../../../activities/findings/finding.ts";
import { readSarif } from "../../../activities/findings/sarif.ts";
import { FORMATS } from "../../../client/cli/finding-formats/formats.ts";
import type { Finding } from "../../../client/index.ts";

const SEEDED = { seed: 20, numRuns: 100 };

const finding = (fields: Partial<Finding> = {}): Finding => ({
  ...{ id: "0123456789abcdef", scan: "lint", repo: "api", rule: "no-debugger", level: "warning", status: "new" },
  ...{ message: "Remove it.", path: "src/a.ts", line: 3, column: 1, since: "2026-01-01T00:00:00.000Z" },
  ...fields,
});

const awkward = fc.constantFrom(
  ...["\u001b[2J", "\u001b]8;;http://example.com\u0007", "\u009b31m", "\u202e", "\u2066", "\r", "\n", "\ud800", " "],
  ...["[a](http://example.com)", "![a](b)", "<img src=x>", "www.example.com", "a@example.com", "https://example.com"],
  ...["**a**", "_a_", "`a`", "~~a~~", "|", "\\", "&lt;", "# ", "=1+1", "%", "é", "a"],
);
const text = fc.array(awkward, { minLength: 1, maxLength: 5 }).map((parts) => `x${parts.join("")}`);
const findings = fc.array(
  fc
    .record({
      ...{ repo: text, rule: text, message: text, reason: text, path: fc.option(text) },
      ...{ line: fc.option(fc.integer({ min: 1 })), level: fc.constantFrom(...LEVELS) },
      status: fc.constantFrom(...FINDING_STATUSES),
    })
    .map(finding),
  { maxLength: 4 },
);

test.each(Object.entries(FORMATS))("%s holds no escape code or bidi control", (_, format) => {
  fc.assert(
    fc.property(findings, (list) => !/[^\P{Cc}\n\t]|\p{Bidi_Control}/u.test(format(list))),
    SEEDED,
  );
});

test("JSON loses nothing", () => {
  fc.assert(
    fc.property(findings, (list) => void expect(JSON.parse(FORMATS.json(list))).toEqual(list)),
    SEEDED,
  );
});

test("SARIF is valid against the standard's schema", () => {
  const ajv = new Ajv({ strict: false, unicodeRegExp: false });
  addFormats(ajv);
  const schema = createRequire(import.meta.url)("@microsoft/jest-sarif/lib/schemas/sarif-2.1.0-rtm.5.json");
  const validate = ajv.compile(schema);
  fc.assert(
    fc.property(
      findings,
      (list) => void expect(validate(JSON.parse(FORMATS.sarif(list))) || validate.errors).toBe(true),
    ),
    SEEDED,
  );
});

test("SARIF reads back as the findings that stand, and as a clean report where there are none", () => {
  const tree = { roots: [], has: () => false, lineAt: () => null };
  const read = (list: Finding[]) => readSarif(FORMATS.sarif(list), "it", tree).reported;
  const standing = {
    rule: "r",
    level: "error",
    message: "use {0}",
    path: "a dir/é #1%.js",
    line: 2,
    column: 7,
  } as const;
  const others = [finding({ status: "fixed" }), finding({ status: "suppressed", reason: "meant", repo: "web" })];
  expect(read([finding(standing), ...others])).toEqual([standing]);
  expect(read([])).toEqual([]);
});

test("Markdown renders as headings and tables of text, with no other markup", () => {
  fc.assert(
    fc.property(findings, (list) => {
      const html = marked.parse(FORMATS.markdown(list), { async: false });
      expect(html.replace(/<\/?(p|h2|table|thead|tbody|tr|th|td)>/g, "")).not.toContain("<");
      expect(html.match(/<td>0123456789abcdef<\/td>\s*<\/tr>/g) ?? []).toHaveLength(list.length);
    }),
    SEEDED,
  );
});

test("Markdown mentions nobody, and names no issue", () => {
  expect(FORMATS.markdown([finding({ message: "ask @acme/all about #12" })])).not.toMatch(/@acme|#12/);
});

test.each([
  ["plain", "plain"],
  ['say "a, b"\nthen', '"say ""a, b""\nthen"'],
  ["=SUM(A1)", "'=SUM(A1)"],
  ["+1", "'+1"],
  ["-1", "'-1"],
  ["@cmd", "'@cmd"],
  [" \t\r=1", "'=1"],
  ["\u001b[0m=1", "'=1"],
  ["a;=1", `"a;'=1"`],
])("in CSV the text %j is the cell %j", (value, cell) => {
  expect(FORMATS.csv([finding({ repo: value, rule: value, message: value, path: value })])).toBe(
    "id,scan,repo,rule,level,message,path,line,status,since,reason\n" +
      `0123456789abcdef,lint,${cell},${cell},warning,${cell},${cell},3,new,2026-01-01T00:00:00.000Z,`,
  );
});

test("the table fits 80 columns, and cuts neither a place nor a rule", () => {
  const long = { path: "packages/server/src/routes/accounts/settings.ts", rule: "typescript(no-floating-promises)" };
  const list = [
    finding(),
    finding({ ...long, level: "error", status: "open", message: "Await this promise. ".repeat(20) }),
    finding({ repo: "web", path: null, line: null, message: "a\u202eb" }),
  ];
  expect(FORMATS.table(list, 80).split("\n")).toEqual([
    "lint/api",
    "  01234567  warning  new   src/a.ts:3  no-debugger",
    "            Remove it.",
    "  01234567  error    open  packages/server/src/routes/accounts/settings.ts:3",
    "            typescript(no-floating-promises)",
    "            Await this promise. Await this promise. Await this promise. Await",
    "            this promise. Await this promise. Await this promise. Await this",
    "            promise. Await this promise. Await this promise. Await this promise…",
    "",
    "lint/web",
    "  01234567  warning  new   no-debugger",
    "            a\\u202eb",
    "",
    "3 findings: 2 new, 1 open.",
  ]);
});
