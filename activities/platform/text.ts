// Formats text for people and for shells. The dashboard's page uses this file, so it must import nothing of Node.

const MAX_LISTED_NAMES = 10;

/** Control characters that JSON leaves unescaped, and characters that reorder or break the text around them. */
const INVISIBLE = /[\u007f-\u009f\u2028\u2029\p{Bidi_Control}]/gu;

/** Formats a count with its noun, as in "1 finding" and "1,200 findings". */
export const formatCount = (count: number, singular: string, plural = `${singular}s`): string =>
  `${count.toLocaleString("en")} ${count === 1 ? singular : plural}`;

/** Joins names for a sentence. A long list is cut to its first names and "and N more". */
export function formatNameList(names: readonly string[]): string {
  const more = names.length > MAX_LISTED_NAMES ? ` and ${names.length - MAX_LISTED_NAMES} more` : "";
  return names.slice(0, MAX_LISTED_NAMES).join(", ") + more;
}

/** Writes invisible characters as `\uXXXX`. A reader then sees that they are there, and JSON keeps its meaning. */
export function escapeInvisibleChars(text: string): string {
  return text.replace(INVISIBLE, unicodeEscape);
}

/** For text that is not JSON: also escapes every other control character, except tabs and line ends. */
export const escapeControlChars = (text: string): string =>
  escapeInvisibleChars(text).replace(/(?!\r\n)[^\P{Cc}\n\t]/gu, unicodeEscape);

const unicodeEscape = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;

/** Quotes any text as one word for a POSIX shell. */
export const shellQuote = (word: string): string => `'${word.replaceAll("'", "'\\''")}'`;

/** Quotes a word only if a shell needs it, for a command that a person will read and copy. */
export const shellQuoteIfNeeded = (word: string): string => (/^[\w./@-]+$/.test(word) ? word : shellQuote(word));
