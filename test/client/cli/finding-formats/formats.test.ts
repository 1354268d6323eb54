import fc from "fast-check";
import { marked } from "marked";
import { expect, test } from "vitest";
import { exitCodeOfFindings } from "../../../../client/cli/commands/flags.ts";
import { FORMATS } from "../../../../client/cli/finding-formats/formats.ts";
import { SUMMARY_FORMATS } from "../../../../client/cli/finding-formats/summary.ts";
import { finding, hostileFindings as findings, SEEDED } from "../sample-findings.ts";

test.each(Object.entries(FORMATS))("%s holds no escape code or bidi control", (_, format) => {
  fc.assert(
    fc.property(
      findings,
      (list) => !/[^\P{Cc}\n\t]|\p{Bidi_Control}/u.test(format(list, { filters: { rules: ["*"] } })),
    ),
    SEEDED,
  );
});

test("JSON loses nothing", () => {
  fc.assert(
    fc.property(findings, (list) => void expect(JSON.parse(FORMATS.json(list))).toEqual(list)),
    SEEDED,
  );
});

test("Markdown renders as headings and tables of text, with no other markup than links to https addresses", () => {
  fc.assert(
    fc.property(findings, (list) => {
      const html = marked.parse(FORMATS.markdown(list), { async: false });
      const markup =
        /<\/?(p|h2|table|thead|tbody|tr|th|td)>|(?<=<td>)<a href="https:\/\/docs\.example\/[^"<>]*">[^<]*<\/a>|<a href="https:\/\/docs\.example\/[^"<>]*">pull request<\/a>(?=\)<\/td>)/g;
      expect(html.replace(markup, "")).not.toContain("<");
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
    "id,scan,repo,rule,level,message,path,line,status,since,reason,severity,cwe,title,helpUri,tool,commit,url,by,until,pullRequest\n" +
      `0123456789abcdef,lint,${cell},${cell},warning,${cell},${cell},3,new,2026-01-01T00:00:00.000Z,,low,,,,oxlint,,,,,`,
  );
});

test("the table fits 80 columns, and cuts neither a place nor a rule", () => {
  const long = { path: "packages/server/src/routes/accounts/settings.ts", rule: "typescript(no-floating-promises)" };
  const list = [
    finding(),
    finding({
      ...long,
      severity: "medium",
      level: "error",
      status: "open",
      message: "Await this promise. ".repeat(20),
    }),
    finding({ repo: "web", path: null, line: null, message: "a\u202eb" }),
  ];
  expect(FORMATS.table(list, { width: 80 }).split("\n")).toEqual([
    "lint/api",
    "  01234567  warning  new   src/a.ts:3  no-debugger  low",
    "            Remove it.",
    "  01234567  error    open  packages/server/src/routes/accounts/settings.ts:3",
    "            typescript(no-floating-promises)  medium",
    "            Await this promise. Await this promise. Await this promise. Await",
    "            this promise. Await this promise. Await this promise. Await this",
    "            promise. Await this promise. Await this promise. Await this promise…",
    "",
    "lint/web",
    "  01234567  warning  new   no-debugger  low",
    "            a\\u202eb",
    "",
    "3 findings: 2 new, 1 open.",
  ]);
});

const DESCRIBED = finding({
  ...{
    rule: "B602",
    severity: "high",
    level: "error",
    cwe: ["CWE-78", "CWE-88"],
    title: "Shell",
    help: "Pass a list.",
  },
  ...{ helpUri: "https://docs.example/b602", url: "https://forge.example/a/b/blob/c/a(1).ts#L3", commit: "c" },
  ...{ status: "suppressed", reason: "meant", by: "ana", until: "2030-01-31T23:59:59.999Z" },
});

test("the table shows the link, the suppression and the rule's page, and on request its help", () => {
  expect(FORMATS.table([DESCRIBED], { width: 80 }).split("\n")).toEqual([
    "lint/api",
    "  01234567  error    suppressed  src/a.ts:3  B602  high",
    "            Remove it.",
    "            Suppressed by ana until 2030-01-31: meant",
    "            https://forge.example/a/b/blob/c/a%281%29.ts#L3",
    "",
    "B602  CWE-78 CWE-88  https://docs.example/b602",
    "",
    "1 finding: 1 suppressed.",
  ]);
  expect(FORMATS.table([DESCRIBED], { filters: { rules: ["*"] } })).toMatch(/B602 {2}Shell .*\n {2}Pass a list\./);
});

test("Markdown links a place and a rule, but to no address with credentials", () => {
  expect(FORMATS.markdown([DESCRIBED])).toContain(
    "| high | error | suppressed by ana until 2030-01-31: meant " +
      "| [src/a.ts:3](https://forge.example/a/b/blob/c/a%281%29.ts#L3) | [B602](https://docs.example/b602) |",
  );
  expect(FORMATS.markdown([finding({ helpUri: "https://github.com@evil.example/" })])).not.toContain("evil");
});

test("CSV has the new fields after the old", () => {
  expect(FORMATS.csv([DESCRIBED])).toContain(
    `,meant,high,CWE-78 CWE-88,Shell,${DESCRIBED.helpUri},oxlint,c,${DESCRIBED.url},ana,${DESCRIBED.until}`,
  );
});

test.each([
  ["table", "\n            Pull request: https://forge.example/a/b/pulls/7\n"],
  ["markdown", "| new ([pull request](https://forge.example/a/b/pulls/7)) |"],
  ["csv", ",,,https://forge.example/a/b/pulls/7"],
] as const)("%s shows a finding's pull request", (format, expected) => {
  expect(FORMATS[format]([finding({ pullRequest: "https://forge.example/a/b/pulls/7" })])).toContain(expected);
});

const MIXED = [
  finding(),
  finding({ repo: "web", status: "open" }),
  { ...DESCRIBED, repo: "web", status: "new" as const },
];

test("groups are counted, and the worst comes first", () => {
  expect(SUMMARY_FORMATS.table(MIXED, "rule").split("\n")).toEqual([
    "RULE         SEVERITY  COUNT  NEW  REPOS  TITLE",
    "B602         high      1      1    1      Shell",
    "no-debugger  low       2      1    2",
    "",
    "3 findings: 2 new, 1 open.",
  ]);
  expect(SUMMARY_FORMATS.csv(MIXED, "repo")).toBe(
    "repo,severity,count,new,rules\nlint/web,high,2,1,2\nlint/api,low,1,1,1",
  );
  expect(JSON.parse(SUMMARY_FORMATS.json(MIXED, "repo"))).toMatchObject([
    { scan: "lint", repo: "web", severity: "high", count: 2, new: 1, findings: MIXED.slice(1) },
    { repo: "api", count: 1 },
  ]);
  expect(SUMMARY_FORMATS.markdown(MIXED, "rule")).toContain(
    "| [B602](https://docs.example/b602) | high | 1 | 1 | 1 | Shell |",
  );
});

test.each(Object.entries(SUMMARY_FORMATS))("grouped, %s holds no escape code or bidi control", (_, format) => {
  fc.assert(
    fc.property(
      findings,
      (list) => !/[^\P{Cc}\n\t]|\p{Bidi_Control}/u.test(format(list, "rule") + format(list, "repo")),
    ),
    SEEDED,
  );
});

test.each([
  ["error", 4],
  ["medium", 4],
  ["high", 0],
] as const)("for a linter's error, --fail-on %s exits %i", (threshold, code) => {
  expect(exitCodeOfFindings([finding({ level: "error", severity: "medium" }), DESCRIBED], threshold)).toBe(code);
});
