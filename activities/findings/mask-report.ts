import { findSecrets, maskSpans, type Span } from "../secrets/mask-secrets.ts";
import type { RuleText } from "./finding.ts";
import type { Report } from "./report.ts";
import { isSecretsName, NAMING, secretsInMessage } from "./secret-findings.ts";

const LONGEST_CODE = 8000;
const MOST_LINES = 100;
/** Of one finding, one file or one rule. Each is looked for in each of their texts. */
const MOST_VALUES = 100;
const SHORTEST_VALUE = 4;

/**
 * Masks the secrets that a report's messages and rule texts quote, in place. A finding about a secret also tells where
 * that stands, so the values in its code are masked wherever its rule, or a finding of the same file, repeats them.
 */
export function maskReport({ reported, snippets }: Report, readSource: (path: string) => string | undefined): void {
  const inFile = new Map<string | null, Set<string>>();
  const inRule = new Map<RuleText | undefined, Set<string>>();
  let file: { path: string; lines: string[] } | undefined;
  for (const [finding, snippet] of [...snippets].sort(([a], [b]) => compare(a.path ?? "", b.path ?? ""))) {
    const { path, line, endLine, message, about } = finding;
    if (path && line && file?.path !== path) file = { path, lines: readSource(path)?.split(/\r\n?|\n/) ?? [] };
    const lines = path && line ? file?.lines.slice(line - 1, Math.min(endLine ?? line, line + MOST_LINES)) : [];
    const source = lines?.map((text) => text.slice(0, LONGEST_CODE)).join("\n") ?? "";
    const values = [...valuesIn(snippet), ...valuesIn(source)].filter((value) => value !== path);
    const spans = [...secretsInMessage(finding, true), ...placesOf(values, message)];
    finding.message = maskSpans(message, spans);
    const quoted = spans.map((span) => message.slice(...span)).filter(({ length }) => length >= SHORTEST_VALUE);
    remember(inFile, path, [...quoted, ...values]);
    remember(inRule, about, [...quoted, ...values]);
  }

  for (const finding of reported) {
    if (!snippets.has(finding)) finding.message = masked(finding.message, inFile.get(finding.path));
  }
  for (const about of new Set(reported.map(({ about }) => about))) {
    if (!about) continue;
    about.title &&= masked(about.title, inRule.get(about));
    about.help &&= masked(about.help, inRule.get(about));
    if (about.helpUri && masked(about.helpUri, inRule.get(about)) !== about.helpUri) about.helpUri = null;
  }
}

const compare = (a: string, b: string): number => Number(a > b) - Number(a < b);

const masked = (text: string, values?: Set<string>): string =>
  maskSpans(text, values ? [...findSecrets(text), ...placesOf(values, text)] : findSecrets(text));

function remember<Key>(known: Map<Key, Set<string>>, key: Key, values: readonly string[]): void {
  const all = known.get(key) ?? new Set();
  for (const value of values) if (all.size < MOST_VALUES) all.add(value);
  known.set(key, all);
}

/** What may be a secret in code: its strings but for keys, what it assigns without quotes, and a line of one word. */
function valuesIn(whole: string): string[] {
  const code = whole.slice(0, LONGEST_CODE);
  const strings = [...code.matchAll(/(["'`])((?:\\.|(?!\1)[^\\\n]){0,4000})\1(\s?[:\]](?!\s*$))?/g)];
  const words = code.split("\n").map((line) => /^(?:(?:\w+ )?[\w.-]+ ?[=:] ?)?([^\s"'`]+)$/.exec(line.trim()));
  return [
    ...strings.map(([, , text = "", isKey]) => (isKey ? "" : text)),
    // A region may cover only the variable's name.
    ...words.map((match) => (match && !/^[a-z_.]*(pass|secret|token|key)[a-z_]*$/i.test(match[0]) && match[1]) || ""),
  ]
    .filter((value) => value.length >= SHORTEST_VALUE && !isSecretsName(value))
    .slice(0, MOST_VALUES);
}

/** A value that is a plain word counts only where the text quotes it: masked in a sentence, it could be guessed. */
function placesOf(values: Iterable<string>, text: string): Span[] {
  const spans: Span[] = [];
  for (const value of values) {
    for (let at = text.indexOf(value); at >= 0; at = text.indexOf(value, at + value.length)) {
      const before = text.slice(Math.max(at - 20, 0), at);
      const isQuoted =
        /(["'`=]|: )$/.test(before) && !/\w/.test(text.charAt(at + value.length)) && !NAMING.test(before);
      if (isQuoted || !/^[A-Za-z][a-z]{0,11}$/.test(value)) spans.push([at, at + value.length]);
    }
  }
  return spans;
}
