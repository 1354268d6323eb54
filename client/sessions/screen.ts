import { lastPrinted } from "../../activities/sandbox/screen.ts";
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
  const { sessionId } = await getSession(link, await context.fleet(), name);
  return { text: await lastPrinted(link.host, sessionId), live: false };
}
