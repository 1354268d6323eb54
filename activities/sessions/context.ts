// A session's context joins what the lower subjects keep apart: the host, the configuration, the agent and the sandbox.
// This is the one place where a configuration is turned into a sandbox's spec.

import { existsSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { isAbsolute, join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { HoldfastError, type SandboxRef, type SessionConfig } from "../../workflows/contract/index.ts";
import {
  type Agent,
  listBridgeFiles,
  POLICY_FOLDERS,
  policyMounts,
  resolveAgent,
  shareUserLogin,
  usesTools,
} from "../agents/index.ts";
import { recordWriter, requireApprovedFolders } from "../approval/index.ts";
import { repoOf, withCloneMounts } from "../clones/index.ts";
import { type SessionPaths, sessionPaths } from "../home/index.ts";
import type { NetworkGrant } from "../network/index.ts";
import { isWithin } from "../platform/index.ts";
import { pluginBackend } from "../plugins/index.ts";
import {
  type Backend,
  findBuiltInBackend,
  nodeInside,
  resolveSearchPath,
  resolveToolEnv,
  SANDBOX_LIMITS,
  type Sandbox,
  type SandboxSpec,
  type StartHooks,
  SYSTEM_PATH,
} from "../sandbox/index.ts";
import { type Host, loadConfig } from "../store/index.ts";
import { installGitSettings } from "./git-settings.ts";

/** A session as this host knows it. Loading one creates and starts nothing. */
export interface SessionContext {
  host: Host;
  ref: SandboxRef;
  config: SessionConfig;
  agent: Agent;
  paths: SessionPaths;
  sandbox: Sandbox;
}

export async function loadSession(host: Host, ref: SandboxRef): Promise<SessionContext> {
  const latest = await loadConfig(host, ref.config);
  const pinned = ref.pinned === ref.config ? latest : await loadConfig(host, ref.pinned);
  const config = applyPinned(latest, pinned);
  const session = { host, ref, config, agent: resolveAgent(config), paths: sessionPaths(host.home, ref.sessionId) };
  const backend = findBackend(host, config, pinned);
  const spec = buildSpec(session, backend);
  const folders = backend.foldersInside(spec);
  const sandbox: Sandbox = {
    sessionId: ref.sessionId,
    name: ref.name,
    boot: ref.boot,
    home: host.home,
    paths: session.paths,
    inside: { ...folders, workspace: join(folders.workspace, repoOf(config)?.folder ?? "") },
    spec,
    backend,
    hooks: buildStartHooks(session),
  };
  return { ...session, sandbox };
}

/** A conversation keeps the agent and the backend that it began with. All else follows the latest configuration. */
function applyPinned(latest: SessionConfig, pinned: SessionConfig): SessionConfig {
  const image = pinned.sandbox.image && (latest.sandbox.image ?? pinned.sandbox.image);
  return {
    ...latest,
    program: pinned.program,
    // Another agent's model and login would mean nothing to this one.
    options: isDeepStrictEqual(latest.program, pinned.program) ? latest.options : pinned.options,
    sandbox: { ...latest.sandbox, backend: pinned.sandbox.backend, image },
  };
}

/** If the fleet file has since dropped the backend's plugin, the pinned configuration still names it. */
function findBackend(host: Host, config: SessionConfig, pinned: SessionConfig): Backend {
  const name = config.sandbox.backend;
  const backend = findBuiltInBackend(name) ?? pluginBackend(host, config) ?? pluginBackend(host, pinned);
  if (!backend) throw new HoldfastError("missing-program", `There is no sandbox backend named ${name}.`);
  return backend;
}

function buildSpec(
  { host, ref, config, agent, paths }: Omit<SessionContext, "sandbox">,
  backend: Backend,
): SandboxSpec {
  const { image, home, network, mounts } = config.sandbox;
  const dir = config.kind === "seat" ? config.dir : undefined;
  return {
    kind: config.kind,
    image,
    folders: {
      workspace: dir ?? paths.workspace,
      home: home ?? paths.home,
      out: paths.out,
      inbox: paths.inbox,
      run: paths.run,
    },
    inPlace: dir !== undefined,
    isDefaultFolder: config.kind === "seat" && Boolean(config.dirIsDefault),
    namedHome: home !== undefined,
    inCluster: Boolean(host.inCluster),
    workspaceSource: repoOf(config)?.url,
    mounts,
    protectedPaths: [],
    hidden: host.home.root,
    keptApart: host.keptApart,
    // The proxy is reached through a port of the sandbox's own, which a backend that runs on the host cannot provide.
    network: backend.containsProcesses || network === "host" ? network : "none",
    grant: buildGrant(config),
    caller: { callerEnv: config.callerEnv, gitEnv: config.gitEnv },
    variables: { env: config.env, envTemplates: config.envTemplates },
    extraEnv: ref.env,
    path: image ? SYSTEM_PATH : (config.callerEnv.PATH ?? "/usr/local/bin:/usr/bin:/bin"),
    searchPath: config.env.PATH === undefined ? undefined : resolveSearchPath(config),
    toolEnv: resolveToolEnv(config),
    // The built-in MCP server runs on Node.
    programs: [agent.program, ...(usesTools(config.program) && !agent.app ? [nodeInside(image)] : [])].filter(
      isAbsolute,
    ),
    settingsFolders: POLICY_FOLDERS,
    bridgeFiles: listBridgeFiles(agent),
    limits: config.kind === "scan" ? SANDBOX_LIMITS : undefined,
  };
}

function buildGrant({ sandbox: { network, sshAgent }, gitEnv }: SessionConfig): NetworkGrant | undefined {
  const hosts = typeof network === "string" ? [] : network;
  if (sshAgent) return { hosts, sshAgent: gitEnv?.SSH_AUTH_SOCK ?? "" };
  return hosts.length > 0 ? { hosts } : undefined;
}

function buildStartHooks(session: Omit<SessionContext, "sandbox">): StartHooks {
  const { host, ref, config } = session;
  return {
    shareLogin: (sandbox) => shareUserLogin({ ...session, sandbox }),
    async authorize() {
      await requireApprovedFolders(host, config);
      await recordWriter(host, config, ref.sessionId);
    },
    addMounts: (sandbox, spec) =>
      withCloneMounts({ ...session, sandbox }, { ...spec, mounts: [...policyMounts(config), ...spec.mounts] }),
    writeGitSettings: (sandbox, covered) => installGitSettings({ ...session, sandbox }, covered),
  };
}

/**
 * Throws if a folder that the session names would expose the worker's home or Holdfast's state on this host. In a
 * cluster the fleet file was checked on another machine, where the same paths may have been harmless.
 */
export function requireNoExposure({ host, config, sandbox: { spec } }: SessionContext): void {
  if (config.sandbox.backend === "unsandboxed") return;
  const resolveLinks = (path: string): string => (existsSync(path) ? realpathSync(path) : path);
  const named = [
    ...(spec.inPlace ? [spec.folders.workspace] : []),
    ...(spec.namedHome ? [spec.folders.home] : []),
    ...spec.mounts.map(({ path }) => path),
  ];
  const exposing = named
    .map(resolveLinks)
    .find((path) => isWithin(resolveLinks(homedir()), path) || isWithin(path, resolveLinks(host.home.root)));
  if (exposing === undefined) return;
  throw new HoldfastError(
    "sandbox-failed",
    `On this host, ${exposing} would open the worker's home or Holdfast's own state to the sandbox. Name another folder.`,
  );
}
