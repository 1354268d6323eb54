import { isCommandAlive } from "../../activities/sandbox/jobs/job-state.ts";
import { loadSandbox } from "../../activities/sandbox/sandbox.ts";
import { captureScreen, lastPrinted } from "../../activities/sandbox/screen.ts";
import { sessionPaths } from "../../activities/sandbox/session-paths.ts";
import type { Context } from "../context.ts";
import { getSession } from "./list.ts";

export interface Screen {
  /** Plain text, with secrets and tokens scrubbed. */
  text: string;
  /** It is what a terminal shows now. Otherwise it is the end of what the session printed last. */
  live: boolean;
}

export async function screen(context: Context, name: string): Promise<Screen> {
  const link = await context.link();
  const { kind, job, sessionId, sandbox } = await getSession(link, await context.fleet(), name);
  if (kind === "seat" && job !== null && isCommandAlive(sessionPaths(context.home, sessionId), job)) {
    const text = await captureScreen(await loadSandbox(link.host, sandbox), job);
    if (text) return { text, live: true };
  }
  return { text: await lastPrinted(link.host, sessionId), live: false };
}
