// What a fleet's plugins registered when `up` or `scan` loaded them.

export interface CallbackEntry {
  name: string;
  /** Of the callback's source text. */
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

export interface Registered {
  callbacks: CallbackEntry[];
  backends: BackendEntry[];
}

export interface Plugins {
  /** The modules' real paths, in the order in which they are loaded. */
  files: readonly string[];
  /** Of the contents of those files, and of the scripts that they import. */
  digest: string;
  /** Every file that they loaded then. A configuration that 0.1.0 stored has none. */
  imports?: readonly string[];
  /** The fleet file's folder: plugins run there. */
  cwd: string;
  backends: readonly BackendEntry[];
}
