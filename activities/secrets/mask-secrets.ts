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

export const SECRET_NAME = "pass(?:word|wd|phrase)|_pwd|_pass|secret|token|(?:api|access|private|secret)[_-]?key";

const PLACEHOLDERS = [
  /\$?\{\{.*|\$\{[A-Za-z_]\w*(:?[-?].*)?\}|\$\([a-z]+( .*|\))?|\$[A-Z_]+/,
  /\{[a-z_]*\}|<([a-z _-]{3,}|[A-Z _-]{3,})>|%s|[*.…]*|None|null|true|false|\[(redacted|withheld).*/,
  /[a-z_.]+\(\)|(os\.|process\.env|getenv|ENV\[|System\.).*/,
];
const PLACEHOLDER = new RegExp(`^(${PLACEHOLDERS.map(({ source }) => source).join("|")})[,.)]?$`, "s");

/** Whether a value only stands for a secret, or fetches it. Where a tool reports a value as its match, it is one. */
export const isPlaceholder = (value: string): boolean => PLACEHOLDER.test(value);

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

const KNOWN_FORMS: readonly Detector[] = [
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
  {
    pattern: /:\/\/[^\s/:@]{0,200}:(?<secret>[^\s/]{1,300})@/dg,
    confirms: ({ secret = "" }) => !isPlaceholder(secret),
  },
  {
    pattern: /\b(?:Bearer|Authorization: (?:Basic|token)) (?<secret>[\w.~+/=-]{12,})/dg,
    confirms: ({ secret = "" }) => /[\d=]|.[A-Z]/.test(secret),
  },
  // bandit escapes nothing in a password. That ends with the message, which may be cut, or else as in bandit's text
  // output, or else at its line's last quote.
  {
    pattern:
      /hardcoded password: '(?!'(?:$|\n {3}Severity: |",))(?<secret>(?<=^Possible hardcoded password: ').{1,4000}?(?='?$)|(?:(?!hardcoded password: ).){1,4000}?(?='\n {3}Severity: )|[^\n]{1,4000}(?='))/dgs,
  },
  // The code that bandit's text output shows with an issue can begin in the middle of another issue's password.
  { pattern: /\n {3}Location: .{1,1000}:\d+\n(?<secret>\d+\t.*(?:\n\d+(?:\t.*|$)){0,1000})/dgm },
  // A password on a command line, or in a .netrc.
  {
    pattern:
      /(?:\b(?:mysql|mariadb)[a-z]{0,6} (?:[^\n&|;]{0,200}? )?-p|\b(?:sshpass|docker login) (?:[^\n&|;]{0,200}? )?-p ?|\bcurl (?:[^\n&|;]{0,200}? )?(?:-u|--user) ["']?[^\s:]{1,100}:|--password(?:=| (?=\S{0,100}\d))|\bmachine \S{1,200} login \S{1,200} password )["']?(?<secret>(?<=")[^"\n]{1,300}(?=")|(?<=')[^'\n]{1,300}(?=')|[^\s"'`]+)/dg,
    confirms: ({ secret = "" }) => !isPlaceholder(secret),
  },
  // trivy hides only the part of the line that its rule matched. The others are gitleaks's and TruffleHog's.
  { pattern: /^(?:Severity: \w+\nMatch:|Finding:(?=.*\nSecret: )|Secret: {2,}|Raw result:) *(?<secret>\S.*)/dgm },
  {
    pattern: new RegExp(
      String.raw`(?:(?<![\w"'.-])(?<bare>token)|pwd|${SECRET_NAME})\\?["']?\]? {0,9}(?:(?<equals>[=!:]?={1,2}>?)|:) {0,9}${QUOTED}`,
      "dgi",
    ),
    // A parser's "Unexpected token: 'else'" tells of no secret.
    confirms: ({ bare, equals, secret = "" }) =>
      !isPlaceholder(secret) &&
      (isMixed(secret) || (bare ? !!equals && secret.length >= 4 : !!equals || secret.length >= 4)),
  },
  {
    pattern: new RegExp(
      String.raw`(?<name>${SECRET_NAME})(?<sign>=| = |: )(?<secret>[^\s"'\x60,;&=\\][^\s"'\x60,;&\\]{3,})`,
      "dgi",
    ),
    confirms: ({ name = "", sign, secret = "" }) =>
      !isPlaceholder(secret) &&
      ((secret.length >= 6 && isMixed(secret)) || (sign === "=" && name === name.toUpperCase())),
  },
];

export function findSecrets(text: string, detectors: readonly Detector[] = KNOWN_FORMS): Span[] {
  const spans: Span[] = [];
  for (const { pattern, confirms } of detectors) {
    pattern.lastIndex = 0;
    for (let match = pattern.exec(text); match; match = pattern.exec(text)) {
      const span: Span = match.indices?.groups?.secret ?? [match.index, pattern.lastIndex];
      if (confirms?.(match.groups ?? {}) ?? true) spans.push(span);
    }
  }
  return spans;
}

/** Spans that overlap are masked as one. */
export function maskSpans(text: string, spans: readonly Span[]): string {
  if (spans.length === 0) return text;
  let [masked, done] = ["", 0];
  for (const [start, end] of spans.toSorted(([a], [b]) => a - b)) {
    if (start >= done) masked += text.slice(done, start) + REDACTED;
    done = Math.max(done, end);
  }
  return masked + text.slice(done);
}

export const maskSecrets = (text: string): string => maskSpans(text, findSecrets(text));
