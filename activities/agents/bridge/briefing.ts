// A briefing is a session's instructions, skills and MCP servers. The host packs it into one file in the inbox. This
// module unpacks that file at each launch, and formats the briefing in the ways that several apps share.
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Argv, Briefing, Skill, SkippedServer } from "../../../workflows/contract/index.ts";
import { shellQuote } from "../../platform/index.ts";
import { inboxFile, readText, writeText } from "./files.ts";

export const BRIEFING_FILE = "briefing.json";

interface BaseServer {
  name: string;
  /** Maps each secret of a local server, or each header of a remote one, to the job's variable that holds its value. */
  variables: Record<string, string>;
  /** Only Holdfast's own server has this list of its tools. The fleet file permits them, so the app must not ask. */
  allowedTools?: readonly string[];
}
type RemoteServer = BaseServer & { url: string };
type LocalServer = BaseServer & { argv: Argv; env: Record<string, string> };

/** A briefing as the host writes it into the inbox. */
export interface PackedBriefing extends Omit<Briefing, "servers"> {
  servers: (LocalServer | RemoteServer)[];
  leftOut: SkippedServer[];
}

/** A local server becomes a script, because each app expands a `$` in a command or its arguments in its own way. */
export type UnpackedServer = RemoteServer | (BaseServer & { script: string });

/** A briefing as an adapter receives it. */
export interface UnpackedBriefing {
  /** A folder that is emptied at each launch. Each skill is in `skills/NAME` below it. */
  folder: string;
  instructions: string;
  skills: readonly Omit<Skill, "files">[];
  servers: readonly UnpackedServer[];
}

/** Writes the skills, and a script for each local server, into `folder`. The servers will start in `serverCwd`. */
export function unpackBriefing(folder: string, serverCwd: string): UnpackedBriefing {
  rmSync(folder, { recursive: true, force: true });
  const text = readText(inboxFile(BRIEFING_FILE));
  if (!text) return { folder, instructions: "", skills: [], servers: [] };

  const { instructions, skills, servers }: PackedBriefing = JSON.parse(text);
  for (const { name, files } of skills) {
    for (const { path, base64, executable } of files) {
      const file = join(folder, "skills", name, path);
      mkdirSync(dirname(file), { recursive: true });
      writeFileSync(file, base64, { encoding: "base64", mode: executable ? 0o700 : 0o600 });
    }
  }
  const secretVariables = servers.flatMap(({ variables }) => Object.values(variables));
  const unpackServer = (server: LocalServer | RemoteServer): UnpackedServer => {
    if ("url" in server) return server;
    const script = writeText(
      join(folder, "mcp", `${server.name}.sh`),
      serverScript(server, secretVariables, serverCwd),
    );
    return { name: server.name, variables: server.variables, allowedTools: server.allowedTools, script };
  };
  return { folder, instructions, skills, servers: servers.map(unpackServer) };
}

/** Writes the instructions to a file, and returns its path. */
export const writeInstructions = ({ folder, instructions }: UnpackedBriefing): string =>
  writeText(join(folder, "instructions.md"), instructions);

/** Appends a list of the skills to the instructions, for an app that loads skills only from the workspace or home. */
export function instructionsWithSkills({ folder, instructions, skills }: UnpackedBriefing): string {
  if (skills.length === 0) return instructions;
  return [
    instructions,
    "\n# More skills\n\nWhen a task fits one of these, read its SKILL.md first, and follow it. Its paths are relative to it.\n",
    ...skills.map(({ name, description }) => `- ${join(folder, "skills", name, "SKILL.md")}: ${description}`),
  ].join("\n");
}

/** Lists the tools for which the app must not ask permission, each under the name that `nameOf` gives it. */
export const listAllowedTools = (
  { servers }: UnpackedBriefing,
  nameOf: (server: string, tool: string) => string,
): string[] => servers.flatMap(({ name, allowedTools = [] }) => allowedTools.map((tool) => nameOf(name, tool)));

/** Returns the `mcpServers` setting that most apps read, in which `${NAME}` refers to an environment variable. */
export function mcpServersSetting(
  { servers }: UnpackedBriefing,
  extraFields: (server: UnpackedServer) => object | undefined,
): Record<string, object> {
  const toReferences = (pairs: string[][]): object =>
    Object.fromEntries(pairs.map(([name, variable]) => [name, `\${${variable}}`]));
  const toEntry = (server: UnpackedServer): object => {
    const { variables } = server;
    if ("url" in server) return { type: "http", url: server.url, headers: toReferences(Object.entries(variables)) };
    const env = toReferences(Object.values(variables).map((variable) => [variable, variable]));
    return { command: "/bin/sh", args: [server.script], env };
  };
  return Object.fromEntries(servers.map((server) => [server.name, { ...toEntry(server), ...extraFields(server) }]));
}

/** The script exports the server's secrets under the names that it expects, and hides those of every other server. */
function serverScript({ argv, env, variables }: LocalServer, secretVariables: string[], cwd: string): string {
  return [
    ...Object.entries(env).map(([name, value]) => `export ${name}=${shellQuote(value)}`),
    ...Object.entries(variables).map(([name, variable]) => `export ${name}="$${variable}"`),
    ...secretVariables.map((variable) => `unset ${variable}`),
    `cd ${shellQuote(cwd)} && exec ${argv.map(shellQuote).join(" ")}\n`,
  ].join("\n");
}
