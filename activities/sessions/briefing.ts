// Hands a launch its briefing: the instructions, skills and MCP servers that the bridge installs in the app.
//
// The briefing's file, the parcel, holds no secret. A server's secrets travel in variables of the job, and the parcel
// only names those. The variables are numbered and not named after their secrets, since the agent would otherwise take
// a server's API key for its own.

import { rmSync } from "node:fs";
import { join } from "node:path";
import {
  type McpServer,
  SECRET_IN_HEADER,
  type SkippedServer,
  TOOL_SERVER,
  type Variables,
} from "../../workflows/contract/index.ts";
import { BRIEFING_FILE, type PackedBriefing } from "../agents/index.ts";
import { requireApprovedScripts } from "../approval/index.ts";
import { readIfPresent, shellQuote } from "../platform/index.ts";
import { literalVariables, placeInInbox, templatesToShellWords } from "../sandbox/index.ts";
import { isMissingSecret, resolveJobSecrets } from "../secrets/index.ts";
import { describeChild, type ToolServer } from "../tools/index.ts";
import type { SessionContext } from "./context.ts";

/** Writes the parcel to the inbox. Returns the job's variables, and the servers skipped for a missing secret. */
export async function writeBriefing(
  session: SessionContext,
  toolServer: ToolServer | undefined,
): Promise<{ lateEnv: Record<string, string>; leftOut: SkippedServer[] }> {
  const { host, ref, config, paths, agent } = session;
  const lateEnv: Record<string, string> = {};
  const aboutChild = describeChild(config);
  if (!agent.app || !(config.briefing || toolServer || aboutChild)) {
    rmSync(join(paths.inbox, BRIEFING_FILE), { force: true });
    return { lateEnv: agent.app ? {} : listPresetVariables(toolServer, aboutChild), leftOut: [] };
  }

  const moveToVariable = ([name, word]: [string, string]): [string, string] => {
    const variable = `HOLDFAST_MCP_${Object.keys(lateEnv).length}`;
    lateEnv[variable] = word;
    return [name, variable];
  };
  const { instructions, skills = [], servers = [] } = config.briefing ?? {};
  const parcel: PackedBriefing = {
    instructions: [instructions, aboutChild].filter(Boolean).join("\n\n"),
    skills,
    servers: [],
    leftOut: [],
  };
  if (toolServer) {
    const argv = ["/bin/sh", toolServer.program];
    parcel.servers.push({ name: TOOL_SERVER, variables: {}, argv, env: {}, allowedTools: toolServer.tools });
  }
  for (const server of servers) {
    // A server's command runs with secrets, so its scripts need approval as the agent's own do.
    if ("argv" in server) await requireApprovedScripts(session, { argv: server.argv });
    try {
      const secrets = await resolveJobSecrets(host, ref.sessionId, config, server.secrets);
      const variables = Object.fromEntries(listSecretWords(server, config, secrets).map(moveToVariable));
      const transport =
        "url" in server
          ? { url: server.url }
          : { argv: server.argv, env: { ...literalVariables(config), ...literalVariables(server) } };
      parcel.servers.push({ name: server.name, variables, ...transport });
    } catch (error) {
      if (!isMissingSecret(error)) throw error;
      parcel.leftOut.push({ server: server.name, cause: error.message });
    }
  }
  placeInInbox(paths, BRIEFING_FILE, JSON.stringify(parcel));
  return { lateEnv, leftOut: parcel.leftOut };
}

/** A preset's app reads no briefing, so it gets Holdfast's own part of one as variables. */
function listPresetVariables(toolServer: ToolServer | undefined, aboutChild: string): Record<string, string> {
  return {
    ...(toolServer && { HOLDFAST_MCP: shellQuote(toolServer.program) }),
    ...(aboutChild && { HOLDFAST_INSTRUCTIONS: shellQuote(aboutChild) }),
  };
}

/** Returns the servers that the last launch skipped. This also works for an attempt that only adopts the job. */
export async function readSkippedServers({ paths }: SessionContext): Promise<SkippedServer[]> {
  const parcel = await readIfPresent(join(paths.inbox, BRIEFING_FILE));
  return parcel ? (JSON.parse(parcel.toString()) as PackedBriefing).leftOut : [];
}

/** Returns a server's headers, or its variables that may hold a secret, as shell words by name. */
function listSecretWords(server: McpServer, session: Variables, secrets: Record<string, string>): [string, string][] {
  if ("url" in server) {
    const fillIn = (value: string): string => value.replace(SECRET_IN_HEADER, (_, name) => secrets[name] ?? "");
    return Object.entries(server.headers).map(([header, value]) => [header, shellQuote(fillIn(value))]);
  }
  // The job expands the session's variables before these words, so `"$NAME"` finds them. A variable that holds a secret
  // is inherited only by a server that names that secret.
  const inherited = Object.keys(templatesToShellWords(session, secrets)).filter((name) => !(name in server.env));
  return Object.entries({
    ...Object.fromEntries(Object.entries(secrets).map(([name, value]) => [name, shellQuote(value)])),
    ...Object.fromEntries(inherited.map((name) => [name, `"$${name}"`])),
    ...templatesToShellWords(server, secrets),
  });
}
