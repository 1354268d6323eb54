// A briefing is what a built-in agent is given besides its prompt: instructions, context files, skills and MCP servers.

import { findApp } from "../../../activities/agents/index.ts";
import { addSessionScripts } from "../../../activities/approval/index.ts";
import {
  type Briefing,
  type McpServer,
  type Program,
  SECRET_IN_HEADER,
  TOOL_SERVER,
} from "../../../workflows/contract/index.ts";
import { didYouMean } from "../schema/check.ts";
import type { ServerKeys } from "../schema/fleet.ts";
import { readTextFile } from "../yaml/read-text.ts";
import type { YamlNode } from "../yaml/report.ts";
import { withArgs } from "./command.ts";
import type { FleetContext } from "./context.ts";
import type { Declaration } from "./declaration.ts";
import { refuseForgeToken } from "./forges.ts";
import { absolutePath } from "./paths.ts";
import { checkSecretNames, compileEnv } from "./secrets.ts";
import { compileSkills } from "./skills.ts";

const KEYS = ["instructions", "context_files", "skills", "mcp"] as const;
const MAX_INSTRUCTION_BYTES = 1_000_000;

export function compileBriefing(
  session: Declaration,
  program: Program,
  workspace: string | undefined,
  context: FleetContext,
): Briefing | undefined {
  const given = KEYS.filter((key) => Object.keys(session.keys[key] ?? {}).length > 0);
  const [first] = given;
  if (!first) return undefined;
  if (program.kind !== "builtin") {
    for (const key of given) rejectBriefingKey(key, session, program);
    return undefined;
  }

  const briefing = {
    instructions: compileInstructions(session, context),
    skills: compileSkills(session, context),
    servers: compileServers(session, workspace, context),
  };
  const limit = findApp(program.name)?.maxInstructionBytes ?? MAX_INSTRUCTION_BYTES;
  // The size is measured as JSON, because some agents receive the text escaped.
  const bytes = Buffer.byteLength(JSON.stringify([briefing.instructions, briefing.skills.map((s) => s.description)]));
  if (bytes > limit) {
    const message = `the instructions, context files and skills' descriptions come to ${bytes} bytes`;
    const hint = "Move what it needs only now and then into a skill";
    session.nodeOf(first).key.error(`${message}, and ${program.name} can be given ${limit}. ${hint}`);
  }
  return briefing;
}

function rejectBriefingKey(key: (typeof KEYS)[number], { name, node, nodeOf }: Declaration, program: Program): void {
  const what = program.kind === "preset" ? `the preset ${program.preset.name}` : `a ${program.kind}`;
  const message = `${what} cannot take it: only a built-in agent can`;
  if (node.at(key).isWritten) node.at(key).key.error(`${message}. Remove it`);
  // A key under `defaults` is meant for the fleet's agents. A preset is one and so gets a warning, while a command gets
  // none.
  else if (program.kind === "preset") nodeOf(key).key.warn(`does not reach ${name}, since ${message}`);
}

function compileInstructions({ keys, nodeOf }: Declaration, context: FleetContext): string {
  const files = (keys.context_files ?? []).map((written, index) => {
    const node = nodeOf("context_files", index);
    const path = absolutePath(written, context);
    const text = readTextFile(path, (reason) => node.error(`${path} ${reason}`), context.files) ?? "";
    if (text.includes("\0")) return node.error(`${path} is not text`);
    return `<context_file name=${JSON.stringify(written)}>\n${text.trimEnd()}\n</context_file>`;
  });
  return [keys.instructions?.trim(), ...files].filter(Boolean).join("\n\n");
}

type NodeOf = (...path: PropertyKey[]) => YamlNode;

function compileServers(session: Declaration, workspace: string | undefined, context: FleetContext): McpServer[] {
  return Object.entries(session.keys.mcp ?? {}).flatMap(([name, keys]): McpServer | McpServer[] => {
    const at: NodeOf = (...path) => session.nodeOf("mcp", name, ...path);
    if (name === TOOL_SERVER) checkOwnServerName(session, at(), context);
    const { command, url, args = [], secrets = [], headers } = keys;
    if (url !== undefined && command === undefined) return { name, ...compileRemote({ ...keys, url }, at, context) };
    if (url !== undefined || command === undefined) {
      return at().key.error(`expected command or url, got ${url === undefined ? "neither" : "both"}`) ?? [];
    }
    if (headers) at("headers").key.error("only a server with a url takes headers. Use env or secrets");
    const argv = withArgs(command, args, at("command"));
    addSessionScripts(context.files, argv, workspace);
    const variables = compileEnv(keys, (variable) => at("env", variable), context);
    return { name, argv, ...variables, secrets: checkSecretNames(secrets, at("secrets"), context) };
  });
}

/** The name is free in a session that does not have the built-in server. */
function checkOwnServerName({ kind, name, keys }: Declaration, node: YamlNode, { plugins }: FleetContext): void {
  const reason = kind === "seat" && keys.team ? "it has a team" : plugins.config?.tools && "a plugin registers a tool";
  if (reason)
    node.key.error(`${name} gets Holdfast's own MCP server of this name, since ${reason}. Rename this server`);
}

function compileRemote(keys: ServerKeys & { url: string }, at: NodeOf, context: FleetContext) {
  const { url, headers = {} } = keys;
  // biome-ignore lint/suspicious/noTemplateCurlyInString: the fleet file's own syntax
  const hint = 'Name a secret in headers, as in Authorization: "Bearer ${TOKEN}"';
  for (const key of ["args", "env", "secrets"] as const) {
    if (keys[key]) at(key).key.error(`only a server with a command takes ${key}. ${hint}`);
  }
  if (!/^https?:\/\//.test(url) || !URL.canParse(url)) at("url").error("expected an http or https URL");
  else if (url.includes("${") || new URL(url).username) at("url").error(`a URL cannot hold a secret. ${hint}`);

  const secrets = Object.entries(headers).flatMap(([header, value]) => {
    const node = at("headers", header);
    if (value.includes("\n")) node.error("expected one line");
    const names = [...value.matchAll(SECRET_IN_HEADER)].map(([, name = ""]) => name);
    for (const name of names.filter((each) => !context.secrets.has(each))) {
      node.error(
        `"${name}" is not declared under the top-level secrets${didYouMean(name, [...context.secrets.keys()])}`,
      );
    }
    for (const name of names) refuseForgeToken(name, node, context);
    return names;
  });
  return { url, headers, secrets: [...new Set(secrets)] };
}
