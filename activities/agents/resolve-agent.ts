// Turns the program in a session's configuration into an `Agent`.
import { randomUUID } from "node:crypto";
import {
  type AgentOptions,
  type Argv,
  HoldfastError,
  type Program,
  type SandboxConfig,
  type SessionConfig,
} from "../../workflows/contract/index.ts";
import { packageFile } from "../platform/index.ts";
import { nodeInside } from "../sandbox/index.ts";
import { findScanner } from "../scanners/index.ts";
import type { Agent } from "./agent.ts";
import { apps, findApp } from "./apps.ts";
import type { App, BridgeRequest } from "./bridge/app.ts";
import { presetAgent } from "./presets.ts";

/** Runs the bridge from a shell whose `$0` is the path of Node. */
const RUN_BRIDGE = '"$0" "$HOLDFAST_INBOX/bridge.mjs" "$@"';

export function resolveAgent(
  config: Pick<SessionConfig, "kind" | "program" | "args" | "options"> & { sandbox?: SandboxConfig },
): Agent {
  const { kind, program, args, options } = config;
  switch (program.kind) {
    case "command":
      return commandAgent(null, [...program.argv, ...args]);
    case "preset":
      return presetAgent(program.preset, args, kind);
    case "builtin": {
      const app = findApp(program.name);
      if (!app) throw new HoldfastError("missing-program", `There is no built-in agent named ${program.name}.`);
      const node = nodeInside(config.sandbox?.image);
      return builtinAgent(app, args, options ?? { permissions: "ask", inUserHome: true }, node);
    }
    case "scanner": {
      const scanner = findScanner(program.name);
      if (!scanner) throw new HoldfastError("missing-program", `There is no scanner named ${program.name}.`);
      const hasNetwork = (config.sandbox?.network ?? "none") !== "none";
      return { ...commandAgent(program.name, scanner.argv(args, { hasNetwork })), program: scanner.program };
    }
  }
}

/** Whether the program can call the tools of Holdfast's MCP server. */
export const usesTools = (program: Program): boolean =>
  program.kind === "builtin" || (program.kind === "preset" && program.preset.tools === true);

/** Returns the files that a built-in agent needs in its sandbox's inbox. Any other program needs none. */
export function listBridgeFiles({ app }: Agent): string[] | undefined {
  if (!app) return undefined;
  const appScripts = apps.flatMap(({ name, scripts = [] }) => scripts.map((script) => `${name}/${script}`));
  const scripts = ["bridge/watch.sh", ...appScripts].map((path) => packageFile(`activities/agents/${path}`));
  return [...scripts, packageFile("dist/bridge.mjs")];
}

/** An adapter's methods read files that the sandbox wrote, so the host never calls them. It runs the bridge inside. */
function builtinAgent(app: App, args: readonly string[], options: AgentOptions, node: string): Agent {
  const shell = (script: string, ...bridgeArgs: string[]): Argv => ["/bin/sh", "-c", script, node, ...bridgeArgs];
  return {
    traits: {
      name: app.name,
      conversation: "resumable",
      lists: false,
      snapshots: true,
      forks: app.forks,
      reportsReady: true,
      reportsConversation: true,
      reportsTurns: true,
      reportsCost: app.reportsCost,
    },
    program: app.name,
    app,
    idPattern: app.idPattern,
    newToken: app.acceptsId ? randomUUID : undefined,
    files: app.files,
    transfer: app.transfer,
    command({ token, resume, fork = false, prompt }) {
      const request = JSON.stringify({ ...options, args, token, resume, fork } satisfies BridgeRequest);
      // In a terminal the bridge only prints a script that execs the app, so that no Node process stays beside a seat.
      if (prompt === undefined) return shell(`app=$(${RUN_BRIDGE}) && eval "$app"`, "terminal", app.name, request);
      return shell(`exec ${RUN_BRIDGE}`, "headless", app.name, request, prompt);
    },
    async exists(run, token) {
      const answer = (await run(shell(`exec ${RUN_BRIDGE}`, "exists", app.name, token))).stdout?.trim();
      return answer === "present" || answer === "gone" ? answer : "unknown";
    },
  };
}

/** A plain command or a scanner, which has no conversation and reports no status. */
function commandAgent(name: string | null, argv: Argv): Agent {
  return {
    traits: {
      name,
      conversation: "none",
      lists: false,
      reportsReady: false,
      reportsConversation: false,
      reportsTurns: false,
      reportsCost: false,
    },
    program: argv[0] ?? "",
    command: () => argv,
  };
}
