import type { Source } from "./source.ts";

/** Those that silence their own line, the next one, or the block that they stand in or above. */
const FOR_A_LINE = [
  /#.*?\b(noqa|nosec|type: ignore|pyright: ignore|ruff: ignore|pylint: disable|zizmor: ignore|hadolint ignore)\b/,
  /\b(eslint|oxlint|stylelint|tslint|swiftlint|yamllint)[-: ]disable[-:](next|line|this)/,
  /\b(biome-ignore|deno-lint-ignore|ts-ignore|ts-expect-error|cppcheck-suppress|shellcheck disable|phpcs:ignore)\b/,
  /\b(nosem(grep)?|nosonar|nolint(nextline)?|nopmd|nosec|lint:ignore|deepcode ignore|njsscan-ignore|mobsf-ignore)\b/,
  /\b(gitleaks:allow|trufflehog:ignore|allowlist secret|(trivy|tfsec):ignore|checkov:skip|kics-scan ignore)\b/,
  /\b(lgtm|codeql) ?\[|@Suppress(FB)?(Warnings)?\(|#\[(allow|expect)\(/,
];

/** Those that silence the rest of the file, or all of it. */
const FOR_THE_FILE = [
  /#\s*(ruff|flake8): ?(noqa|disable|file-ignore)\b|^\s*#\s*pylint: (disable|skip-file)\b/,
  /\b(eslint|oxlint|stylelint|tslint|swiftlint|rubocop|phpcs)[-:]disable(?![-:\w])|\/\*\s*eslint\s+[\w@/-]+"?:/,
  /\b(biome-ignore-(all|start)|deno-lint-ignore-file|ts-nocheck|nolintbegin|pragma warning disable)\b|#!\[allow\(/,
];

const anyOf = (patterns: readonly RegExp[]): RegExp => new RegExp(patterns.map(({ source }) => source).join("|"), "i");
const [LINE_WIDE, FILE_WIDE] = [anyOf(FOR_A_LINE), anyOf(FOR_THE_FILE)];
/** Most lines have none of these, and are spared the patterns. */
const MARKER = /#|\/[/*]|@S|--/;
const ONLY_A_COMMENT = /^\s*(#|\{?\/[/*]|\*|@|--|<!--)|^[^/]*\*\/\s*$/;
const RULE_NAMES = /^(-line)?[:=[ ]*(([A-Z]+-?\d+|[a-z]+([-/_][a-zA-Z]+)+)\b[, ]*)*\]?/;
const LONGEST_COMMENT = 200;

export interface IgnoreComment {
  /** All of it, without spacing. */
  text: string;
  /** The directive and the rules that it names, without the prose after them, which could hold anything. */
  shown: string;
}

interface IgnoreComments {
  /** By the index of its line. */
  forLines: Map<number, IgnoreComment>;
  forFile: IgnoreComment[];
  /** For each line, the nearest one above it that is indented less. */
  parents?: number[];
}

const found = new WeakMap<Source, IgnoreComments>();

function ignoreCommentsIn(source: Source): IgnoreComments {
  const known = found.get(source);
  if (known) return known;
  const comments: IgnoreComments = { forLines: new Map(), forFile: [] };
  for (const [index, line] of source.lines.entries()) {
    if (!MARKER.test(line)) continue;
    const start = source.comments.get(index) ?? 0;
    const text = line.slice(start, start + LONGEST_COMMENT);
    const forFile = FILE_WIDE.exec(text);
    const match = forFile ?? LINE_WIDE.exec(text);
    if (!match) continue;
    const name = !forFile && match[0].startsWith("#") && match[1] ? `# ${match[1]}` : match[0].trim();
    const rest = text.slice(match.index + match[0].length);
    const shown = `${name}${RULE_NAMES.exec(rest)?.[0] ?? ""}`.replace(/[:=[, ]+$/, "");
    const comment = { text: `${name}${rest}`.replace(/\s/g, ""), shown };
    if (forFile) comments.forFile.push(comment);
    else comments.forLines.set(index, comment);
  }
  found.set(source, comments);
  return comments;
}

/**
 * The ignore comments that may apply to the lines of these indexes, the nearest first: those on them, on the statements
 * and blocks that they are in, right above any of those, and those for the whole file.
 */
export function ignoreCommentsAt(source: Source, first: number, last: number): IgnoreComment[] {
  const all = ignoreCommentsIn(source);
  if (all.forLines.size === 0) return all.forFile;
  all.parents ??= parentsOf(source.lines);
  const comments: IgnoreComment[] = [];
  for (let [from, to] = [first, last]; from >= 0; from = to = all.parents[from] ?? -1) {
    let top = from;
    while (from - top < 5 && ONLY_A_COMMENT.test(source.lines[top - 1]?.slice(0, LONGEST_COMMENT) ?? "")) top--;
    for (let index = Math.min(to, source.lines.length); index >= top; index--) {
      const comment = all.forLines.get(index);
      if (comment) comments.push(comment);
    }
  }
  return comments.concat(all.forFile);
}

function parentsOf(lines: readonly string[]): number[] {
  const open: { index: number; indent: number }[] = [];
  return lines.map((line, index) => {
    const indent = line.length - line.trimStart().length;
    if (indent === line.length || ONLY_A_COMMENT.test(line.slice(0, LONGEST_COMMENT))) return open.at(-1)?.index ?? -1;
    while ((open.at(-1)?.indent ?? -1) >= indent) open.pop();
    open.push({ index, indent });
    return open.at(-2)?.index ?? -1;
  });
}
