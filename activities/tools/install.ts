import { readFileSync } from "node:fs";
import { join } from "node:path";
import { type SessionConfig, TEAM_TOOLS } from "../../workflows/contract/index.ts";
import { packageFile, replaceFileSync, shellQuote } from "../platform/index.ts";
import { nodeInside, placeInInbox, type Sandbox } from "../sandbox/index.ts";
import { describeServer, describeTeamTool } from "./descriptions.ts";
import { listPluginTools } from "./offer.ts";
import { CALLS_FOLDER, MANIFEST_FILE, type Manifest, RESULTS_FOLDER } from "./protocol.ts";
import { teamToolSchema } from "./team-calls.ts";

const BUNDLE = "mcp-server.mjs";
const LAUNCHER = "holdfast-mcp";

export interface ToolServer {
  /** The executable that starts the server, as the sandbox sees it. */
  program: string;
  tools: readonly string[];
}

/** Puts the server, and the list of the session's tools, in the inbox. */
export function installToolServer({ paths, inside, spec }: Sandbox, config: SessionConfig): ToolServer {
  const manifest: Manifest = {
    instructions: describeServer(config),
    tools: [...listTeamTools(config), ...listPluginTools(config).map((tool) => ({ ...tool, isRepeatable: false }))],
    callsFolder: join(inside.run, CALLS_FOLDER),
    resultsFolder: join(inside.inbox, RESULTS_FOLDER),
  };
  placeInInbox(paths, MANIFEST_FILE, JSON.stringify(manifest));
  placeInInbox(paths, BUNDLE, readFileSync(packageFile(`dist/${BUNDLE}`)));
  const command = [nodeInside(spec.image), join(inside.inbox, BUNDLE)].map(shellQuote).join(" ");
  // A session's NODE_OPTIONS are meant for its project, and may load code that prints to the server's output.
  const script = `#!/bin/sh\nunset NODE_OPTIONS\nexec ${command}\n`;
  replaceFileSync(join(paths.inbox, LAUNCHER), script, { mode: 0o700 });
  return { program: join(inside.inbox, LAUNCHER), tools: manifest.tools.map(({ name }) => name) };
}

/** A seat with `team` has every team tool, so that a forbidden call gets an error that says why. */
function listTeamTools(config: SessionConfig): Manifest["tools"] {
  if (config.kind !== "seat" || !config.team) return [];
  const seat = { ...config, team: config.team };
  return TEAM_TOOLS.map((name) => ({
    name,
    description: describeTeamTool(name, seat),
    inputSchema: teamToolSchema(name),
    isRepeatable: true,
  }));
}
