// A copy of a home has the original's sessions. Were both to run them, each seat would have two agents in one workspace
// and one conversation. The records cannot tell a copy from a home that was moved, so the living processes are asked.
import { namesIn } from "../../activities/host/folder.ts";
import { type Home, locateHome } from "../../activities/host/home.ts";
import { signalProcess } from "../../activities/host/process-identity.ts";
import { allPids, commandLineOf, isOwnProcess } from "../../activities/host/process-table.ts";
import { isSameFile } from "../../activities/host/same-file.ts";
import { quoteIfNeeded } from "../../activities/host/shell-word.ts";
import { isBootAlive } from "../../activities/sandbox/boot-pipe.ts";
import { sessionPaths } from "../../activities/sandbox/session-paths.ts";
import { HoldfastError } from "../../workflows/contract/errors.ts";

const ENGINE_SCRIPT = /\/dist\/(supervisor|worker)\.js$/;
const BOOT_CLAIM = /^(.+)\/sessions\/([^/]+)\/jobs\/([^/]+)$/s;

/**
 * To call before an engine starts where none ran. Refuses while another home runs any of this one's sessions. Ends the
 * sandboxes that have lost their home, as when it was moved or replaced by a backup: their seats then resume.
 */
export async function claimSessions(home: Home): Promise<void> {
  const sessions = new Set(namesIn(home.sessions).filter((name) => !name.includes(".")));
  if (sessions.size === 0) return;
  const homeless: { pid: number; claim: string }[] = [];
  for (const pid of allPids()) {
    const [, script = "", first = "", second = ""] = commandLineOf(pid);
    const [, root = "", sessionId = "", boot = ""] = (script.endsWith("/boot.sh") && BOOT_CLAIM.exec(first)) || [];
    if (ENGINE_SCRIPT.test(script) && first === "--home" && isOwnProcess(pid)) {
      if (namesIn(locateHome(second).sessions).some((name) => sessions.has(name))) refuseUnlessSame(home, second);
    } else if (sessions.has(sessionId) && isOwnProcess(pid)) {
      if (isBootAlive(sessionPaths(locateHome(root), sessionId), boot)) refuseUnlessSame(home, root);
      else homeless.push({ pid, claim: first });
    }
  }
  // A boot's runner ends its jobs when this, its outermost process, dies.
  for (const { pid, claim } of homeless) signalProcess(pid, claim, "SIGKILL");
}

function refuseUnlessSame(home: Home, other: string): void {
  if (isSameFile(home.root, other)) return;
  const there = `HOLDFAST_HOME=${quoteIfNeeded(other)} holdfast`;
  throw new HoldfastError(
    "server-mismatch",
    `${home.root} has the same sessions as ${other}, which is in use: one is a copy of the other. Nothing was started.\n` +
      `  To use that one: export HOLDFAST_HOME=${quoteIfNeeded(other)}\n` +
      `  To use this one, first run in each fleet's folder: ${there} down\n` +
      `  and then: ${there} engine stop`,
  );
}
