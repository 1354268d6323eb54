// Loads plugins and collects what they register. Everything here runs in the plugin's own process.

import { Module, register } from "node:module";
import { isAbsolute } from "node:path";
import { pathToFileURL } from "node:url";
import type { BackendEntry, CallbackEntry } from "../../workflows/contract/index.ts";
import { digest, packageFile } from "../platform/index.ts";
import { type AgentTool, defineAgentTool, isSameToolName } from "./agent-tool.ts";
import { requestSource, SOURCE_FDS } from "./protocol.ts";
import type { Registry, SandboxBackend, SetupCallback } from "./registry.ts";

const DEFAULT_TIMEOUT_MS = 10 * 60_000;
const MAX_TIMEOUT_MS = 2 ** 31 - 1;

export interface LoadedPlugins {
  callbacks: Map<string, { entry: CallbackEntry; callback: SetupCallback }>;
  backends: Map<string, { entry: BackendEntry; backend: SandboxBackend }>;
  tools: Map<string, AgentTool>;
}

/** The internals of Node's CommonJS loader, which are patched because Node 20 has no public hook for `require`. */
interface CommonJsLoader {
  prototype: { _compile(source: string, path: string, ...rest: unknown[]): unknown };
  _extensions: Record<".json" | ".node", (module: { exports: unknown }, path: string) => unknown>;
}

/** Imports a plugin and adds what it registers to `loaded`. This runs the plugin's code. */
export async function loadPlugin(file: string, loaded: LoadedPlugins): Promise<void> {
  const { default: plugin } = await import(pathToFileURL(file).href);
  ensure(typeof plugin === "function", "its default export must be a function that takes the registry");
  await plugin(createRegistry(loaded));
}

/** Makes `import` and `require` in this process load only the approved source that the parent sends. */
export function loadOnlyApproved(): void {
  register(pathToFileURL(packageFile("dist/plugin-hooks.js")));
  const { prototype, _extensions: extensions } = Module as unknown as CommonJsLoader;
  const readSource = (path: string): string => new TextDecoder().decode(requestSource(SOURCE_FDS.require, path));
  const [compile, loadAddon] = [prototype._compile, extensions[".node"]];
  prototype._compile = function (source, path, ...rest) {
    return compile.call(this, isAbsolute(path) ? readSource(path) : source, path, ...rest);
  };
  extensions[".json"] = (module, path) => {
    module.exports = JSON.parse(readSource(path));
  };
  extensions[".node"] = (module, path) => {
    // An addon can be loaded only from the disk. The request still throws unless the file is approved.
    requestSource(SOURCE_FDS.require, path);
    return loadAddon(module, path);
  };
}

function createRegistry({ callbacks, backends, tools }: LoadedPlugins): Registry {
  return {
    registerSessionSetup(name, callback, options = {}) {
      const { required = false, retryInterrupted = false, timeoutMs = DEFAULT_TIMEOUT_MS, ...rest } = options;
      const [unknownOption] = Object.keys(rest);
      ensure(isValidName(name), "registerSessionSetup takes a name first: one line of up to 100 characters");
      ensure(typeof callback === "function", `the setup callback "${name}" must be a function`);
      ensure(
        !unknownOption,
        `"${unknownOption}" is no option of "${name}". There are: required, retryInterrupted, timeoutMs`,
      );
      ensure(timeoutMs > 0 && timeoutMs <= MAX_TIMEOUT_MS, `timeoutMs of "${name}" must be from 1 ms to 24 days`);
      if (callbacks.has(name)) return;
      const entry = {
        name,
        digest: digest(String(callback)),
        required: Boolean(required),
        retryInterrupted: Boolean(retryInterrupted),
        timeoutMs: Number(timeoutMs),
      };
      callbacks.set(name, { entry, callback });
    },

    registerAgentTool(name, definition, handler) {
      const tool = defineAgentTool(name, definition, handler);
      if (tools.has(name)) return;
      const twin = [...tools.keys()].find((other) => isSameToolName(other, name));
      ensure(!twin, `some agents cannot tell the tools "${twin}" and "${name}" apart. Rename one of them`);
      tools.set(name, tool);
    },

    registerSandbox(name, backend) {
      ensure(isValidName(name), "registerSandbox takes a name first: one line of up to 100 characters");
      ensure(typeof backend?.wrap === "function", `the backend "${name}" must have a function named wrap`);
      const { inside = {}, containsProcesses = false } = backend;
      const isAbsolute = (path: unknown): boolean => typeof path === "string" && path.startsWith("/");
      ensure(Object.values(inside).every(isAbsolute), `the paths in inside of the backend "${name}" must be absolute`);
      if (!backends.has(name)) backends.set(name, { entry: { name, inside, containsProcesses }, backend });
    },
  };
}

const isValidName = (name: unknown): boolean => typeof name === "string" && /^[^\n\0]{1,100}$/.test(name);

function ensure(condition: boolean, message: string): void {
  if (!condition) throw new Error(message);
}
