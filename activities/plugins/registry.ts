// The API that a plugin sees. The library exports these types, so they must stay backward compatible.

/** The argument of a plugin's default export. A second registration under the same name is ignored. */
export interface Registry {
  /** Runs the callback once in each sandbox of the fleet, after the fleet file's steps and before the launch. */
  registerSessionSetup(name: string, callback: SetupCallback, options?: SetupOptions): void;
  /** Gives every agent of the fleet a tool, whose handler runs on the host. */
  // biome-ignore lint/suspicious/noExplicitAny: the schema, and not the compiler, checks the input
  registerAgentTool<Input = any>(name: string, tool: AgentToolDefinition, handler: AgentToolHandler<Input>): void;
  /**
   * Adds a backend that `sandbox.backend` may name.
   * @experimental
   */
  registerSandbox(name: string, backend: SandboxBackend): void;
}

export type SetupCallback = (session: SetupSession, config: SessionConfiguration) => unknown;

export interface AgentToolDefinition {
  /** Tells the model what the tool does, and when to use it. */
  description: string;
  /** The tool's arguments: a JSON Schema of an object, a zod 4 object, or that object's shape. By default, none. */
  input?: object;
}

/** Gets input that has passed the schema. Returns a string, or a value that the model gets as JSON. */
export type AgentToolHandler<Input> = (input: Input, session: SetupSession, config: SessionConfiguration) => unknown;

export interface SetupOptions {
  /** If the callback fails, the session fails too. */
  required?: boolean;
  /** The callback is safe to run again after it was interrupted half-way. */
  retryInterrupted?: boolean;
  /** Defaults to ten minutes. */
  timeoutMs?: number;
}

/** A session whose sandbox is running. During a setup callback, its agent has not started yet. */
export interface SetupSession {
  id: string;
  /** The seat's name, or `SCAN/REPO`. */
  name: string;
  /** The workspace's path, as the sandbox sees it. */
  workspace: string;
  /** Runs a command in the workspace, without secrets. Throws on a non-zero exit code, unless `reject` is false. */
  exec(argv: readonly string[], options?: { input?: string; reject?: boolean }): Promise<ExecResult>;
  /** Copies a file of the sandbox to `copies/FLEET/<to>` in the store, and returns that key. Links are refused. */
  copyOut(from: string, to: string): Promise<string>;
}

export interface ExecResult {
  exitCode: number;
  stdout: string;
  stderr: string;
}

/** A seat's or scan's keys with defaults applied. Only the fields that are named here are stable. */
export interface SessionConfiguration {
  fleet: string;
  name: string;
  kind: "seat" | "scan";
  prompt?: string;
  args: readonly string[];
  env: Readonly<Record<string, string>>;
  /** The names of the secrets, without their values. */
  secrets: readonly string[];
  [field: string]: unknown;
}

export type SandboxFolder = "workspace" | "home" | "out" | "inbox" | "run";

/**
 * A way to confine a command.
 * @experimental
 */
export interface SandboxBackend {
  /** Returns the command line that runs `argv` in the sandbox, with the wrapper's standard streams and environment. */
  wrap(sandbox: SandboxRequest, argv: readonly string[]): readonly string[] | Promise<readonly string[]>;
  /** Where the sandbox sees its folders. A folder that is left out has the same path as on the host. */
  inside?: Partial<Record<SandboxFolder, string>>;
  /** Whether every process that the command started ends with it. If not, Holdfast finds them by their environment. */
  containsProcesses?: boolean;
}

/**
 * What a backend must make visible to the command, and what it must hide.
 * @experimental
 */
export interface SandboxRequest {
  /** The folders' paths on the host. `inbox` must be read-only in the sandbox. */
  folders: Record<SandboxFolder, string>;
  /** The folders' paths in the sandbox. */
  inside: Record<SandboxFolder, string>;
  /** `none` means only a private loopback. Allowed hostnames are reached from there, through sockets in `inbox`. */
  network: "none" | "host";
  mounts: readonly { path: string; at?: string; writable: boolean }[];
  /** The programs on this `PATH`, and those in `programs`, must work inside. */
  path: string;
  programs: readonly string[];
  /** Files that must not be written. */
  protectedPaths: readonly string[];
  /** Paths in `mounts` that must not be read. */
  covered: readonly string[];
  /** Holdfast's home, of which only the folders above may be seen. */
  hidden: string;
}
