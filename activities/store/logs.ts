import { type JournalRef, nameKey } from "./journal.ts";

/** The scrubbed log of a session that has ended. */
export const logKey = ({ fleet, name, sessionId }: JournalRef): string => `logs/${fleet}/${nameKey(name)}/${sessionId}`;
