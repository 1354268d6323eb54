import { Hono } from "hono";
import { showPatch } from "../../../activities/fixes/index.ts";
import { HoldfastError } from "../../../workflows/contract/index.ts";
import type { Fix } from "../../fixes/fix-types.ts";
import { parseFixId } from "../../fixes/read-fixes.ts";
import type { Holdfast } from "../../types/holdfast.ts";
import { createCache } from "./cache.ts";

const MAX_LISTED_FINDINGS = 20;
const MAX_DIFF = { length: 300_000, lines: 5000 };
const MAX_FILES_IF_CUT = 200;

/** A fix may cover thousands of findings and files, so the page gets their counts, and only the first findings. */
export interface ShownFix extends Omit<Fix, "selected" | "files"> {
  counts: { selected: number; fixed: number; files: number; added: number; removed: number };
}

export interface ShownPatch {
  patch: string;
  truncated: boolean;
}

export function fixRoutes(holdfast: Holdfast): Hono {
  // The cards of the decisions page are mostly of one run, which is then read once for all of them.
  const runs = createCache((runId) => holdfast.fixRun(runId));
  async function getFix(id: string): Promise<Fix> {
    const position = parseFixId(id);
    const fix = position && (await runs.get(position.runId)).repos[position.index];
    if (!fix) throw new HoldfastError("not-found", "There is no such fix.");
    return fix;
  }

  return (
    new Hono()
      .get("/fixes/:id", async (c) => c.json<ShownFix>(toShownFix(await getFix(c.req.param("id")))))
      // The path names the commit, so that the page cannot show one attempt's diff under another's verification.
      .get("/fixes/:id/patches/:commit{[0-9a-f]{40,64}}", async (c) => {
        const patch = await holdfast.fixPatch({ ...(await getFix(c.req.param("id"))), commit: c.req.param("commit") });
        return c.json<ShownPatch>(truncatePatch(showPatch(patch)));
      })
  );
}

function toShownFix({ selected, files, fixed, ...fix }: Fix): ShownFix {
  const sum = (key: "added" | "removed"): number => files.reduce((total, file) => total + (file[key] ?? 0), 0);
  const lines = { added: sum("added"), removed: sum("removed") };
  return {
    ...fix,
    fixed: fixed.slice(0, MAX_LISTED_FINDINGS),
    counts: { selected: selected.length, fixed: fixed.length, files: files.length, ...lines },
  };
}

/** Cuts a patch that is too long for a page. Its longest files are cut first, so that a lock file hides no other. */
export function truncatePatch(whole: string): ShownPatch {
  if (takeLines(whole, MAX_DIFF).join("") === whole) return { patch: whole, truncated: false };
  const files = whole.split(/(?<=\n)(?=diff --git )/, MAX_FILES_IF_CUT);
  const left = { ...MAX_DIFF };
  for (const [done, [index, text]] of [...files.entries()].sort(([, a], [, b]) => a.length - b.length).entries()) {
    const sharers = files.length - done;
    const lines = takeLines(text, { length: left.length / sharers, lines: left.lines / sharers });
    const kept = lines.join("");
    files[index] = kept === text ? text : `${kept.replace(/\n$/, "")}\n\\ The rest of this file is not shown\n`;
    left.length -= kept.length;
    left.lines -= lines.length;
  }
  return { patch: files.join(""), truncated: true };
}

const takeLines = (text: string, { length, lines }: typeof MAX_DIFF): string[] =>
  text.slice(0, length).split(/(?<=\n)/, lines);
