// Splits git's patch into files and numbered lines. The patch is untrusted, and may be cut off anywhere.

export interface DiffLine {
  /** `place` is a line of git's own, such as a hunk's header. */
  kind: "added" | "removed" | "context" | "place";
  /** With its mark and its line end. */
  text: string;
  /** The line's number in the new file or, if it was removed, in the old one. */
  number?: number;
}

export interface DiffFile {
  name: string;
  /** What happens to the file as a whole, in git's words: `deleted file mode 100644`, `rename from a.js`. */
  remarks: string[];
  lines: DiffLine[];
}

const KINDS: Record<string, DiffLine["kind"]> = { "+": "added", "-": "removed", " ": "context" };
/** The lines of a file's header that say nothing which its name does not. */
const REDUNDANT_HEADER = /^(index|---|\+\+\+|(dis)?similarity index) /;

/** No content can pass for a file's header, since git puts a mark before each line of content. */
export const parseDiff = (patch: string): DiffFile[] =>
  patch
    .split(/(?<=\n)(?=diff --git )/)
    .filter(Boolean)
    .map(parseFile);

function parseFile(text: string): DiffFile {
  const [title = "", ...rest] = text.split(/(?<=\n)/);
  const end = rest.findIndex((line) => /^(@@ |GIT binary patch|Binary files )/.test(line));
  const header = (end < 0 ? rest : rest.slice(0, end)).map((line) => line.replace(/\n$/, ""));
  const isBinary = end >= 0 && !rest[end]?.startsWith("@@");
  const newName = header.find((line) => line.startsWith("rename to "))?.slice("rename to ".length);
  const remarks = header.filter((line) => !REDUNDANT_HEADER.test(line) && !line.startsWith("rename to "));
  return {
    name: newName ?? nameIn(title),
    remarks: isBinary ? [...remarks, "binary, not shown"] : remarks,
    lines: end < 0 || isBinary ? [] : numberLines(rest.slice(end)),
  };
}

/** Takes the name out of `diff --git a/NAME b/NAME`. A name that git has quoted stays quoted. */
function nameIn(title: string): string {
  const paths = title.replace(/^diff --git |\n$/g, "");
  const [, quote = "", name] = /^("?)a\/(.*)\1 \1b\/\2\1$/.exec(paths) ?? [];
  return name === undefined ? paths : `${quote}${name}${quote}`;
}

function numberLines(lines: readonly string[]): DiffLine[] {
  let [oldNumber, newNumber] = [0, 0];
  return lines.map((text) => {
    const hunk = /^@@ -(\d+)\S* \+(\d+)/.exec(text);
    if (hunk) [oldNumber, newNumber] = [Number(hunk[1]) - 1, Number(hunk[2]) - 1];
    const kind = KINDS[text.charAt(0)];
    if (!kind) return { kind: "place", text };
    if (kind !== "added") oldNumber++;
    if (kind !== "removed") newNumber++;
    return { kind, text, number: kind === "removed" ? oldNumber : newNumber };
  });
}
