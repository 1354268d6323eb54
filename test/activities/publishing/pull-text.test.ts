import fc from "fast-check";
import { marked } from "marked";
import { expect, test } from "vitest";
import { parseMarker } from "../../../activities/publishing/marker.ts";
import { composePullText, type VerifiedFix } from "../../../activities/publishing/pull-text.ts";
import { fixedFinding, fixWithText, verifiedFix } from "../../support/verified-fix.ts";

const [BASE, COMMIT] = ["b".repeat(40), "c".repeat(40)];
const HIDDEN = { secrets: ["the-forge-token"], folders: { "/home/ana": "~", "/home/ana/fleet": "." } };
const compose = (fix: VerifiedFix) => composePullText("lint", fix, HIDDEN);

test("the text names the commit, the checks and the findings", () => {
  const { title, body } = compose(verifiedFix(BASE, COMMIT));
  expect(title).toBe("Fix 1 finding of the scan lint");
  expect(body).toContain(`for commit ${COMMIT} on top of ${BASE}, and for no other commit`);
  expect(body).toContain("- The command `npm test` passed.");
  expect(body).toContain("- Rule `no-debugger` (high) in `src/a.js:3`: `Remove the statement.`");
  expect(body).not.toMatch(/Cautions|Still reported/);
});

test("the body says what was not verified, and what remains", () => {
  const patch = { verified: { scanner: "oxlint", command: null }, cautions: ["It edits a test."] };
  const { body } = compose({ ...verifiedFix(BASE, COMMIT, patch), selected: ["a1", "a2", "a3"] });
  expect(body).toContain("No tests were run");
  expect(body).not.toContain("passed");
  expect(body).toContain("Still reported: 2 of the 3 selected findings.");
  expect(body).toContain("`It edits a test.`");
});

test("no text changes the body's structure or its marker, or refers to anything", () => {
  const pieces = [
    ...[
      "`",
      "``",
      "```",
      "\\",
      "\n",
      "\r",
      "\n\n",
      " ",
      "\u2028",
      "\0",
      "\u001b[0m",
      "\ud800",
      "$",
      "|",
      "*",
      "<",
      "-->",
    ],
    ...[
      "@ana",
      "fixes #1",
      "!1",
      "GH-1",
      "https://e.example/acme/api/issues/1",
      "![a](b)",
      "<img src=a>",
      "#",
      "1",
      "a",
    ],
    `<!-- holdfast commit=${BASE} base=${BASE} fixed=ff also= left= -->`,
  ];
  const outsideCode = (body: string) => String(marked.parse(body)).replace(/<code>[^<]*<\/code>/g, "<code>");
  const plain = compose(fixWithText(BASE, COMMIT, "a"));
  const texts = fc.array(fc.constantFrom(...pieces), { maxLength: 12 }).map((parts) => parts.join(""));
  fc.assert(
    fc.property(texts, (text) => {
      const { title, body } = compose(fixWithText(BASE, COMMIT, text));
      expect(title).toBe(plain.title);
      expect(outsideCode(body)).toBe(outsideCode(plain.body));
      expect(parseMarker(body)).toEqual(parseMarker(plain.body));
      // A commit's message is not Markdown, so these must not stand in a code span either.
      expect(body.slice(1)).not.toMatch(/@\w|[#!]\d|GH-\d|:\/\/|<!--|[\0\p{Surrogate}]/u);
    }),
    { seed: 16, numRuns: 1000 },
  );
});

test.for([
  ["the-forge-token", "the-forge"],
  ["the-forge\u001b[0m-token", "the-forge"],
  [`${"x".repeat(290)} ghp_${"A1".repeat(18)}`, "ghp_"],
  ["curl https://me:hunter22@example.com", "hunter22"],
  ["Raw result: hunter22", "hunter22"],
  ["/home/ana/fleet/test.sh /home/ana/bin", "/home/ana"],
])("the body hides what is private in %j", ([text = "", secret = ""]) => {
  expect(compose(fixWithText(BASE, COMMIT, text)).body).not.toContain(secret);
});

test("the command is shown without the values of its secret options", () => {
  const verified = { scanner: "oxlint", command: "API_KEY=abcdef /home/ana/fleet/check --token ghijkl" };
  expect(compose(verifiedFix(BASE, COMMIT, { verified })).body).toContain(
    "`API_KEY=[redacted] ./check --token [redacted]`",
  );
});

test("the largest body fits GitHub's limit, and counts what it leaves out", () => {
  const long = "@".repeat(5000);
  const fixed = Array.from({ length: 10_000 }, (_, index) =>
    fixedFinding(index.toString(16).padStart(16, "0"), { message: long }),
  );
  const patch = { fixed, cautions: Array(100).fill(long), verified: { scanner: long, command: long } };
  const { body } = compose(verifiedFix("b".repeat(64), "c".repeat(64), patch));
  expect(Buffer.byteLength(body)).toBeLessThan(65_536);
  expect(body).toMatch(/^- And 9,9\d\d more\.$/m);
  expect(parseMarker(body)?.fixed).toHaveLength(2500);
});
