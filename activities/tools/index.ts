// The built-in MCP server, and how its calls get from a sandbox to the host and back. Start with protocol.ts.
// install.ts gives a launch the server, whose entry point is server-main.ts. On the host, serve-calls.ts answers it.

export { describeChild } from "./descriptions.ts";
export { installToolServer, type ToolServer } from "./install.ts";
export { saveToolResult } from "./mailbox.ts";
export { hasTeam, hasToolServer, listPluginTools } from "./offer.ts";
export { CALL_TIMEOUT_MS, failure } from "./protocol.ts";
export { serveToolCalls, type ToolHandlers } from "./serve-calls.ts";
