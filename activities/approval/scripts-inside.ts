import type { Argv } from "../../workflows/contract/config.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import { addScriptsInside } from "./command-files.ts";
import { requireApproved } from "./gate.ts";
import { NamedFiles } from "./named-files.ts";

/**
 * Refuses a setup step or an MCP server whose script has a change that awaits approval. A session's own edit counts
 * only where the script is given a secret that the session's agent lacks: otherwise it gains nothing by it.
 */
export async function requireApprovedScripts(
  { host, config, ref }: Sandbox,
  { argv, secrets = [] }: { argv: Argv; secrets?: readonly string[] },
): Promise<void> {
  const files = new NamedFiles();
  addScriptsInside(files, argv, config.kind === "seat" ? config.dir : undefined);
  const gainsNothing = secrets.every((name) => config.secrets.includes(name));
  await requireApproved({ host, fleet: config.fleet }, files.entries, {
    except: gainsNothing ? ref.sessionId : undefined,
  });
}
