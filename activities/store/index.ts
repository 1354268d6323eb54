// Where results are kept, in a folder or an S3 bucket, and the `Host` that joins the store with a home and a key.
// Start with keys.ts, which has the whole layout. The two drivers are in drivers/.

export {
  loadConfig,
  loadFleetFilePath,
  replaceLostConfig,
  saveConfig,
  saveFleetFilePath,
  withRedactedConfig,
} from "./configs.ts";
export { folderStore } from "./drivers/folder.ts";
export type { Store } from "./drivers/store.ts";
export { type Host, type HostOptions, openHost, requireConditionalWrites, sharedQueue } from "./host.ts";
export { appendEvents, listJournals, readEvents, seqBeforeLastBatch } from "./journal.ts";
export {
  carriedOverPrefixes,
  journalKey,
  parseFindingsKey,
  parseJournalKey,
  parseSeatKey,
  parseSupersededName,
  RUN_PARTS,
  SUPPRESSION_END_SUFFIX,
  storeKeys,
} from "./keys.ts";
export {
  countQueued,
  dequeueMessage,
  enqueueMessage,
  findMessage,
  findReply,
  loadMessage,
  messageKey,
  type Reply,
  readQueue,
  readReceipt,
  recordQueued,
  recordWithdrawals,
  removeMessages,
  type StoredMessage,
  saveMessage,
  saveReceipt,
  saveReply,
} from "./messages.ts";
export { type KnownReceiver, loadReceivers, type SavedReceivers } from "./receivers.ts";
export { kindOfKey, listMatchingKeys, STORE_RECORDS } from "./record-kinds.ts";
export {
  getRecord,
  getSealed,
  inspectRecord,
  inspectSealed,
  locateKey,
  parseStored,
  putRecord,
  reportMissingRecord,
  sealRecord,
} from "./records.ts";
export { hasSeatRecord, loadSeat, removeSeatRecords, saveSeat } from "./seats.ts";
export {
  type ConversationCopy,
  type HomeFile,
  loadSnapshot,
  packSnapshot,
  pruneSnapshots,
  removeSnapshots,
  saveSnapshot,
} from "./snapshots.ts";
