import { type Detector, findSecrets, isMixed, maskSpans, QUOTED, type Span } from "../secrets/mask-secrets.ts";
import type { Described } from "./finding.ts";

// The message of a finding about a secret is likely to quote it, so more of it is masked than of other text. This rests
// only on what is stored of a finding, so a stored message comes out as the same message does when it is reported again.

const LEAK_CWES = new Set(["CWE-259", "CWE-321", "CWE-798"]);
const LEAK_RULE =
  /(hard.?coded|leaked|exposed|detected|generic|\bno).?(secret|passw|cred|token|key\b)|(api|access|private|secret).?key$|(access|api|auth|bot).?token$|(^|[./])secrets?($|[./])|^CKV_SECRET/i;
const SECRET_RULE = /secret|passw|credential|(api|access|private).?key|[-_.](pat|token|key)$/i;
const SECRET_WORD =
  /passw|passphrase|secret|credential|(api|access|private|aws|signing|encryption).key|(access|api|auth|bearer|coded|leaked).token/i;
const LEAK_WORD =
  /hard.?coded|leak|expos|detect|found|commit|embedded|plain.?text|clear.?text|in (the )?(source|code)/i;

/** Whether all that a rule finds is a leaked secret. */
export function isLeakRule(rule: string, cwes: readonly string[]): boolean {
  return cwes.some((cwe) => LEAK_CWES.has(cwe)) || LEAK_RULE.test(rule);
}

export function mayQuoteSecret(rule: string, message: string): boolean {
  if (SECRET_WORD.test(message) && LEAK_WORD.test(message)) return true;
  return (SECRET_RULE.test(rule) && !/unexpected|invalid|duplicate|dupe|jsx|array/i.test(rule)) || LEAK_RULE.test(rule);
}

/** As in `DB_PASSWORD`. */
export const isSecretsName = (text: string): boolean => /^[A-Z_]+$/.test(text) && /PASS|SECRET|TOKEN|KEY/.test(text);

/** Words after which a message quotes the name of what holds a secret. */
export const NAMING =
  /\b(assigned to|variable|constant|argument|parameter|default|property|field|attribute|env|named?|file|rule|in|us(e|ing)):? \\?["'`]?$/i;

const INTRODUCTION = `(?:pass(?:word|wd|phrase)|secret|token|key|credential|value|match|string|literal|found|detected|set to)s?(?: (?:found|detected|is|was|of|value)){0,3}`;

/** Whether letters and digits take turns in it, as in no word. */
const isRandom = (word: string): boolean =>
  word.split(/[-_]/).some((part) => part.length >= 8 && (part.match(/\d+|\D+/g)?.length ?? 0) >= 4);

const DETECTORS: readonly Detector[] = [
  // bandit's password may have several lines, and may have lost its last quote where the message was cut.
  { pattern: /^Possible hardcoded password: '(?!'$)(?<secret>.+?)'?$/dgs },
  {
    pattern: new RegExp(String.raw`${INTRODUCTION}(?<sign> ?[:=])? ?\(?${QUOTED}`, "dgi"),
    confirms: ({ sign, quote, secret = "" }) =>
      !!sign || !(isSecretsName(secret) || (quote === "`" && !isMixed(secret))),
  },
  {
    pattern: new RegExp(
      String.raw`${INTRODUCTION}(?: ?[:=] ?| (?=\S*\d))(?<secret>[^\s"'\x60=:(]\S{3,}?)(?:(?<end>\.?$| (?:in|at|on) )|[.,;]?\s)`,
      "dgim",
    ),
    confirms: ({ secret = "", end }) => (end !== undefined || isMixed(secret)) && !/^(CWE|CVE)-/.test(secret),
  },
  {
    pattern: /(?<=["'`])(?<secret>[^\s"'`]{6,200})(?=["'`])/dg,
    confirms: ({ secret = "" }) => isMixed(secret),
  },
  {
    pattern: /(?<![\w+/.#-]|commit |:\/)(?<secret>[\w+/-]{12,}={0,2})/dg,
    confirms: ({ secret = "" }) => isRandom(secret) && !secret.startsWith("//"),
  },
];

type Quoting = Pick<Described, "rule" | "message" | "path">;

/** Where a message quotes secrets. `isSecret` says that the finding is about one. */
export function secretsInMessage({ rule, message, path }: Quoting, isSecret = mayQuoteSecret(rule, message)): Span[] {
  if (!isSecret) return findSecrets(message);
  const isName = ([start, end]: Span): boolean => {
    const text = message.slice(start, end);
    return text === rule || text === path || NAMING.test(message.slice(Math.max(start - 20, 0), start));
  };
  return [...findSecrets(message), ...findSecrets(message, DETECTORS).filter((span) => !isName(span))];
}

export const maskMessage = (finding: Quoting): string => maskSpans(finding.message, secretsInMessage(finding));
