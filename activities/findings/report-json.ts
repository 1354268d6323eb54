export const MOST_RESULTS = 1_000_000;
const DEEPEST = 200;
/** Parsed, a value takes up to a hundred bytes, however few it took in the text. */
const MOST_VALUES = 12_000_000;

/** Parses what a sandbox wrote, in bounded memory. `refuse` gets the end of a sentence about the text. */
export function parseReport(text: string, refuse: (cause: string) => never): unknown {
  const { depth, values } = measure(text);
  if (depth > DEEPEST) refuse(`it is nested more than ${DEEPEST} levels deep`);
  if (values > MOST_VALUES) refuse(`it holds more than ${MOST_VALUES / 1e6} million values`);
  try {
    return JSON.parse(text);
  } catch (error) {
    // The parser's own message is dropped: it quotes a few characters, which could be part of a secret.
    const position = /at position (\d+)( \(line.*\))?$/.exec(String(error))?.[1];
    if (!text.trim()) return refuse("it is empty");
    if (!/^\s*[[{]/.test(text)) return refuse("it is not valid JSON, from its first character");
    const isCut =
      depth > 0 && (position ? Number(position) >= text.trimEnd().length : /end of JSON/.test(String(error)));
    return refuse(`it is not valid JSON${isCut ? ": it is cut short" : position ? `, at character ${position}` : ""}`);
  }
}

/** The depth at which the text ends, and its number of values. It stops as soon as either is too great. */
function measure(text: string): { depth: number; values: number } {
  let [depth, values, inString] = [0, 0, false];
  for (let at = 0; at < text.length && depth <= DEEPEST && values <= MOST_VALUES; at++) {
    const character = text[at];
    if (character === '"') inString = !inString;
    else if (inString) at += Number(character === "\\");
    else if (character === ",") values++;
    else if (character === "}" || character === "]") depth--;
    else if (character === "{" || character === "[") {
      depth++;
      values++;
    }
  }
  return { depth, values };
}
