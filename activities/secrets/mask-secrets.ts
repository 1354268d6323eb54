// Finds secrets by their form, in text that a scanner wrote. Those whose values Holdfast knows are scrubber.ts's.
// The text is hostile, so each pattern begins with a fixed word and bounds what may fail to match after it.

export const REDACTED = "[redacted]";

/** The pattern has the flags `d` and `g`. Its group `secret` is masked or, where it has none, all of the match. */
export interface Detector {
  pattern: RegExp;
  /** Whether a match is a secret, given its groups. By default each is. */
  confirms?(groups: Record<string, string | undefined>): boolean;
}

/** The start and the end of a secret in a text. */
export type Span = [number, number];

/** A string in quotes of any kind, as the source of a pattern. */
export const QUOTED = String.raw`(?<quote>\\?["'\x60])(?<secret>(?:(?!\k<quote>)(?:\\.|[^\n\\])){1,4000})\k<quote>`;

const SECRET_NAME = "pass(?:word|wd|phrase)|_pwd|_pass|secret|token|(?:api|access|private|secret)[_-]?key";
const PLACEHOLDER = /^(\$[{(].*|\$[A-Z_]+|\{.*\}|<.*>|%s|[*.…]+|\[(redacted|withheld).*|None|null|true|false)$/s;

const TOKENS = [
  /gh[pousr]_[A-Za-z0-9]{20,}|github_pat_\w{20,}/,
  /gl(?:pat|ptt|dt|rt)-[\w-]{16,}/,
  /x(?:ox[abeprs]|app)-[\w-]{10,}|hooks\.slack\.com\/services\/[\w/]{20,}/,
  /(?:AKIA|ASIA)[A-Z0-9]{16}\b/,
  /AIza[\w-]{30,}|GOCSPX-[\w-]{20,}/,
  /\b[sr]k_(?:live|test)_\w{10,}/,
  /\bsk-(?=[\w-]{0,100}\d)[\w-]{20,}/,
  /\b(?:npm|hf|dop_v1|shpat)_[A-Za-z0-9]{30,}|pypi-AgE[\w-]{30,}|\bhvs\.[\w-]{24,}|AGE-SECRET-KEY-1\w{50,}/,
  /\bSG\.[\w-]{20,24}\.[\w-]{30,}/,
  /eyJ(?<![\w-]eyJ)[\w-]{8,2000}\.eyJ[\w.-]{8,}/,
];

/** Whether it has letters and digits, as few words and names do, and is no call. */
export const isMixed = (value: string): boolean => /\d/.test(value) && /[a-z]/i.test(value) && !/[\s(]/.test(value);

const DETECTORS: readonly Detector[] = [
  {
    // A key that was cut off has no last line, and ends with its base64.
    pattern:
      /-----BEGIN [A-Z\d ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----(?:(?:(?!-----)[\s\S]){0,20000}-----END [A-Z\d ]{0,50}-----|(?:(?:\s|\\[nr]){0,40}(?:[A-Za-z\d+/=]{16,}|(?:Proc-Type|DEK-Info): \S+)){1,400}(?:\n[A-Za-z\d+/=]+$)?)/dg,
  },
  // A line of a key whose start is elsewhere, as in a log that is read piece by piece.
  {
    pattern: /^(?<secret>[A-Za-z\d+/]{62,76}={0,2})$/dgm,
    confirms: ({ secret = "" }) => /[a-z]/.test(secret) && /[A-Z]/.test(secret) && /\d/.test(secret),
  },
  { pattern: new RegExp(TOKENS.map(({ source }) => source).join("|"), "dg") },
  { pattern: /:\/\/[^\s/:@]{0,200}:(?<secret>[^\s/]{1,300})@/dg },
  {
    pattern: /\b(?:Bearer|Authorization: (?:Basic|token)) (?<secret>[\w.~+/=-]{12,})/dg,
    confirms: ({ secret = "" }) => /[\d=]|.[A-Z]/.test(secret),
  },
  // bandit does not escape the quotes in a password.
  { pattern: /hardcoded password: '(?<secret>.{1,4000})'/dg },
  // trivy hides only the part of the line that its rule matched. The others are gitleaks's and TruffleHog's.
  { pattern: /^(?:Severity: \w+\nMatch:|Finding:(?=.*\nSecret: )|Secret: {2,}|Raw result:) *(?<secret>\S.*)/dgm },
  {
    pattern: new RegExp(
      String.raw`(?:(?<![\w"'.-])(?<bare>token)|${SECRET_NAME})\\?["']?\]? {0,9}(?:={1,3}>?|:=?) {0,9}${QUOTED}`,
      "dgi",
    ),
    // A parser's "Unexpected token: 'else'" tells of no secret.
    confirms: ({ bare, secret = "" }) => secret.length >= 4 && (!bare || isMixed(secret)),
  },
  {
    pattern: new RegExp(
      String.raw`(?<name>${SECRET_NAME})(?<sign>=| = |: )(?<secret>[^\s"'\x60,;&=\\][^\s"'\x60,;&\\]{3,})`,
      "dgi",
    ),
    confirms: ({ name = "", sign, secret = "" }) =>
      (secret.length >= 6 && isMixed(secret)) || (sign === "=" && name === name.toUpperCase()),
  },
];

export function findSecrets(text: string, detectors: readonly Detector[] = DETECTORS): Span[] {
  const spans: Span[] = [];
  for (const { pattern, confirms } of detectors) {
    pattern.lastIndex = 0;
    for (let match = pattern.exec(text); match; match = pattern.exec(text)) {
      const span: Span = match.indices?.groups?.secret ?? [match.index, pattern.lastIndex];
      if (!PLACEHOLDER.test(text.slice(...span)) && (confirms?.(match.groups ?? {}) ?? true)) spans.push(span);
    }
  }
  return spans;
}

/** Spans that overlap are masked as one. */
export function maskSpans(text: string, spans: readonly Span[]): string {
  let [masked, done] = ["", 0];
  for (const [start, end] of spans.toSorted(([a], [b]) => a - b)) {
    if (start >= done) masked += text.slice(done, start) + REDACTED;
    done = Math.max(done, end);
  }
  return masked + text.slice(done);
}

export const maskSecrets = (text: string): string => maskSpans(text, findSecrets(text));
