// The entry point of the built-in MCP server, which an agent's app starts inside the sandbox and talks to over standard
// input and output. It only passes calls on: the host checks them. It is built into the single file
// dist/mcp-server.mjs, and reads its manifest from the folder that it lies in.

import { readFileSync } from "node:fs";
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { CallToolRequestSchema, ListToolsRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { TOOL_SERVER } from "../../workflows/contract/index.ts";
import { callHost } from "./call-host.ts";
import { MANIFEST_FILE, type Manifest } from "./protocol.ts";

const manifest: Manifest = JSON.parse(readFileSync(new URL(MANIFEST_FILE, import.meta.url), "utf8"));
const { instructions, tools } = manifest;
const server = new Server({ name: TOOL_SERVER, version: "1" }, { capabilities: { tools: {} }, instructions });

server.setRequestHandler(ListToolsRequestSchema, () => ({
  tools: tools.map(({ name, description, inputSchema }) => ({ name, description, inputSchema })),
}));

server.setRequestHandler(CallToolRequestSchema, async ({ params }, { signal }) => {
  const { text, isError } = await callHost(manifest, { tool: params.name, input: params.arguments ?? {} }, signal);
  return { content: [{ type: "text", text }], isError };
});

await server.connect(new StdioServerTransport());
