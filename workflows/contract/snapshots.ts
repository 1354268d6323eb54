/** A copy of a conversation, sealed in the store. */
export interface Snapshot {
  /** Rises within a session. */
  number: number;
  at: string;
  /** Of its content, so that a conversation that has not changed is not kept twice. */
  digest: string;
}

export interface SnapshotRequest {
  number: number;
  token: string;
  /** The snapshots that stay beside the new one, oldest first. */
  keep: Snapshot[];
}

export type SnapshotResult =
  | { is: "taken"; snapshot: Snapshot }
  | { is: "unchanged" }
  /** The app no longer has the conversation, or has not saved it yet. */
  | { is: "gone" }
  /** It lies in a database that is open, and that the app has no way to export. */
  | { is: "in-use" }
  | { is: "failed"; cause: string };

export interface RestoreRequest {
  number: number;
  token: string;
  /** Whether the snapshot's files take the place of those that are there. */
  replace: boolean;
}

/** Where a fork came from. */
export interface Lineage {
  parent: string;
  /** The seat of the fleet file that it descends from. */
  root: string;
  depth: number;
}

/** The number of a fork's first snapshot: the copy of its parent's conversation. It stays as long as the session. */
export const INHERITED = 0;
