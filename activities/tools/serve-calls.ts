// Answers the calls that one session's MCP server leaves. Every call is hostile input: the sandbox can write the files
// without the server.

import { setTimeout as sleep } from "node:timers/promises";
import { messageOf, type ToolCall, type ToolResult } from "../../workflows/contract/index.ts";
import type { SessionPaths } from "../home/index.ts";
import { waitUntil } from "../platform/index.ts";
import type { Scrub } from "../secrets/index.ts";
import {
  claimCall,
  deleteCall,
  deleteOldResults,
  hasToolResult,
  listCalls,
  readCall,
  saveToolResult,
  watchCallsOnce,
} from "./mailbox.ts";
import { CALL_TIMEOUT_MS, type CallFile, failure } from "./protocol.ts";
import { isTeamTool, parseTeamCall } from "./team-calls.ts";

/** The kernel reports each new call. Polling catches a folder that is new, or that cannot be watched. */
const POLL_INTERVAL_MS = 1000;
const MIN_SCAN_INTERVAL_MS = 20;
const CLEAN_UP_INTERVAL_MS = 30_000;
const MAX_PLUGIN_CALLS = 4;
/** After a burst, calls are taken at a rate that no model exceeds, so that a script cannot keep the engine busy. */
const RATE_LIMIT = { burst: 200, perSecond: 2 };

const CUT_OFF =
  "Holdfast's worker was restarted while the tool ran, so the tool may or may not have finished. It was not run again.";

/** What a session may call, and how each kind of call is carried out. */
export interface ToolHandlers {
  hasTeam: boolean;
  pluginTools: readonly string[];
  loadScrubber(): Promise<Scrub>;
  /** Hands a call to the seat's workflow, which answers through `saveToolResult`. Returns whether that still exists. */
  signalWorkflow(call: ToolCall): Promise<boolean>;
  runPluginTool(call: CallFile, signal: AbortSignal): Promise<ToolResult>;
}

/** Serves calls until `signal` aborts. Team calls are taken one at a time, in order, and plugins' calls beside them. */
export async function serveToolCalls(paths: SessionPaths, handlers: ToolHandlers, signal: AbortSignal): Promise<void> {
  const takeToken = createTokenBucket();
  /** The calls that have been seen and not yet answered. A call that waits for its turn is read again then. */
  const open = new Map<string, { lane: Lane; isRunning: boolean }>();
  let wake = (): void => {};
  let cleanedAt = Number.NEGATIVE_INFINITY;

  function laneOf(call: ReturnType<typeof readCall>): Lane {
    if (!call || "error" in call) return "refused";
    if (handlers.pluginTools.includes(call.tool)) return "plugin";
    return handlers.hasTeam && isTeamTool(call.tool) ? "team" : "refused";
  }

  async function answer(id: string, lane: Lane): Promise<void> {
    const call = readCall(paths, id);
    if (!call || hasToolResult(paths, id)) return;
    // The sandbox may have rewritten the call since it was put in its lane.
    const result =
      "error" in call
        ? failure(call.error)
        : lane === "refused" || lane !== laneOf(call)
          ? failure("This session has no such tool. Nothing was done.")
          : await (lane === "team" ? callTeamTool : callPluginTool)(id, call).catch(describeFault);
    if (result) await saveToolResult(paths, id, result);
  }

  /** Returns nothing once the workflow has the call. It ignores a repeat, such as a new worker's. */
  async function callTeamTool(id: string, { tool, input }: CallFile): Promise<ToolResult | undefined> {
    if (!isTeamTool(tool)) return undefined;
    const call = parseTeamCall(id, tool, input, await handlers.loadScrubber());
    if ("error" in call) return failure(call.error);
    if (!(await handlers.signalWorkflow(call))) return failure("Holdfast no longer runs this seat. Nothing was done.");
    // A call that the sandbox withdraws is waited for too. Otherwise the sandbox could flood the workflow.
    await waitUntil(() => signal.aborted || hasToolResult(paths, id), CALL_TIMEOUT_MS, 50);
    return undefined;
  }

  async function callPluginTool(id: string, call: CallFile): Promise<ToolResult | undefined> {
    return (await claimCall(paths, id)) ? handlers.runPluginTool(call, signal) : failure(CUT_OFF);
  }

  function scan(): void {
    const ids = listCalls(paths);
    for (const [id, { isRunning }] of open) if (!isRunning && !ids.includes(id)) open.delete(id);
    for (const id of ids) {
      if (!open.has(id) && !takeToken()) break;
      const entry = open.get(id) ?? { lane: laneOf(readCall(paths, id)), isRunning: false };
      open.set(id, entry);
      const running = [...open.values()].filter(({ lane, isRunning }) => isRunning && lane === entry.lane);
      if (entry.isRunning || running.length >= LANE_WIDTHS[entry.lane]) continue;
      entry.isRunning = true;
      void answer(id, entry.lane)
        .catch(logFault)
        .finally(() => {
          // Without a result the call stays, and is taken again.
          if (hasToolResult(paths, id)) deleteCall(paths, id);
          open.delete(id);
          wake();
        });
    }
  }

  const logFault = (error: unknown): void =>
    console.error(`The tool calls in ${paths.run} will be looked at again: ${messageOf(error)}`);

  signal.addEventListener("abort", () => wake());
  while (!signal.aborted) {
    const woken = new Promise<void>((resolve) => {
      wake = resolve;
    });
    const watcher = watchCallsOnce(paths, wake);
    const timer = setTimeout(wake, watcher ? POLL_INTERVAL_MS : POLL_INTERVAL_MS / 4);
    try {
      scan();
      if (performance.now() - cleanedAt > CLEAN_UP_INTERVAL_MS) {
        cleanedAt = performance.now();
        deleteOldResults(paths);
      }
    } catch (error) {
      logFault(error);
    }
    await woken;
    clearTimeout(timer);
    watcher?.close();
    await sleep(MIN_SCAN_INTERVAL_MS);
  }
}

/** Calls queue by their kind, so that a slow plugin holds up no team call. */
type Lane = "team" | "plugin" | "refused";

const LANE_WIDTHS: Record<Lane, number> = { team: 1, plugin: MAX_PLUGIN_CALLS, refused: Number.POSITIVE_INFINITY };

const describeFault = (error: unknown): ToolResult =>
  failure(`The call failed in Holdfast, and may or may not have been carried out: ${messageOf(error)}`);

/** Returns a function that takes one token, if there is one. */
function createTokenBucket(): () => boolean {
  let [tokens, filledAt] = [RATE_LIMIT.burst, performance.now()];
  return () => {
    const now = performance.now();
    tokens = Math.min(RATE_LIMIT.burst, tokens + ((now - filledAt) / 1000) * RATE_LIMIT.perSecond);
    filledAt = now;
    if (tokens < 1) return false;
    tokens--;
    return true;
  };
}
