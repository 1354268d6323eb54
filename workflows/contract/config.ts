// A fleet file as the client compiled it: defaults applied, paths absolute, durations in milliseconds.
// It lives in the store. A workflow carries only its reference and the plan derived from it (plan.ts).

export interface Fleet {
  name: string;
  /** The real path of the fleet file. */
  file: string;
  seats: readonly SeatConfig[];
  /** What agents may spawn. Each seat has its own copy of those that it can reach. */
  roles: readonly SeatConfig[];
  scans: readonly ScanConfig[];
  notify: NotifyConfig;
  /** What is valid, but probably not meant. */
  warnings: readonly string[];
}

export type SessionConfig = SeatConfig | ScanConfig;

/** The program, then its arguments. A shell string has become `["/bin/sh", "-c", text]`. */
export type Argv = readonly string[];

/** Names a stored configuration by its content. */
export type ConfigRef = string;

export type SecretSource = { env: string } | { file: string } | { command: Argv; cwd: string };

export interface SetupStep {
  /** Unique in its session. */
  name: string;
  argv: Argv;
  secrets: readonly string[];
  required: boolean;
  once: "sandbox" | "boot";
  timeoutMs: number;
  retryInterrupted: boolean;
  background: boolean;
  /** Earlier steps, by name. */
  needs: readonly string[];
  /** A plugin's callback, which runs in place of `argv`. */
  callback?: { name: string; digest: string };
}

export type StatusReport = "ready" | "conversation" | "turns" | "usage";

/** An agent described in YAML. `{session_id}` and `{prompt}` stand in its commands as whole arguments. */
export interface Preset {
  name: string;
  maintainer?: string;
  limits: readonly string[];
  command: Argv;
  session?: {
    idPattern: string;
    resume: Argv;
    exists?: Argv;
    list?: Argv;
    start?: Argv;
    fork?: Argv;
    files?: readonly string[];
    /** `export` prints a conversation, and `import` reads that from standard input. */
    export?: Argv;
    import?: Argv;
  };
  headless?: { start: Argv; resume?: Argv };
  status: readonly StatusReport[];
  /** The app starts the MCP server that `$HOLDFAST_MCP` names. */
  tools?: true;
}

/** What a session runs. */
export type Program =
  | { kind: "command"; argv: Argv }
  | { kind: "preset"; preset: Preset }
  | { kind: "builtin"; name: string }
  | { kind: "scanner"; name: string };

/** A built-in agent's options, apart from its `args`. */
export interface AgentOptions {
  model?: string;
  permissions: "ask" | "bypass";
  /** Where the user's own copy of the app keeps its login, if the session shares that. */
  loginFolder?: string;
  /** The session's home is the user's real one. */
  inUserHome: boolean;
}

export const isAgent = ({ kind }: Program): boolean => kind !== "command" && kind !== "scanner";

export interface Mount {
  path: string;
  /** Where the sandbox sees the mount, if not at the same path. */
  at?: string;
  writable: boolean;
}

export interface SandboxConfig {
  backend: string;
  /** Set only for the `container` backend. */
  image?: string;
  /** A list names the hostnames that the egress proxy lets the sandbox reach. */
  network: "none" | "host" | readonly string[];
  sshAgent?: boolean;
  mounts: readonly Mount[];
  /** A folder to use as the home. Without it the home is private. */
  home?: string;
}

export interface Variables {
  /** The values as they were written, so they contain no secret. */
  env: Readonly<Record<string, string>>;
  /** The variables in which `${NAME}` and `$$` are to be expanded. Holdfast 0.1.0 stored none. */
  envTemplates?: readonly string[];
}

interface SharedConfig extends Variables {
  fleet: string;
  name: string;
  program: Program;
  args: readonly string[];
  options?: AgentOptions;
  briefing?: Briefing;
  prompt?: string;
  /** The secrets that the agent or scanner gets. */
  secrets: readonly string[];
  /** The source of each secret that this session, its steps or its MCP servers name. */
  secretSources: Readonly<Record<string, SecretSource>>;
  setup: readonly SetupStep[];
  sandbox: SandboxConfig;
  plugins?: Plugins;
  emitConfig: boolean;
  whenUnresumable: "ask" | "fresh" | "stop";
  decisionTimeoutMs?: number;
  /** In a cluster: the name or label of the hosts that may run the session. */
  host?: string;
  hostTimeoutMs?: number;
  /** The fleet file and the files that it named. Only a configuration that 0.1.0 stored has this. */
  protectedPaths?: readonly string[];
  /** The `PATH` and locale variables of whoever ran `up` or `scan`. */
  callerEnv: Readonly<Record<string, string>>;
  /** The caller's variables that lead git to its credentials. These stay on the host. */
  gitEnv?: Readonly<Record<string, string>>;
  /** The caller's variables that locate toolchains and certificate authorities. */
  toolEnv?: Readonly<Record<string, string>>;
}

/** The values that each of a cron line's five fields allows. */
export interface Calendar {
  fields: readonly (readonly number[])[];
  timezone: string;
}

export interface Heartbeat {
  prompt: string;
  when: { everyMs: number } | Calendar;
}

export interface SeatConfig extends SharedConfig {
  kind: "seat";
  /** The real path of the folder to work in. A seat has either this or a `repo`. */
  dir?: string;
  /** The fleet file names no `dir`, so the seat may not write to the repository that `dir` is part of. */
  dirIsDefault?: true;
  /** The repository to make a private clone of. Its URL may hold a token. */
  repo?: SeatRepo;
  restart: "on-failure" | "always" | "never";
  launchGapMs: number;
  suspendAfterMs?: number;
  turnTimeoutMs?: number;
  heartbeat?: Heartbeat;
  team?: TeamConfig;
  /** What the seat and its descendants may spend in 24 hours. */
  budgetUsd?: number;
  /** Every role that the seat or a descendant can spawn, each under its own name. They have no `roles` themselves. */
  roles?: readonly SeatConfig[];
  /** The names of the fleet file's seats and scans, which no child may take. Only a seat with `roles` has them. */
  reservedNames?: readonly string[];
  /** Set in the configuration of a seat that an agent has spawned. */
  child?: { parent: string; role: string; depth: number };
}

export interface TeamConfig {
  /** The roles that the seat may start. */
  spawn: readonly string[];
  /** The fleet file's seats that it may message, beside its parent and its children. */
  message: readonly string[];
  maxChildren: number;
  /** How many generations may follow the seat. Absent unless it is written: a child then has what its parent leaves. */
  maxDepth?: number;
}

export interface RepoEntry {
  /** A URL, or an absolute path or glob. */
  url: string;
  ref?: string;
  name?: string;
  /** A path with no `ref` is read as it is on disk, and not as committed. */
  workingTree?: true;
}

export interface SeatRepo extends RepoEntry {
  /** The folder of the clone that the seat works in, if that is not the top. */
  folder?: string;
  /** The fleet file names no `repo`, and is itself inside this repository. */
  isDefault?: true;
}

export interface ScheduleConfig {
  when: { cron: string } | { everyMs: number };
  timezone: string;
  overlap: "skip" | "buffer" | "cancel" | "allow";
  jitterMs: number;
  catchUpMs: number;
}

export interface ScanConfig extends SharedConfig {
  kind: "scan";
  /** The fleet file's folder: `repos_command` runs there. */
  baseDir: string;
  /** The fleet file's real path. Only a gate has it, to tell whether its change touches that file. */
  fleetFile?: string;
  repos: readonly RepoEntry[];
  reposFile?: string;
  reposCommand?: Argv;
  orgs?: readonly OrgConfig[];
  schedule?: ScheduleConfig;
  /** Defaults to the number of the host's cores. */
  concurrency?: number;
  timeoutMs: number;
  okExitCodes: readonly number[];
  rescan: "changed" | "always";
  /** `decision_timeout`, if the file sets it. The default timeout never answers for a failed turn. */
  turnDecisionTimeoutMs?: number;
  /** What one run may spend. */
  budgetUsd?: number;
  /** Globs. A repository in which none matches is `not-applicable`. */
  files?: readonly string[];
  ignore?: readonly IgnoreRule[];
  /** The fleet's forges. Their tokens are not among `secretSources`, so no job can get one. */
  forges?: readonly ForgeConfig[];
  fix?: FixConfig;
  /** Set in the two sessions of a `fix`. */
  role?: "fixer" | "verifier";
}

export interface ForgeConfig {
  /** A key of the list in activities/forges/registry.ts. */
  type: string;
  /** The forge's page, with no final slash. */
  url: string;
  token: { name: string; source: SecretSource };
}

/** An organisation or a user, all of whose repositories a scan lists. */
export interface OrgConfig {
  /** The `url` of one of the scan's forges. */
  forge: string;
  owner: string;
  /** Whether to list these too. */
  archived: boolean;
  forks: boolean;
}

/** A scan's `fix`. Its two sessions are configured as scans of the same name, with no repositories of their own. */
export interface FixConfig {
  /** Also holds a fix run's `concurrency` and budget. */
  fixer: ScanConfig;
  /** Runs `verify`. */
  verifier?: ScanConfig;
  /** `verify` as it was written. */
  verify?: string;
  select: { severity?: NotifySeverity; rules?: readonly string[]; paths?: readonly string[] };
  attempts: number;
  publish: "ask" | "auto" | "never";
  maxOpen: number;
  afterScan: boolean;
}

/** Suppresses each finding that matches all of the given `rule`, `path` and `repo`. Each takes names or globs. */
export interface IgnoreRule {
  rule?: string | readonly string[];
  path?: string | readonly string[];
  repo?: string | readonly string[];
  reason: string;
  /** When the rule expires, in ISO 8601. */
  until?: string;
}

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

/** An MCP server that a launch skipped. */
export interface SkippedServer {
  server: string;
  cause: string;
}

export const skippedServerTitle = (server: string): string => `The MCP server "${server}" was left out`;

export const skippedServerNotice = ({ server }: SkippedServer): string =>
  `${skippedServerTitle(server)}, since a secret that it needs is missing. You do not have its tools.`;

export interface CallbackEntry {
  name: string;
  /** The digest of the callback's source text. */
  digest: string;
  required: boolean;
  retryInterrupted: boolean;
  timeoutMs: number;
}

export interface BackendEntry {
  name: string;
  inside: Partial<Record<"workspace" | "home" | "out" | "inbox" | "run", string>>;
  containsProcesses: boolean;
}

/** A tool of the built-in MCP server. */
export interface ToolEntry {
  name: string;
  description: string;
  /** A JSON Schema. */
  inputSchema: Record<string, unknown>;
}

export interface PluginRegistrations {
  callbacks: CallbackEntry[];
  backends: BackendEntry[];
  tools: ToolEntry[];
}

export interface Plugins {
  /** The modules' real paths, in the order in which they are loaded. */
  files: readonly string[];
  /** The digest of those files' contents, and of the scripts that they import. */
  digest: string;
  /** Every file that the plugins imported when they were loaded. A configuration that 0.1.0 stored has none. */
  imports?: readonly string[];
  /** The fleet file's folder: plugins run there. */
  cwd: string;
  backends: readonly BackendEntry[];
  /** Absent if the plugins register no tool. */
  tools?: readonly ToolEntry[];
}

export const NOTIFICATION_TYPES = ["decision:requested", "session:failed", "session:stuck", "run:finished"] as const;

export type NotificationType = (typeof NOTIFICATION_TYPES)[number];

export type NotifySeverity = "info" | "low" | "medium" | "high" | "critical";

/**
 * A URL is often itself a secret, so receivers stay sealed in the store. Other code refers to one by id or position.
 */
export type Receiver = {
  on: readonly NotificationType[];
  remindEveryMs?: number;
  /** The receiver is not notified of new findings below this severity. */
  severity?: NotifySeverity;
} & ({ webhook: string | { secret: string }; secret?: string } | { command: Argv; cwd: string });

/** A fleet file's `notify`, compiled. */
export interface NotifyConfig {
  receivers: readonly Receiver[];
  secretSources: Readonly<Record<string, SecretSource>>;
  callerEnv: Readonly<Record<string, string>>;
}
