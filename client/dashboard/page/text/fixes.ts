import type { Decision } from "../../../../workflows/contract/index.ts";
import type { ShownFix } from "../../api/fixes.ts";
import { splitMessage } from "./decisions.ts";
import { formatCount } from "./format.ts";

/** Sentences that say what a patch has passed, and why it needs care. */
export interface PatchSummary {
  facts: string[];
  cautions: string[];
}

const CAUTION = "Caution: ";

/**
 * Returns every line of the question's first paragraph but its headline. The question knows more than the fix's record
 * does, such as that a pull request would disclose a security finding.
 */
export function summarizeQuestion(decision: Decision): PatchSummary {
  const lines = splitMessage(decision)[1].split("\n\n", 1)[0]?.split("\n") ?? [];
  return {
    facts: lines.filter((line) => !line.startsWith(CAUTION)),
    cautions: lines.filter((line) => line.startsWith(CAUTION)).map((line) => line.slice(CAUTION.length)),
  };
}

export function summarizeFix({ verified, counts, cautions }: ShownFix): PatchSummary {
  if (!verified) return { facts: [], cautions };
  const { scanner, command } = verified;
  const facts = [
    `With the patch, ${scanner} reports ${formatCount(counts.fixed, "finding")} no more, and reports nothing new.`,
    command === null ? "No tests were run, since the fix has no verify." : `This command passes: ${command}`,
  ];
  return { facts, cautions };
}
