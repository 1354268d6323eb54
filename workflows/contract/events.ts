export type EventType =
  | "session:start"
  | "session:config"
  | "session:resume"
  | "session:fresh"
  | "session:fork"
  | "session:suspend"
  | "session:stop"
  | "session:failed"
  | "session:stuck"
  | "session:recover"
  | "session:end"
  | "sandbox:ready"
  | "setup:done"
  | "setup:failed"
  | "mcp:skipped"
  | "token:captured"
  | "agent:ready"
  | "agent:exit"
  | "message:delivered"
  | "message:withdrawn"
  | "turn:done"
  | "turn:failed"
  | "turn:skipped"
  | "check:done"
  | "branch:moved"
  | "branch:failed"
  | "decision:requested"
  | "decision:made"
  | "decision:withdrawn"
  | "network:denied"
  | "run:finished"
  // No session emits this one. Readers put it where events are lost.
  | "journal:gap";

export type EventDetails = Record<string, string | number | boolean | object | null | undefined>;

export interface SessionEvent extends EventDetails {
  /** Counts from 1 in each session. */
  seq: number;
  at: string;
  sessionId: string;
  fleet: string;
  name: string;
  type: EventType;
}
