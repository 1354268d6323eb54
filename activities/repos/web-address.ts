import { segmentsOf, withoutCredentials } from "./repo-url.ts";

/** The page of a repository that is cloned from this location, if it has one. It holds no credentials. */
export function webAddressOf(location: string): string | undefined {
  const [scheme] = /^https?:\/\//i.exec(withoutCredentials(location)) ?? [];
  return scheme && `${scheme.toLowerCase()}${segmentsOf(location).join("/")}`;
}

/** The page of one line of a file at a commit. */
export function addressOfLine(web: string, commit: string, path: string, line: number | null): string {
  // The way through UTF-8 replaces half a surrogate pair, which has no encoding.
  const file = Buffer.from(path).toString().split("/").map(encodeURIComponent).join("/");
  return `${web}/blob/${commit}/${file}${line === null ? "" : `#L${line}`}`;
}
