import { structuredPatch } from "diff";
import { contentOf, type Review } from "../../activities/approval/index.ts";
import { REDACTED, type Scrub } from "../../activities/secrets/scrubber.ts";

const DIFF_LIMIT_MS = 2000;
/** What a terminal would obey, hide, or show as a plain space. */
const UNSEEN = /[^\P{C}\t]|[^\P{Z} ]|\p{Default_Ignorable_Code_Point}/gu;
/** Tokens that are written out. Only characters that mean nothing to a shell are hidden, so no command can hide here. */
const TOKENS =
  /(?<=:\/\/)[\w.%:-]{8,}(?=@)|(?<=(?:key|token|secret|password)\w{0,40}(?:=|: +)["']?)[\w+=-]{8,}(?=["'\s]|$)/gi;

const visible = (text: string): string =>
  text.replace(UNSEEN, (character) => `\\u{${(character.codePointAt(0) ?? 0).toString(16)}}`);

/** The changes, whole and in a form that is safe to print. `scrub` takes out the secrets that are known. */
export function describeChanges(changes: readonly Review[], scrub: Scrub): string {
  return changes
    .flatMap((change) => [...linesOf(change, scrub).map(visible), ""])
    .join("\n")
    .trimEnd();
}

function linesOf({ entry, approval }: Review, scrub: Scrub): string[] {
  const { path, kind, content, use } = entry;
  const before = approval?.isInsideOnly && use !== "inside" ? undefined : approval;
  const news = `${path} ${before ? "has changed" : "is new"}`;
  if (kind === "link") return [`${news}, and is a link to ${content}`];
  if (kind === "other") return [`${news}, and is not a regular file that you can read.`];
  if (use === "secret" || approval?.isSecret) return [`${news}. It may hold a secret, so it is not shown.`];
  if (!content) return [`${news}, and is too large to show.`];
  // No interpreter runs a file that begins like this as a script.
  if (content.subarray(0, 4).toString("latin1") === "\x7fELF") return [`${news}, and is a compiled program.`];
  const old = before?.kind === kind ? String(contentOf(before) ?? "") : "";
  return [
    `${news}:`,
    ...diffLines(old, String(content)).map((line) => line[0] + scrub(line.slice(1)).replace(TOKENS, REDACTED)),
  ];
}

function diffLines(before: string, after: string): string[] {
  const patch = structuredPatch("", "", before, after, "", "", { context: 3, timeout: DIFF_LIMIT_MS });
  if (!patch) return ["@@ all of it @@", ...after.split("\n").map((line) => `+${line}`)];
  return patch.hunks.flatMap(({ newStart, lines }) => [
    `@@ line ${newStart} @@`,
    ...lines.filter((line) => line[0] !== "\\"),
  ]);
}
