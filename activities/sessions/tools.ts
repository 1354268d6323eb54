// A session's side of the built-in MCP server: giving it to a launch, and carrying out its calls on the host.

import { existsSync } from "node:fs";
import { messageOf, type SandboxRef, type ToolCall, type ToolResult } from "../../workflows/contract/index.ts";
import { openApprovedModules } from "../approval/index.ts";
import { encodeRecord, HOME_RECORDS, readRecord, sessionPaths } from "../home/index.ts";
import { replaceFile, stripControls } from "../platform/index.ts";
import { MAX_TOOL_RESULT_LENGTH, runPluginTask, servePluginCall } from "../plugins/index.ts";
import { jobFile } from "../sandbox/index.ts";
import { createScrubber, loadScrubber, loadSensitiveValues } from "../secrets/index.ts";
import type { Host } from "../store/index.ts";
import {
  CALL_TIMEOUT_MS,
  failure,
  hasTeam,
  hasToolServer,
  installToolServer,
  listPluginTools,
  serveToolCalls,
  type ToolServer,
} from "../tools/index.ts";
import { loadSession, type SessionContext } from "./context.ts";
import { toPublicConfig } from "./public-config.ts";

/** A plugin's tool is ended before the server gives up on it, so that the model learns what happened. */
const PLUGIN_TIMEOUT_MS = CALL_TIMEOUT_MS - 15_000;

/** What a launch may call. It lies beside the job's claim, where the sandbox cannot change it. */
interface ToolGrant {
  ref: SandboxRef;
  hasTeam: boolean;
  pluginTools: string[];
}

/** Installs the server for the launch with this key, if the session has one. */
export async function grantTools(
  { ref, config, paths, sandbox }: SessionContext,
  key: string,
): Promise<ToolServer | undefined> {
  if (!hasToolServer(config)) return undefined;
  const server = installToolServer(sandbox, config);
  const pluginTools = listPluginTools(config).map(({ name }) => name);
  const grant: ToolGrant = { ref, hasTeam: hasTeam(config), pluginTools };
  await replaceFile(jobFile(paths, key, "tools"), encodeRecord(grant));
  return server;
}

/** Serves the calls of the launch with this key until `signal` aborts. Returns at once if it has no tools. */
export async function serveLaunchTools(
  host: Host,
  { sessionId, key }: { sessionId: string; key: string },
  signalWorkflow: (call: ToolCall) => Promise<boolean>,
  signal: AbortSignal,
): Promise<void> {
  const paths = sessionPaths(host.home, sessionId);
  const file = jobFile(paths, key, "tools");
  if (!existsSync(file)) return;
  // Without its record a launch may call nothing, but its calls are still answered.
  const grant = readRecord<ToolGrant>(file, HOME_RECORDS.tools);
  await serveToolCalls(
    paths,
    {
      hasTeam: grant?.hasTeam ?? false,
      pluginTools: grant?.pluginTools ?? [],
      // This throws if a value to scrub is lost. `loadScrubber` would have a placeholder sent as the agent's text.
      loadScrubber: async () => createScrubber(await loadSensitiveValues(host, sessionId)),
      signalWorkflow,
      async runPluginTool({ tool, input }, signal) {
        if (!grant) return failure("This session has no such tool.");
        const result = await runPluginTool(await loadSession(host, grant.ref), tool, input, signal);
        return { ...result, text: limitLength((await loadScrubber(host, sessionId))(stripControls(result.text))) };
      },
    },
    signal,
  );
}

async function runPluginTool(
  session: SessionContext,
  name: string,
  input: Record<string, unknown>,
  jobEnded: AbortSignal,
): Promise<ToolResult> {
  const { host, ref, config } = session;
  if (!config.plugins) return failure("This session has no such tool.");
  const controller = new AbortController();
  const abort = (): void => controller.abort();
  jobEnded.addEventListener("abort", abort);
  try {
    const readSource = await openApprovedModules({ host, fleet: config.fleet }, config.plugins);
    jobEnded.throwIfAborted();
    const identity = { id: ref.sessionId, name: ref.name, workspace: session.sandbox.inside.workspace };
    const result = await runPluginTask<ToolResult>(
      config.plugins,
      { do: "tool", name, input, session: identity, config: toPublicConfig(config) },
      {
        env: { ...process.env, ...config.callerEnv },
        readSource,
        timeoutMs: PLUGIN_TIMEOUT_MS,
        signal: controller.signal,
        serve: (call) => servePluginCall(session, call, controller.signal),
      },
    );
    if (result.ok) return result.value;
    return failure(
      `${result.loading ? `The plugin ${result.loading} does not load` : "The tool failed"}: ${result.error}`,
    );
  } catch (error) {
    return failure(`The tool was not run: ${messageOf(error)}`);
  } finally {
    jobEnded.removeEventListener("abort", abort);
    abort();
  }
}

/** The text is cut only after it has been scrubbed, since half a secret would not be recognized. */
function limitLength(text: string): string {
  if (text.length <= MAX_TOOL_RESULT_LENGTH) return text;
  const start = Buffer.from(text.slice(0, MAX_TOOL_RESULT_LENGTH)).toString();
  return `${start}\n[Holdfast] The result was cut after ${MAX_TOOL_RESULT_LENGTH} characters.`;
}
