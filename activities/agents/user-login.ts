import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Sandbox } from "../sandbox/sandbox.ts";

/** The user's own login files that this session shares. The rest of their folder stays out of sight. */
export function loginFiles({ agent, config }: Sandbox): string[] {
  const folder = config.options?.loginFolder;
  if (!agent.app || folder === undefined) return [];
  return agent.app.login.files.map((name) => join(folder, name)).filter(existsSync);
}
