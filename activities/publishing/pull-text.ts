// Writes a pull request's title and body. The title holds no untrusted text. In the body, each piece of such text is
// masked, made one line and put in a code span, in which a forge renders nothing and looks for no reference.

import { homedir } from "node:os";
import type { FixedFinding, FixPatch, FixRecord } from "../../workflows/contract/index.ts";
import type { PullText } from "../forges/index.ts";
import { escapeInvisibleChars, formatCount, stripControls } from "../platform/index.ts";
import { createScrubber, loadAllSensitiveValues, maskSecrets, redactConfig } from "../secrets/index.ts";
import { formatMarker } from "./marker.ts";
import type { Proposal } from "./records.ts";
import type { PublishTarget } from "./remote.ts";

export type VerifiedFix = FixRecord & { patch: FixPatch & Required<Pick<FixPatch, "verified">> };

/** What must not leave the machine. */
export interface PrivateValues {
  secrets: readonly string[];
  /** Maps a local folder to what is shown in its place. */
  folders: Readonly<Record<string, string>>;
}

const MAX_TEXT_LENGTH = 300;
/** With the marker and the rest, lists of these sizes keep the body under GitHub's limit of 65,536 characters. */
const MAX_FINDINGS_BYTES = 14_000;
const MAX_CAUTIONS_BYTES = 3000;

/**
 * A squash merge can copy the body into a commit's message, where a code span protects nothing. So a word joiner breaks
 * up whatever would mention someone, or refer to an issue and close it.
 */
const REFERENCE_START = /@|[#!](?=\d)|<(?=!--)|:(?=\/\/)|GH(?=-\d)/gi;

export function toProposal({ base, selected, patch }: VerifiedFix): Proposal {
  const paths = patch.files.flatMap(({ path, from }) => (from === null ? [path] : [from, path]));
  return { commit: patch.commit, base, selected, fixed: patch.fixed.map(({ id }) => id), paths };
}

export function loadPrivateValues({ host, config }: PublishTarget, token: string): PrivateValues {
  const folders = { [config.gitEnv?.HOME ?? homedir()]: "~", [host.home.root]: "…", [config.baseDir]: "." };
  return { secrets: [token, ...loadAllSensitiveValues(host)], folders };
}

export function composePullText(scan: string, fix: VerifiedFix, hidden: PrivateValues): PullText {
  const { commit, fixed, cautions, verified } = fix.patch;
  const quote = createQuoter(hidden);
  const describe = ({ rule, severity, path, line, message }: FixedFinding): string => {
    const place = path === null ? "" : ` in ${quote(line === null ? path : `${path}:${line}`)}`;
    return `- Rule ${quote(rule)} (${severity})${place}: ${quote(message)}`;
  };
  const fixedIds = new Set(fixed.map(({ id }) => id));
  // Findings that remain are only counted, since to describe them would disclose what nobody has fixed.
  const remaining = fix.selected.filter((id) => !fixedIds.has(id)).length;
  const count = formatCount(fixed.length, "finding");

  const checks = [
    `- The scanner ${quote(verified.scanner)} no longer reports what is listed below, and reports nothing new.`,
    verified.command === null
      ? "- No tests were run, since the scan has no `verify` command."
      : `- The command ${quote(String(redactConfig(verified.command, hidden.secrets)))} passed.`,
    ...(remaining > 0
      ? [`- Still reported: ${remaining} of the ${formatCount(fix.selected.length, "selected finding")}.`]
      : []),
  ];
  const sections = [
    formatMarker(toProposal(fix)),
    `Holdfast made this change automatically, for the scan ${quote(scan)}. Review it before you merge it.`,
    "### What was verified",
    `These results are from a clean sandbox, for commit ${commit} on top of ${fix.base}, and for no other commit.`,
    checks.join("\n"),
    ...(cautions.length > 0
      ? ["### Cautions", formatList(cautions, (caution) => `- Note: ${quote(caution)}`, MAX_CAUTIONS_BYTES)]
      : []),
    "### Findings that are gone",
    formatList(fixed, describe, MAX_FINDINGS_BYTES),
    "If you close this pull request without merging it, Holdfast opens no other for these findings. " +
      "A newer fix replaces this branch, unless you have added a commit to it.",
  ];
  return { title: `Fix ${count} of the scan ${scan}`, body: sections.join("\n\n") };
}

function formatList<T>(items: readonly T[], format: (item: T) => string, maxBytes: number): string {
  const lines: string[] = [];
  let bytes = 0;
  for (const item of items) {
    const line = format(item);
    bytes += Buffer.byteLength(line) + 1;
    if (bytes > maxBytes)
      return [...lines, `- And ${(items.length - lines.length).toLocaleString("en")} more.`].join("\n");
    lines.push(line);
  }
  return lines.join("\n");
}

/** Returns a function that turns any text into a code span. */
function createQuoter({ secrets, folders }: PrivateValues): (text: string) => string {
  const scrub = createScrubber(secrets);
  const mask = (text: string): string => maskSecrets(scrub(text));
  return (text) => {
    // Some secrets are recognized by their line ends, and others only once a control character is gone from them.
    const line = hideFolders(mask(stripControls(mask(text)).replace(/\s+/g, " ").trim()), folders);
    const characters = [...escapeInvisibleChars(line).replace(/`{4,}/g, "```")];
    const cut = characters.slice(0, MAX_TEXT_LENGTH).join("") + (characters.length > MAX_TEXT_LENGTH ? "…" : "");
    const safe = cut.replace(REFERENCE_START, "$&\u2060").replace(/\p{Surrogate}/gu, "\ufffd") || " ";
    const fence = "`".repeat(Math.max(0, ...(safe.match(/`+/g) ?? []).map(({ length }) => length)) + 1);
    return fence.length > 1 ? `${fence} ${safe} ${fence}` : fence + safe + fence;
  };
}

function hideFolders(text: string, folders: PrivateValues["folders"]): string {
  const longestFirst = Object.entries(folders).sort(([a], [b]) => b.length - a.length);
  return longestFirst.reduce((rest, [folder, shown]) => {
    if (folder.length < 2) return rest;
    const literal = folder.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
    return rest.replace(new RegExp(`(?<![\\w.-])${literal}(?![\\w-])`, "g"), () => shown);
  }, text);
}
