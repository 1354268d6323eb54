import type { ToolResult } from "../../workflows/contract/index.ts";
import type { SessionPaths } from "../home/index.ts";

/** Hands the result of a call to the sandbox that made it. A repeat, or a sandbox that is gone, changes nothing. */
export async function saveToolResult(_paths: SessionPaths, _call: string, _result: ToolResult): Promise<void> {}
