// How the MCP server in a sandbox and the host exchange a call. Both sides import this file.
//
// The server renames a call into the folder run/tool-calls, and waits for a file of the same name in inbox/tool-results.
// The call stays there until it has a result or the server withdraws it, so a new worker finds what a dead one left.
// The host knows the caller by the folder in which it found the call, and the sandbox gets no socket.

import type { ToolEntry, ToolResult } from "../../workflows/contract/index.ts";

export const CALLS_FOLDER = "tool-calls";
export const RESULTS_FOLDER = "tool-results";
export const MANIFEST_FILE = "tools.json";

/** Most apps give up on a call after 60 s, and then tell the model nothing of use. */
export const CALL_TIMEOUT_MS = 45_000;

/** This leaves room for the longest text of a team tool, even if JSON escapes each of its characters. */
export const MAX_CALL_BYTES = 1024 * 1024;

/** A call's id, which is its file's name. The ids of one server sort in the order of its calls. */
export const CALL_ID = /^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$/;

/** The content of a call's file. */
export interface CallFile {
  tool: string;
  input: Record<string, unknown>;
}

/** What the host tells the server. The folders are paths in the sandbox. */
export interface Manifest {
  instructions: string;
  tools: (ToolEntry & { isRepeatable: boolean })[];
  callsFolder: string;
  resultsFolder: string;
}

export const failure = (text: string): ToolResult => ({ text, isError: true });
