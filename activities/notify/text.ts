// The pieces that the text of a notification is made of.

import { formatCount, formatNameList, shellQuoteIfNeeded, stripControls } from "../platform/index.ts";
import type { RunRecord } from "../scans/index.ts";

/** A notification is a workflow's argument, which must stay small. */
export const MAX_REPO_NAMES = 100;
const MAX_TEXT_LENGTH = 200;

export const formatCommand = (fleet: string, ...args: string[]): string =>
  ["holdfast", "--fleet", fleet, ...args].map(shellQuoteIfNeeded).join(" ");

export const firstLine = (text: unknown): string => String(text).split("\n", 1)[0] ?? "";

export const countIfAny = (count: number, singular: string, plural: string): string[] =>
  count === 0 ? [] : [formatCount(count, singular, plural)];

export const listIfAny = (label: string, names: readonly string[]): string[] =>
  names.length > 0 ? [`${label}: ${formatNameList(names.map(toShortLine))}`] : [];

/** Makes untrusted text safe for one line. A scanner chooses the names of its rules, and a repository its paths. */
export const toShortLine = (text: string): string => stripControls(text).replace(/\s+/g, " ").slice(0, MAX_TEXT_LENGTH);

/** Slack makes no link, emphasis or emoji of the text in a code span. */
export const toCodeSpan = (text: string): string => `\`${text.replaceAll("`", "'")}\``;

export const failureIfAny = ({ state, error, fix }: RunRecord): string[] =>
  state === "failed" ? [`the ${fix ? "fix run" : "run"} failed: ${firstLine(error).replace(/\.$/, "")}`] : [];

/** Returns the first line of a run's notification. */
export const formatHeadline = ({ fleet, scan, state }: RunRecord, news: readonly string[]): string =>
  `[${fleet}] ${scan}: ${news.join(", ")}${state === "cancelled" ? ", and the run was cancelled" : ""}.`;
