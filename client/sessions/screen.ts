import { isCommandAlive } from "../../activities/sandbox/jobs/job-state.ts";
import { loadSandbox } from "../../activities/sandbox/sandbox.ts";
import { captureScreen, lastLines, lastPrinted } from "../../activities/sandbox/screen.ts";
import { sessionPaths } from "../../activities/sandbox/session-paths.ts";
import { remoteLog } from "../cluster/remote-log.ts";
import type { Context } from "../context.ts";
import type { Link } from "../engine/link.ts";
import { getSession, type LiveSession } from "./list.ts";

export interface Screen {
  /** Plain text, with secrets and tokens scrubbed. */
  text: string;
  /** It is what a terminal shows now. Otherwise it is the end of what the session printed last. */
  live: boolean;
}

export async function screen(context: Context, name: string): Promise<Screen> {
  const link = await context.link();
  const session = await getSession(link, await context.fleet(), name);
  if (session.reach !== "here") return { text: await endOfRemoteLog(link, session), live: false };
  const { kind, job, sessionId, sandbox } = session;
  if (kind === "seat" && job !== null && isCommandAlive(sessionPaths(context.home, sessionId), job)) {
    const text = await captureScreen(await loadSandbox(link.host, sandbox), job);
    if (text) return { text, live: true };
  }
  return { text: await lastPrinted(link.host, sessionId), live: false };
}

async function endOfRemoteLog(link: Link, session: LiveSession): Promise<string> {
  let text = "";
  for await (const piece of remoteLog(link, session, {})) text += piece;
  return lastLines(text);
}
