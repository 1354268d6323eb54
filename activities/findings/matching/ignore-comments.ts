// Finds the comments that tell a scanner to ignore code, such as `# noqa` and `eslint-disable`. A finding that vanishes
// when such a comment appears was silenced, not fixed.

import { type ParsedSource, parseText } from "./source-tree.ts";

/** Directives that silence their own line, the next line, or the block that they are in or above. */
const LINE_DIRECTIVES = [
  // Only the first # is tried, so that a long line takes linear time.
  /#(?<=^[^#]*#).*?\b(noqa|nosec|(?:type|pyright|ruff|zizmor): ?ignore|pylint: ?disable|hadolint ignore|isort: ?skip)\b/,
  /\b(eslint|oxlint|stylelint|tslint|swiftlint|yamllint)[-: ]disable[-:](next|line|this)/,
  /\b(biome-ignore|deno-lint-ignore|ts-ignore|ts-expect-error|cppcheck-suppress|shellcheck disable|phpcs:ignore)\b/,
  /\b(nosem(grep)?|nosonar|nolint(nextline)?|nopmd|nosec|lint:ignore|deepcode ignore|njsscan-ignore|mobsf-ignore)\b/,
  /\b(gitleaks:allow|trufflehog:ignore|allowlist secret|(trivy|tfsec):ignore|checkov:skip|kics-scan ignore)\b/,
  /\b(lgtm|codeql) ?\[|@Suppress(FB)?(Warnings)?\(|#\[(allow|expect)\(/,
];

/** Directives that silence the rest of the file, or all of it. */
const FILE_DIRECTIVES = [
  /#\s*(ruff|flake8): ?(noqa|disable|file-ignore)\b|^\s*#\s*pylint: (disable|skip-file)\b|\bisort: ?(skip_file|off)\b/,
  /\b(eslint|oxlint|stylelint|tslint|swiftlint|rubocop|phpcs)[-:]disable(?![-:\w])|\/\*\s*eslint\s+[\w@/-]+"?:/,
  /\b(biome-ignore-(all|start)|deno-lint-ignore-file|ts-nocheck|nolintbegin|pragma warning disable)\b|#!\[allow\(/,
];

const anyOf = (patterns: readonly RegExp[]): RegExp => new RegExp(patterns.map(({ source }) => source).join("|"), "i");
const [LINE_DIRECTIVE, FILE_DIRECTIVE] = [anyOf(LINE_DIRECTIVES), anyOf(FILE_DIRECTIVES)];
/** A cheap first test. Most lines fail it, and are not matched against the directives. */
const COMMENT_MARKER = /#|\/[/*]|@S|--/;
const COMMENT_LINE = /^\s*(#|\{?\/[/*]|\*|@|--|<!--)|^[^/]*\*\/\s*$/;
const RULE_NAMES = /^(-line)?[:=[ ]*(([A-Z]+-?\d+|[a-z]+([-/_][a-zA-Z]+)+)\b[, ]*)*\]?/;
/** Unlike `RULE_NAMES`, this takes any word for a rule, so what it matches is compared and never shown. */
const RULE_LIST = /^(-line|(?!-line))[:=[(" ]*([\w@][\w@/.-]*(\s*,\s*[\w@][\w@/.-]*| +[A-Z]+\d+)*)/;
const MAX_COMMENT_LENGTH = 200;

export interface IgnoreComment {
  /** The whole comment, without white space. */
  text: string;
  /** The directive and the rules that it names, to show to users. The prose after them could hold anything. */
  directive: string;
}

interface IgnoreCommentIndex {
  /** Keyed by the line's index. */
  forLines: Map<number, IgnoreComment>;
  forFile: IgnoreComment[];
  /** For each line, the nearest line above it that is indented less. */
  parents?: number[];
}

const cache = new WeakMap<ParsedSource, IgnoreCommentIndex>();

/**
 * Returns the ignore comments that may apply to the lines with indexes `first` to `last`, the nearest first: those on
 * the lines, on the enclosing statements and blocks, directly above any of these, and those for the whole file.
 */
export function findIgnoreCommentsAtLines(source: ParsedSource, first: number, last: number): IgnoreComment[] {
  const all = indexIgnoreComments(source);
  if (all.forLines.size === 0) return all.forFile;
  all.parents ??= findParentLines(source.lines);
  const comments: IgnoreComment[] = [];
  for (let [from, to] = [first, last]; from >= 0; from = to = all.parents[from] ?? -1) {
    let top = from;
    while (from - top < 5 && COMMENT_LINE.test(source.lines[top - 1]?.slice(0, MAX_COMMENT_LENGTH) ?? "")) top--;
    for (let index = Math.min(to, source.lines.length); index >= top; index--) {
      const comment = all.forLines.get(index);
      if (comment) comments.push(comment);
    }
  }
  return comments.concat(all.forFile);
}

/** One of possibly several directives in a comment. With no rule, it may silence any. */
export interface IgnoreDirective {
  name: string;
  rules: string[];
}

export function listIgnoreDirectives(path: string, text: string): IgnoreDirective[] {
  const source = parseText(path, text);
  return source.lines
    .flatMap((line, index) =>
      COMMENT_MARKER.test(line) ? line.slice(source.comments.get(index) ?? 0).split(/(?=#|\/[/*])/) : [],
    )
    .flatMap((part) => findDirective(part) ?? [])
    .map(({ name, rest }) => ({ name, rules: RULE_LIST.exec(rest)?.[2]?.split(/[\s,]+/) ?? [] }));
}

/** Returns the first directive in a text, and the start of what follows it. */
function findDirective(text: string): { name: string; rest: string; isForFile: boolean } | undefined {
  const forFile = FILE_DIRECTIVE.exec(text);
  const match = forFile ?? LINE_DIRECTIVE.exec(text);
  if (!match) return undefined;
  const name = !forFile && match[0].startsWith("#") && match[1] ? `# ${match[1]}` : match[0].trim();
  const end = match.index + match[0].length;
  return { name, rest: text.slice(end, end + MAX_COMMENT_LENGTH), isForFile: forFile !== null };
}

function indexIgnoreComments(source: ParsedSource): IgnoreCommentIndex {
  const cached = cache.get(source);
  if (cached) return cached;
  const comments: IgnoreCommentIndex = { forLines: new Map(), forFile: [] };
  for (const [index, line] of source.lines.entries()) {
    const found = COMMENT_MARKER.test(line) && findDirective(line.slice(source.comments.get(index) ?? 0));
    if (!found) continue;
    const { name, rest, isForFile } = found;
    const directive = `${name}${RULE_NAMES.exec(rest)?.[0] ?? ""}`.replace(/[:=[, ]+$/, "");
    const comment = { text: `${name}${rest}`.replace(/\s/g, ""), directive };
    if (isForFile) comments.forFile.push(comment);
    else comments.forLines.set(index, comment);
  }
  cache.set(source, comments);
  return comments;
}

function findParentLines(lines: readonly string[]): number[] {
  const open: { index: number; indent: number }[] = [];
  return lines.map((line, index) => {
    const indent = line.length - line.trimStart().length;
    if (indent === line.length || COMMENT_LINE.test(line.slice(0, MAX_COMMENT_LENGTH))) return open.at(-1)?.index ?? -1;
    while ((open.at(-1)?.indent ?? -1) >= indent) open.pop();
    open.push({ index, indent });
    return open.at(-2)?.index ?? -1;
  });
}
