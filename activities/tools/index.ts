// The built-in MCP server, and how its calls get from a sandbox to the host and back.

export { saveToolResult } from "./mailbox.ts";
