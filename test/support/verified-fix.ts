import type { VerifiedFix } from "../../activities/publishing/pull-text.ts";
import type { FixedFinding, FixPatch } from "../../workflows/contract/index.ts";

export const fixedFinding = (id: string, fields: Partial<FixedFinding> = {}): FixedFinding => ({
  id,
  rule: "no-debugger",
  severity: "high",
  message: "Remove the statement.",
  path: "src/a.js",
  line: 3,
  helpUri: null,
  isSecurity: false,
  ...fields,
});

/** Returns a fix whose selected findings are those that it fixes. */
export function verifiedFix(base: string, commit: string, patch: Partial<FixPatch> = {}): VerifiedFix {
  const { fixed = [fixedFinding("a1")], verified = { scanner: "oxlint 1.2.3", command: "npm test" } } = patch;
  const files = [{ path: "src/a.js", from: null, added: 1, removed: 1 }];
  return {
    id: "run-0",
    base,
    basis: "",
    selected: fixed.map(({ id }) => id),
    patch: { attempt: 1, commit, committedAt: "2030-01-01T00:00:00Z", files, cautions: [], ...patch, fixed, verified },
  };
}

/** Returns a fix in which each text that a scanner, an agent or a user can write is `text`. */
export const fixWithText = (base: string, commit: string, text: string): VerifiedFix =>
  verifiedFix(base, commit, {
    fixed: [fixedFinding("a1", { rule: text, message: text, path: text, helpUri: text })],
    cautions: [text],
    verified: { scanner: text, command: text },
  });
