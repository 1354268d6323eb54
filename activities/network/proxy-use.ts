import { namesIn } from "../host/folder.ts";
import type { Home } from "../host/home.ts";
import { isAnyBootAlive } from "../sandbox/boot-pipe.ts";
import { sessionPaths } from "../sandbox/session-paths.ts";

/** Whether a live sandbox goes out through the proxy. */
export function isProxyInUse(home: Home): boolean {
  return namesIn(home.grants).some((sessionId) => isAnyBootAlive(sessionPaths(home, sessionId)));
}
