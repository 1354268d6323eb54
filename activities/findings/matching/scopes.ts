// The function, class or section that each line is in, told from indentation alone. Two lines with the same text in
// different scopes are different findings.

import { hashOf, hashText, MOST_TOKENS, mix, type Tokenized } from "./tokens.ts";

export interface Scope {
  /** A hash of its name and of the names of the scopes around it. The top level's is 0. */
  name: number;
  /** What that would be without the outermost scope, without the next, and so on. The last is of its own name alone. */
  shorterNames: readonly number[];
  decorators: number;
  /** The first token after its name. */
  bodyStart: number;
}

export const TOP_LEVEL: Scope = { name: 0, shorterNames: [], decorators: 0, bodyStart: 0 };

/** These come and go as code is moved and refactored, and the name stays. */
const NO_PART_OF_NAME =
  /\b(export|default|async|static|public|private|protected|final|pub|function|func|fn|def|class|const|let|var)\b|[\s"'`=:{(]/g;
/** A line that begins so opens a block, but names no scope. */
const CONTROL =
  /^(\}|(if|elif|else|for|foreach|while|do|try|except|catch|finally|with|switch|case|default|match|async (for|with))\b)/;
/** A line that ends so goes on in the next. */
const GOES_ON = /([([,=+|&%\\]|([=(,[]|return)\s*\{)$/;
const END_OF_PARAMETERS = /^[^(]*\)[^()]*[:{]$/;
/** A Dockerfile's stage, and a section of an INI or TOML file, are not indented. */
const SECTION = /^(FROM\s|\[.+\]$)/;
const HAS_SECTIONS = /(docker|container)file|\.(ini|toml|cfg|conf|service)$/i;

interface Header {
  indent: number;
  line: number;
  /** The line of its first decorator, or else its own. */
  firstLine: number;
  /** False while the lines below it may only be the rest of its statement, which a formatter can join to it. */
  opensBlock: boolean;
  scope?: Scope;
}

export function scopesOf(path: string, file: Tokenized): Scope[] {
  const headers: Header[] = [];
  const hasSections = HAS_SECTIONS.test(path);
  const scopeOf = (depth: number): Scope => {
    const header = headers[depth];
    if (!header) return TOP_LEVEL;
    if (!header.opensBlock) return scopeOf(depth - 1);
    header.scope ??= named(file, header, scopeOf(depth - 1));
    return header.scope;
  };
  return file.lines.map((text, line) => {
    const code = text.slice(0, file.comments.get(line)).trim();
    const indent = hasSections && SECTION.test(code) ? -1 : text.length - text.trimStart().length;
    // A closing bracket may end only the parameters, and a comment may be indented at will.
    const isStatement = code !== "" && !/^([)\]{#.]|\/\/)/.test(code);
    const deepest = isStatement ? indent - 1 : code.startsWith(")") ? indent : Number.POSITIVE_INFINITY;
    let previous: Header | undefined;
    while ((headers.at(-1)?.indent ?? Number.NEGATIVE_INFINITY) > deepest) previous = headers.pop();
    const scope = scopeOf(headers.length - 1);

    const parent = headers.at(-1);
    const isDecorator = (header?: Header): boolean => file.lines[header?.line ?? -1]?.[indent] === "@";
    const endsParameters = (code === "{" && parent?.indent === indent) || END_OF_PARAMETERS.test(code.slice(-200));
    if (parent && !parent.opensBlock && !isDecorator(parent) && endsParameters) {
      parent.opensBlock = true;
    } else if (isStatement && !CONTROL.test(code) && headers.length < 100) {
      const firstLine = previous?.indent === indent && isDecorator(previous) ? previous.firstLine : line;
      headers.push({ indent, line, firstLine, opensBlock: !GOES_ON.test(code.slice(-10)) });
    }
    return scope;
  });
}

/** A name ends before the parameters. In `app.get("/run", …` it takes in the string, and a stage's leaves out the tag. */
function named(file: Tokenized, { line, firstLine }: Header, outer: Scope): Scope {
  const text = file.lines[line]?.slice(0, Math.min(file.comments.get(line) ?? 1000, 1000)) ?? "";
  const [head = text] = /^[^(]*\((\s*(["'`]).*?\2)?/.exec(text) ?? [];
  const own = hashText(head.replace(/^FROM\s.*\sAS\s|(?<=^FROM\s.*)[:@].*/i, "").replace(NO_PART_OF_NAME, "")) || 1;
  const [decoratorsStart = 0, start = 0, end = 0] = [firstLine, line, line + 1].map((at) => file.lineStarts[at]);
  let bodyStart = start;
  while (bodyStart < end && (file.ends[bodyStart] ?? 0) <= head.length) bodyStart++;
  return {
    name: mix(outer.name, own),
    shorterNames: outer === TOP_LEVEL ? [] : [...outer.shorterNames.map((name) => mix(name, own)), own],
    decorators: hashOf(file, Math.max(decoratorsStart, start - MOST_TOKENS), start),
    bodyStart,
  };
}
