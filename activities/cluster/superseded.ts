import type { Supersession } from "../../workflows/contract/cluster.ts";
import { stopSandbox } from "../gc/orphans.ts";
import { DAY_MS } from "../gc/retention.ts";
import { removeTree } from "../host/folder.ts";
import type { Host } from "../host/host.ts";
import { sessionPaths } from "../sandbox/session-paths.ts";
import { getRecord, putRecord, type Store } from "../store/store.ts";

// A lost host cannot be told that a session has given it up, so word is left in the store for its return.

const folderOf = (hostQueue: string): string => `superseded/${hostQueue}`;
const keyOf = (hostQueue: string, sessionId: string): string => `${folderOf(hostQueue)}/${sessionId}`;

export const readWord = (store: Store, hostQueue: string, sessionId: string): Promise<Supersession | undefined> =>
  getRecord(store, keyOf(hostQueue, sessionId));

export async function leaveWord(store: Store, hostQueue: string, sessionId: string, word: Supersession): Promise<void> {
  if ((await readWord(store, hostQueue, sessionId))?.from === word.from) return;
  await putRecord(store, keyOf(hostQueue, sessionId), word);
}

/** A session may be placed on a host that it once left, but only after that has stopped what it left there. */
export async function mayReturn(store: Store, hostQueue: string, sessionId: string): Promise<boolean> {
  const word = await readWord(store, hostQueue, sessionId);
  if (word?.doneAt) await putRecord(store, keyOf(hostQueue, sessionId), { ...word, do: "stop" });
  return !word || word.doneAt !== undefined;
}

/** Gives a function that carries out all the word that was left for this host. Its calls take turns. */
export function sweeper({ home, store }: Host, hostQueue: string): () => Promise<void> {
  async function carryOut(sessionId: string): Promise<void> {
    const word = await readWord(store, hostQueue, sessionId);
    // No attempt of an activity is a day late.
    if (word?.doneAt && word.doneAt < Date.now() - DAY_MS) await store.remove(keyOf(hostQueue, sessionId));
    if (!word || word.doneAt) return;
    const paths = sessionPaths(home, sessionId);
    await stopSandbox(paths);
    if (word.do === "discard") for (const path of [paths.grant, paths.root]) await removeTree(path);
    await putRecord(store, keyOf(hostQueue, sessionId), { ...word, doneAt: Date.now() });
  }

  let last: Promise<unknown> = Promise.resolve();
  return async () => {
    last = last.catch(() => {}).then(async () => Promise.all((await store.list(folderOf(hostQueue))).map(carryOut)));
    await last;
  };
}
