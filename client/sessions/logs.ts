import { existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { logReader } from "../../activities/sandbox/session-log.ts";
import { sessionPaths } from "../../activities/sandbox/session-paths.ts";
import { logKey } from "../../activities/store/logs.ts";
import { getRecord } from "../../activities/store/store.ts";
import type { Context } from "../context.ts";
import { FOLLOW_EVERY_MS, type FollowOptions, resolveJournal } from "./events.ts";

/** What a session's setup steps and agent have printed, as plain text with secrets and tokens scrubbed. */
export async function* logs(context: Context, name: string, options: FollowOptions = {}): AsyncGenerator<string> {
  const { host } = await context.link();
  const { journal, sessionId } = await resolveJournal(context, name);
  const read = logReader(host, sessionId);
  const { tombstone } = sessionPaths(host.home, sessionId);

  let shown = "";
  while (!existsSync(tombstone)) {
    const text = await read(!options.follow);
    // While a session is being deleted, the values to scrub may go before the output does.
    if (existsSync(tombstone)) break;
    if (text) yield text;
    shown = (shown + text).slice(-200);
    if (!options.follow || options.signal?.aborted) return;
    await sleep(FOLLOW_EVERY_MS);
  }

  const { text = "" } = (await getRecord<{ text: string }>(host.store, logKey(journal))) ?? {};
  const end = shown ? text.lastIndexOf(shown) : 0;
  if (end >= 0 && text.length > end + shown.length) yield text.slice(end + shown.length);
}
