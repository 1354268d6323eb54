// Plugins are the user's JavaScript modules, which add setup callbacks, agents' tools and sandbox backends. Their code
// runs only in a child process, which does one task and ends. Start with registry.ts, which is the API that a plugin
// sees, and then run-task.ts. load.ts is the side of the child process.

export { pluginBackend } from "./backend.ts";
export { type LoadedPlugins, loadOnlyApproved, loadPlugin } from "./load.ts";
export type { MessageFromPlugin, MessageToPlugin, PluginCall, PluginTask } from "./protocol.ts";
export { MAX_TOOL_RESULT_LENGTH, type ReadSource, requestSource, SOURCE_FDS } from "./protocol.ts";
export type {
  AgentToolDefinition,
  AgentToolHandler,
  ExecResult,
  Registry,
  SandboxBackend,
  SandboxFolder,
  SandboxRequest,
  SessionConfiguration,
  SetupCallback,
  SetupOptions,
  SetupSession,
} from "./registry.ts";
export { isNodePermissionError, runPluginTask } from "./run-task.ts";
export { servePluginCall } from "./serve-call.ts";
