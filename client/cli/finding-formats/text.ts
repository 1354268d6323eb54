// The pieces of text that the formats share. A scanner's output is untrusted, so they also make it safe to print.

import { FINDING_STATUSES } from "../../../activities/findings/index.ts";
import { escapeInvisibleChars, stripControls } from "../../../activities/platform/index.ts";
import type { Finding } from "../../index.ts";

/** Turns a scanner's text into one line that can neither control a terminal nor reorder the text beside it. */
export const oneLine = (text: string): string => escapeInvisibleChars(stripControls(text).replace(/\s+/g, " ").trim());

export const placeOf = ({ path, line }: Pick<Finding, "path" | "line">): string =>
  path === null ? "" : oneLine(line === null ? path : `${path}:${line}`);

/**
 * Returns an http or https address, encoded so that none of its characters can end a link or a cell. Returns undefined
 * for any other address, and for one with credentials.
 */
export function safeAddress(text: string | null): string | undefined {
  if (text === null || !URL.canParse(text)) return undefined;
  const { protocol, username, password, host, pathname, search, hash } = new URL(text);
  if (!/^https?:$/.test(protocol) || username || password || !/^[\w.:[\]-]+$/.test(host)) return undefined;
  const encode = (part: string): string =>
    part.replace(
      /%(?![\da-f]{2})|[^\w%./:?=&@+,;~!-]/gi,
      (character) => `%${Buffer.from(character).toString("hex").toUpperCase()}`,
    );
  return `${protocol}//${host}${encode(pathname + search)}${hash && `#${encode(hash.slice(1))}`}`;
}

/** Returns a text such as "Suppressed by ana until 2030-01-31: generated code". */
export function suppressionOf({ reason, by, until }: Finding): string | undefined {
  if (reason === undefined) return undefined;
  const expiry = until?.replace(/T23:59:59\.999Z$/, "").replace(/:00\.000Z$/, "Z");
  return `${["Suppressed", by && `by ${by}`, expiry && `until ${expiry}`].filter(Boolean).join(" ")}: ${reason}`;
}

export function summarizeCounts(findings: readonly Finding[]): string {
  if (findings.length === 0) return "No findings.";
  const parts = FINDING_STATUSES.flatMap((status) => {
    const { length } = findings.filter((finding) => finding.status === status);
    return length > 0 ? [`${length} ${status}`] : [];
  });
  return `${findings.length} ${findings.length === 1 ? "finding" : "findings"}: ${parts.join(", ")}.`;
}

export const toJson = (data: unknown): string => escapeInvisibleChars(JSON.stringify(data, null, 2));
