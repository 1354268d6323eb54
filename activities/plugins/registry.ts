// What a plugin sees. The library exports these types, so each is kept for good.

/** What a plugin's default export is given. A name that was registered before is ignored. */
export interface Registry {
  /** Runs the callback once in each sandbox of the fleet, after the fleet file's steps and before the launch. */
  registerSessionSetup(name: string, callback: SetupCallback, options?: SetupOptions): void;
  /**
   * Adds a backend that `sandbox.backend` may name.
   * @experimental
   */
  registerSandbox(name: string, backend: SandboxBackend): void;
}

export type SetupCallback = (session: SetupSession, config: SessionConfiguration) => unknown;

export interface SetupOptions {
  /** Its failure fails the session. */
  required?: boolean;
  /** It is safe to run again after it was cut off half-way. */
  retryInterrupted?: boolean;
  /** Defaults to ten minutes. */
  timeoutMs?: number;
}

/** A session whose sandbox lives, and whose agent has yet to start. */
export interface SetupSession {
  id: string;
  /** The seat's name, or `SCAN/REPO`. */
  name: string;
  /** The workspace's path, as the sandbox sees it. */
  workspace: string;
  /** Runs a command in the workspace, without secrets. Throws where it exits other than 0, unless `reject` is false. */
  exec(argv: readonly string[], options?: { input?: string; reject?: boolean }): Promise<ExecResult>;
  /** Copies a file of the sandbox to `copies/FLEET/<to>` in the store, and gives that key. It follows no link. */
  copyOut(from: string, to: string): Promise<string>;
}

export interface ExecResult {
  exitCode: number;
  stdout: string;
  stderr: string;
}

/** A seat's or scan's keys with defaults applied. Only the fields that are named here are kept for good. */
export interface SessionConfiguration {
  fleet: string;
  name: string;
  kind: "seat" | "scan";
  prompt?: string;
  args: readonly string[];
  env: Readonly<Record<string, string>>;
  /** Names, never values. */
  secrets: readonly string[];
  [field: string]: unknown;
}

export type SandboxFolder = "workspace" | "home" | "out" | "inbox" | "run";

/**
 * A way to confine a command.
 * @experimental
 */
export interface SandboxBackend {
  /** The command line that runs `argv` in the sandbox, with the wrapper's standard streams and environment. */
  wrap(sandbox: SandboxRequest, argv: readonly string[]): readonly string[] | Promise<readonly string[]>;
  /** Where the sandbox sees its folders. One that is left out keeps its path. */
  inside?: Partial<Record<SandboxFolder, string>>;
  /** All that the command started ends with it. Where not, Holdfast finds those processes by their environment. */
  containsProcesses?: boolean;
}

/**
 * What a backend must show to the command, and keep from it.
 * @experimental
 */
export interface SandboxRequest {
  /** On the host. `inbox` is to be read-only. */
  folders: Record<SandboxFolder, string>;
  inside: Record<SandboxFolder, string>;
  /** `none` is a loopback of its own. A list of hosts is served from there, through sockets in `inbox`. */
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
