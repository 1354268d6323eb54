// The function, class or section that each line is in, told from indentation alone. Two lines with the same text in
// different scopes are different findings.

import { hashOf, MOST_TOKENS, mix, type Tokenized } from "./tokens.ts";

export interface Scope {
  /** A hash of its name and of the names of the scopes around it. The top level's is 0. */
  name: number;
  /** The first token after its name. */
  bodyStart: number;
}

export const TOP_LEVEL: Scope = { name: 0, bodyStart: 0 };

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
  /** The line of its first decorator, which counts as part of its name. */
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
    if (parent && !parent.opensBlock && !isDecorator(parent) && END_OF_PARAMETERS.test(code.slice(-200))) {
      parent.opensBlock = true;
    } else if (isStatement && !CONTROL.test(code) && headers.length < 100) {
      const firstLine = previous?.indent === indent && isDecorator(previous) ? previous.firstLine : line;
      headers.push({ indent, line, firstLine, opensBlock: !GOES_ON.test(code.slice(-10)) });
    }
    return scope;
  });
}

/** A name ends before the parameters. In `app.get("/run", …` it takes in the string. */
function named(file: Tokenized, { line, firstLine }: Header, outer: Scope): Scope {
  const text = file.lines[line] ?? "";
  const [head = text] = /^[^(]*\((\s*(["'`]).*?\2)?/.exec(text.slice(0, 1000)) ?? [];
  let end = file.lineStarts[line] ?? 0;
  while (end < (file.lineStarts[line + 1] ?? 0) && (file.ends[end] ?? 0) <= head.length) end++;
  const start = Math.max(file.lineStarts[firstLine] ?? 0, end - MOST_TOKENS);
  return { name: mix(outer.name, hashOf(file, start, end)) || 1, bodyStart: end };
}
