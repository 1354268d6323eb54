/// <reference path="./picomatch.d.ts" />
import picomatch from "picomatch";
import { memoize } from "./memoize.ts";

export type Matcher = (text: string) => boolean;

/** Parentheses stand for themselves, as in the rule `eslint(no-eval)` and the folder `app/(shop)`. */
function globMatcher(globs: readonly string[]): Matcher {
  const escaped = globs.filter(Boolean).map((glob) => glob.replace(/(?<!\\)[()|]/g, "\\$&"));
  return picomatch(escaped, { dot: true, nonegate: true, noextglob: true });
}

/** A name, or a glob in which `*` stands for any text, slashes too. */
export function nameMatcher(patterns: readonly string[]): Matcher {
  const withoutSlashes = (text: string): string => text.replaceAll("/", "\uE000");
  const [names, fitsGlob] = [new Set(patterns), globMatcher(patterns.map(withoutSlashes))];
  return memoize((name) => names.has(name) || fitsGlob(withoutSlashes(name)));
}

/** A file, a folder or a glob, from the repository's root. What names a folder takes in all that is below it. */
export function pathMatcher(patterns: readonly string[]): Matcher {
  const plain = patterns.map((pattern) => pattern.replace(/^(\.\/+)+(?=.)/, "").replace(/(?<=.)\/+$/, ""));
  if (plain.includes(".")) return () => true;
  // A finding's path is absolute only where it is outside the repository, so `/src` means `src` too.
  const all = plain.flatMap((pattern) => (pattern.startsWith("/") ? [pattern, pattern.slice(1)] : pattern));
  const [paths, fitsGlob] = [new Set(all), globMatcher(all)];
  const fits: Matcher = memoize((path) => {
    const slash = path.lastIndexOf("/");
    return paths.has(path) || fitsGlob(path) || (slash > 0 && fits(path.slice(0, slash)));
  });
  return fits;
}
