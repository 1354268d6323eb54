import { REDACTED, scrubberOf } from "./scrubber.ts";

const SENSITIVE_WORD =
  /key|token|secret|pass(word|wd|phrase)?(?![a-z])|pwd|credential|auth(?!ors?(?![a-z]))|cookie|dsn/i;

/** `--token=x`, `API_KEY=x`, `--password x` and `Authorization: Bearer x`, wherever they stand in a text. */
const NAMED_VALUE =
  /(?<![\w-])(?:([\w-]{1,100})(?:=|: *(?:Bearer |Basic )?)|(--[\w-]{1,100}) +)(?=("[^"]*"|'[^']*'|[^\s"'&;]+))/g;
const URL_CREDENTIALS = /(?<=:\/\/)[^\s/]{1,1000}(?=@)/g;

/**
 * A copy without the `known` values, and without any that stands under a name such as `OPENAI_API_KEY` or
 * `access_token`. What was found under such a name is also taken out wherever else it stands.
 */
export function redactConfig(config: unknown, known: readonly string[]): unknown {
  const found = new Set(known);
  const hide = (value: unknown): string => {
    mapTexts(value, (text) => found.add(text));
    return REDACTED;
  };

  function byName(value: unknown): unknown {
    if (typeof value === "string") return inText(value, hide);
    if (Array.isArray(value))
      return value.map((item, at) => (isSensitiveFlag(value[at - 1]) ? hide(item) : byName(item)));
    if (typeof value !== "object" || value === null) return value;
    return mapValues(value, (item, key) => {
      const listsNames = key === "secrets" && Array.isArray(item);
      return SENSITIVE_WORD.test(key) && !listsNames && item !== undefined ? hide(item) : byName(item);
    });
  }

  // Known values go first: a pattern that took half of one would leave the other half.
  const named = byName(mapTexts(config, scrubberOf(known)));
  return mapTexts(named, scrubberOf([...found].filter((value) => value !== REDACTED)));
}

const isSensitiveFlag = (word: unknown): boolean =>
  typeof word === "string" && /^--[\w-]+$/.test(word) && SENSITIVE_WORD.test(word);

function inText(text: string, hide: (value: string) => string): string {
  let [shown, from] = ["", 0];
  for (const { 0: lead, 1: name, 2: flag, 3: value = "", index } of text.matchAll(NAMED_VALUE)) {
    if (index < from || !SENSITIVE_WORD.test(name ?? flag ?? "")) continue;
    // `TOKEN=$NPM_TOKEN` holds a name, which is worth showing.
    if (/^"?\$/.test(value)) continue;
    shown += text.slice(from, index + lead.length) + hide(value.replace(/^["']|["']$/g, ""));
    from = index + lead.length + value.length;
  }
  return (shown + text.slice(from)).replace(URL_CREDENTIALS, (user) => (user === "git" ? user : hide(user)));
}

function mapTexts(value: unknown, change: (text: string) => unknown): unknown {
  if (typeof value === "string") return change(value);
  if (Array.isArray(value)) return value.map((item) => mapTexts(item, change));
  return typeof value === "object" && value !== null ? mapValues(value, (item) => mapTexts(item, change)) : value;
}

const mapValues = (record: object, change: (value: unknown, key: string) => unknown): object =>
  Object.fromEntries(Object.entries(record).map(([key, value]) => [key, change(value, key)]));
