import type { Choice, Decision, Reason, SessionStatus, Usage } from "../../client/index.ts";

export const costing = (costUsd: number | null): Usage => ({ inputTokens: 100, outputTokens: 10, costUsd });

export const sampleSeat = (name: string, fields: Partial<SessionStatus> = {}): SessionStatus => ({
  fleet: "acme",
  name,
  kind: "seat",
  sessionId: `id-${name}`,
  state: "running",
  activity: "idle",
  since: null,
  until: null,
  usage: null,
  agent: "claude",
  host: null,
  pid: null,
  resumeDeclared: true,
  resumeTokenPresent: true,
  lastLaunch: "started",
  lastSnapshot: null,
  parent: null,
  depth: 0,
  role: null,
  progress: null,
  teamUsage: fields.usage ?? null,
  isTeamCostPartial: false,
  budget: null,
  heldBy: null,
  restarts: 0,
  queued: 0,
  decision: null,
  otherDecisions: [],
  note: null,
  wait: null,
  failedSteps: [],
  ...fields,
});

export const sampleChild = (name: string, parent: string, fields: Partial<SessionStatus> = {}): SessionStatus =>
  sampleSeat(name, { parent, role: "worker", depth: 1, ...fields });

const DECISIONS = {
  question: ["it has a question.", "answer", "dismiss"],
  budget: ["its budget is used up.", "continue", "stop"],
  permission: ["it wants to use Bash.", "allow", "deny"],
  "needs-input": ["it shows a dialog.", "dismiss", "stop"],
  "turn-failed": ["its turn failed.", "retry", "skip", "stop"],
} satisfies Partial<Record<Reason, [string, ...Choice[]]>>;

export type SampleReason = keyof typeof DECISIONS;

/** A decision of the seat `lead`, whose id ends in its reason. */
export function sampleDecision(reason: SampleReason, details = ""): Decision {
  const [headline, ...choices] = DECISIONS[reason];
  const message = `lead: ${headline}${details && `\n${details}`}`;
  return { id: `s.${reason}`, fleet: "acme", name: "lead", reason, message, choices, since: "2026-01-01T00:00:00Z" };
}
