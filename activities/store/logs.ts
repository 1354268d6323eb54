/** The scrubbed log of a session that has ended, by the key of its journal. */
export const logKey = (journal: string): string => journal.replace(/^events\//, "logs/");
