import type { Sandbox } from "../sandbox/sandbox.ts";
import { exportBranch } from "./export-branch.ts";
import { runInClone } from "./in-clone.ts";
import { hasClone } from "./names.ts";

const LIMIT_MS = 120_000;
const LONGEST_OUTPUT = 100_000;

/** What would be lost with the seat's private clone, in words. Whatever can come out does so first. */
export async function unsavedWork(sandbox: Sandbox): Promise<string | undefined> {
  if (!hasClone(sandbox.paths)) return undefined;
  const exported = await exportBranch(sandbox);
  let output = "";
  await runInClone(sandbox, {
    args: () => ["count", ...("commit" in exported ? [exported.commit] : [])],
    onOutput(chunk) {
      output += chunk;
      return output.length < LONGEST_OUTPUT;
    },
    limitMs: LIMIT_MS,
  });
  if (!/^(\d+ \d+ \d+\n)+done\n$/.test(output)) return "a clone that git cannot read";

  const rows = [...output.matchAll(/(\d+) (\d+) (\d+)/g)];
  const found = ["uncommitted change", "unpushed commit", "stashed change"].flatMap((what, column) => {
    const count = rows.reduce((sum, row) => sum + Number(row[column + 1]), 0);
    return count > 0 ? [`${count} ${what}${count === 1 ? "" : "s"}`] : [];
  });
  // A push to a local repository counts only once the branch has arrived there.
  if (exported.is === "failed") found.push(`a branch that could not come out (${exported.cause.replace(/\.$/, "")})`);
  return found.join(" and ") || undefined;
}
