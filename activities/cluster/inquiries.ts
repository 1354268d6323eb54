// How a host answers clients on other machines about the sessions whose files it holds. Each answer travels as a
// Temporal payload, which holds 2 MB, so a log is sent in chunks.

import { existsSync } from "node:fs";
import type { Inquiries, SandboxRef } from "../../workflows/contract/index.ts";
import { describeUnsavedWork, hasClone, readChanges, readChildRecord } from "../clones/index.ts";
import { sessionPaths } from "../home/index.ts";
import { waitUntil } from "../platform/index.ts";
import { createLogReader, loadSession, readScreen, reportJob, textAfterTail } from "../sessions/index.ts";
import type { Host } from "../store/index.ts";

/** In characters. A chunk of this length fits in a payload however its characters are encoded. */
const MAX_CHUNK_LENGTH = 16_000;
/** JSON may need six bytes to spell one. */
const MAX_CHANGES_BYTES = 200_000;
const FOLLOW_TIMEOUT_MS = 5000;
const FOLLOW_POLL_MS = 250;
const READER_IDLE_MS = 60_000;

const UNCHECKED_CLONE = "a clone that cannot be checked without its configuration";

/** One client's position in a session's log. */
interface RemoteReader {
  read(final: boolean): Promise<string>;
  unsent: string;
  expiry: NodeJS.Timeout;
}

export function createInquiryHandlers(host: Host): Inquiries {
  const readers = new Map<string, RemoteReader>();

  return {
    reportJob: (sessionId, key) => reportJob(host, sessionId, key),
    readChanges: async (sandbox) => readChanges(await loadSession(host, sandbox), MAX_CHANGES_BYTES),
    unsavedWork: (sandbox) => describeWorkAtRisk(host, sandbox),

    async readScreen(sandbox, job) {
      const { text, live } = await readScreen(host, sandbox, job);
      return { text: text.slice(-MAX_CHUNK_LENGTH), live };
    },

    /** The log is scrubbed on this host, since only this host knows the session's secrets. */
    async readLog({ sessionId, reader: id, shown, follow }) {
      const { tombstone } = sessionPaths(host.home, sessionId);
      let reader = readers.get(id);
      if (!reader) {
        const read = createLogReader(host, sessionId);
        const expiry = setTimeout(() => readers.delete(id), READER_IDLE_MS);
        reader = { read, expiry, unsent: textAfterTail(await read(!follow), shown) };
        readers.set(id, reader);
      }
      const { read } = reader;
      reader.expiry.refresh();
      if (follow) reader.unsent ||= (await waitUntil(() => read(false), FOLLOW_TIMEOUT_MS, FOLLOW_POLL_MS)) ?? "";
      // While a session is being deleted, the values to scrub may be gone before its output is.
      if (existsSync(tombstone)) return "";
      const chunk = takeChunk(reader.unsent);
      reader.unsent = reader.unsent.slice(chunk.length);
      return chunk;
    },
  };
}

/** Describes the work in a seat's private clone that removing the seat would lose. Returns null if there is none. */
export async function describeWorkAtRisk(host: Host, sandbox: SandboxRef): Promise<string | null> {
  if (!hasClone(sessionPaths(host.home, sandbox.sessionId))) return null;
  const session = await loadSession(host, sandbox).catch(() => undefined);
  if (!session) return UNCHECKED_CLONE;
  const parentRef = readChildRecord(session.paths)?.parent;
  const parent = parentRef && (await loadSession(host, parentRef).catch(() => undefined));
  return (await describeUnsavedWork(session, parent)) || null;
}

/** Returns as many whole lines as fit in a chunk. A line that is too long is cut, but never inside a surrogate pair. */
function takeChunk(text: string): string {
  const chunk = text.slice(0, MAX_CHUNK_LENGTH).replace(/[\uD800-\uDBFF]$/, "");
  return chunk.slice(0, chunk.lastIndexOf("\n") + 1) || chunk;
}
