import { join } from "node:path";
import type { SandboxConfig, SessionConfig } from "../../../workflows/contract/config.ts";
import { entriesOf, statOf } from "./host-files.ts";

/** Where an administrator sets the rules of each built-in agent that has such a place. */
export const POLICY_FOLDERS: Readonly<Record<string, string>> = {
  claude: "/etc/claude-code",
  codex: "/etc/codex",
  gemini: "/etc/gemini-cli",
  opencode: "/etc/opencode",
};

/** The policy of the session's own agent, unchanged: the agent needs whatever credentials that holds. */
export function policyMounts({ program }: SessionConfig): SandboxConfig["mounts"] {
  const folder = program.kind === "builtin" ? POLICY_FOLDERS[program.name] : undefined;
  return folder ? withoutLinks(folder, 4).map((path) => ({ path, writable: false })) : [];
}

/** A link in a mounted folder would dangle, and its rule be lost. Mounted by itself, it shows its target. */
function withoutLinks(path: string, depth: number): string[] {
  if (!statOf(path)) return [];
  const entries = depth > 0 ? entriesOf(path) : [];
  const inner = entries.map(({ name }) => withoutLinks(join(path, name), depth - 1));
  const isPlain = entries.every((entry, at) => !entry.isSymbolicLink() && inner[at]?.[0] === join(path, entry.name));
  return isPlain ? [path] : inner.flat();
}
