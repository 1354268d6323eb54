import type { Source } from "./source.ts";

/** Those that silence their own line, the next one, or the block that they stand in or above. */
const FOR_A_LINE = [
  /#.*\b(noqa|nosec|type: ignore|pyright: ignore|ruff: ignore|pylint: disable|zizmor: ignore|hadolint ignore)\b/,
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
const ONLY_A_COMMENT = /^\s*(#|\{?\/[/*]|\*|@|--|<!--)/;
const LONGEST_COMMENT = 200;

export interface IgnoreComments {
  /** By the index of its line. */
  forLines: ReadonlyMap<number, string>;
  forFile: readonly string[];
}

const found = new WeakMap<Source, IgnoreComments>();

export function ignoreCommentsIn(source: Source): IgnoreComments {
  const known = found.get(source);
  if (known) return known;
  const comments = { forLines: new Map<number, string>(), forFile: [] as string[] };
  for (const [index, line] of source.lines.entries()) {
    if (!MARKER.test(line)) continue;
    const start = source.comments.get(index) ?? 0;
    const text = line.slice(start, start + LONGEST_COMMENT);
    const [directive, comment] = [FILE_WIDE.exec(text), directiveOf(text)];
    if (directive) comments.forFile.push(directive[0].trim());
    else if (comment) comments.forLines.set(index, comment);
  }
  found.set(source, comments);
  return comments;
}

/** The directive and the rules that it names, without the prose after them, which could hold anything. */
function directiveOf(text: string): string | undefined {
  const match = LINE_WIDE.exec(text);
  if (!match) return undefined;
  const rules = /^(-line)?[:=[ ]*([A-Z]+-?\d+\b[, ]*|[a-z]+([-/][a-zA-Z]+)+\b[, ]*)*\]?/;
  const name = match[0].startsWith("#") && match[1] ? `# ${match[1]}` : match[0];
  return `${name}${rules.exec(text.slice(match.index + match[0].length))?.[0] ?? ""}`.replace(/[:=[, ]+$/, "");
}

/** The ignore comments that may apply to the lines of these indexes, the nearest first. */
export function ignoreCommentsAt(source: Source, first: number, last: number): string[] {
  const { forLines, forFile } = ignoreCommentsIn(source);
  const comments: string[] = [];
  if (forLines.size > 0) {
    let from = first;
    while (first - from < 5 && ONLY_A_COMMENT.test(source.lines[from - 1] ?? "")) from--;
    for (let index = Math.min(last, source.lines.length); index >= from; index--) {
      const comment = forLines.get(index);
      if (comment) comments.push(comment);
    }
  }
  return forFile.length > 0 ? [...comments, ...new Set(forFile)] : comments;
}
