import type { Home } from "../../activities/host/home.ts";
import { isBootAlive, killBoot } from "../../activities/sandbox/boot-pipe.ts";
import type { Holder } from "../../activities/sandbox/git/placeholders.ts";
import { hasDamagedGuards, readGuards } from "../../activities/sandbox/guards.ts";
import { sessionPaths } from "../../activities/sandbox/session-paths.ts";
import { watchGuards } from "../../activities/sandbox/watch-guards.ts";

const FORGET_EVERY_MS = 60_000;

interface Group {
  boots: Map<string, Holder>;
  stop(): void;
}

/**
 * Gives a function that has a boot ended once its folder is replaced or a guard of the default folder lapses. Its
 * workflow then starts another, as after any loss. Boots with the same guards share one watch.
 */
export function bootWatcher(home: Home, log: (line: string) => void): (boot: Holder) => void {
  const groups = new Map<string, Group>();

  setInterval(() => {
    for (const [id, { boots, stop }] of groups) {
      for (const [name, { sessionId, key }] of boots) {
        if (!isBootAlive(sessionPaths(home, sessionId), key)) boots.delete(name);
      }
      if (boots.size === 0 && groups.delete(id)) stop();
    }
  }, FORGET_EVERY_MS).unref();

  return (boot) => {
    if (hasDamagedGuards(home, boot)) killBoot(sessionPaths(home, boot.sessionId), boot.key);
    const record = readGuards(home, boot);
    if (!record?.folder) return;
    const id = JSON.stringify(record);
    const boots = groups.get(id)?.boots ?? new Map<string, Holder>();
    boots.set(`${boot.sessionId}/${boot.key}`, boot);
    if (groups.has(id)) return;
    const stop = watchGuards(record, (fault) => {
      groups.delete(id);
      for (const { sessionId, key } of boots.values()) {
        if (killBoot(sessionPaths(home, sessionId), key)) log(`Session ${sessionId} boots again: ${fault}.`);
      }
    });
    groups.set(id, { boots, stop });
  };
}
