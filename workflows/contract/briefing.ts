import type { Argv, Variables } from "./config.ts";

/** What `instructions`, `context_files`, `skills` and `mcp` give a built-in agent, with each file's content. */
export interface Briefing {
  /** The instructions, and then each context file under its name. */
  instructions: string;
  skills: readonly Skill[];
  servers: readonly McpServer[];
}

export interface Skill {
  name: string;
  description: string;
  files: readonly { path: string; base64: string; executable: boolean }[];
}

export type McpServer = { name: string; secrets: readonly string[] } & (
  | ({ argv: Argv } & Variables)
  | { url: string; headers: Readonly<Record<string, string>> }
);

/** How a header's value names a secret. */
export const SECRET_IN_HEADER = /\$\{([^}]*)\}/g;

/** An MCP server that a launch went without. */
export interface LeftOut {
  server: string;
  cause: string;
}

export const leftOutSubject = (server: string): string => `The MCP server "${server}" was left out`;

export const leftOutNotice = ({ server }: LeftOut): string =>
  `${leftOutSubject(server)}, since a secret that it needs is missing. You do not have its tools.`;
