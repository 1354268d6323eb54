import { dirname } from "node:path";
import { Writable } from "node:stream";
import { execInSandbox } from "../exec.ts";
import type { Sandbox } from "../sandbox.ts";
import { BASE_REF, hasClone } from "./private-clone.ts";

const LIMIT_MS = 120_000;

// A tag counts where its commit was once checked out here. Others came with a fetch.
const COUNT = `
  tagged=$(git rev-list --no-walk --tags | grep -Fx "$(git log --walk-reflogs --format=%H -n 2000)")
  changes=$(git --no-optional-locks status --porcelain --untracked-files=normal) &&
  commits=$(git rev-list --count --exclude=refs/stash --exclude='refs/tags/*' --all $tagged --not --remotes --glob=${dirname(BASE_REF)}) &&
  stashes=$(git stash list) &&
  echo $(printf %s "$changes" | grep -c '') $commits $(printf %s "$stashes" | grep -c '')`;

/** What would be lost with the seat's private clone, in words. Git is asked inside a sandbox, never on the host. */
export async function unsavedWork(sandbox: Sandbox): Promise<string | undefined> {
  const { paths, backend, ref } = sandbox;
  if (!hasClone(paths)) return undefined;
  // The clone is still there if the fleet file has since given the seat a `dir`.
  const folders = { ...sandbox.spec.folders, workspace: paths.workspace };
  const spec = { ...sandbox.spec, folders, inPlace: false, mounts: [], network: "none" as const };
  const alone = { ...sandbox, spec, inside: backend.foldersInside(spec), ref: { ...ref, boot: null } };

  let output = "";
  const stdout = sink((text) => {
    output = (output + text).slice(0, 100);
  });
  const streams = { stdout, stderr: sink(() => {}), signal: AbortSignal.timeout(LIMIT_MS) };
  await execInSandbox(alone, ["/bin/sh", "-c", COUNT], streams);
  const counts = /^(\d+) (\d+) (\d+)\n$/.exec(output)?.slice(1).map(Number);
  if (!counts) return "a clone that git cannot read";
  const found = ["uncommitted change", "unpushed commit", "stashed change"].flatMap((what, index) =>
    counts[index] ? [`${counts[index]} ${what}${counts[index] === 1 ? "" : "s"}`] : [],
  );
  return found.join(" and ") || undefined;
}

function sink(take: (text: string) => void): Writable {
  return new Writable({
    write(chunk, _encoding, done) {
      take(String(chunk));
      done();
    },
  });
}
