// The ids of workflows, runs, decisions, turns and messages. They are stored, so their formats never change.

export const seatWorkflowId = (fleet: string, seat: string): string => `seat/${fleet}/${seat}`;

/** Each repository of a scan has one id, so that it never has two sessions at once. */
export const scanWorkflowId = (fleet: string, scan: string, repoKey: string): string =>
  `scan/${fleet}/${scan}/${repoKey}`;

/** Likewise, a repository never has two fixes of one scan at once. */
export const fixWorkflowId = (fleet: string, scan: string, repoKey: string): string =>
  `fix/${fleet}/${scan}/${repoKey}`;

/** The name of a fix's session. */
export const fixSessionName = (scan: string, repo: string): string => `${scan}/${repo}@fix`;

export const runWorkflowId = (fleet: string, scan: string, runId: string): string => `run/${fleet}/${scan}/${runId}`;

/** Temporal appends the scheduled time to this id. */
export const scheduledWorkflowId = (fleet: string, scan: string): string => runWorkflowId(fleet, scan, "scheduled");

/** The fix run that follows a scheduled scan has one id, so that such runs do not pile up behind a paused one. */
export const afterScanWorkflowId = (fleet: string, scan: string): string => runWorkflowId(fleet, scan, "after-scan");

/** Whoever has started the workflow with this id is the only one to publish a fix of the scan. */
export const publishLockId = (fleet: string, scan: string): string => `lock/${fleet}/${scan}`;

/** Selects, in Temporal's list, the workflows that hold a session. */
export const SESSION_WORKFLOWS_QUERY = "WorkflowType IN ('seat', 'scan', 'fix', 'check')";

export const hostWorkflowId = (hostQueue: string): string => `host/${hostQueue}`;

export const scheduleId = (fleet: string, scan: string): string => `schedule/${fleet}/${scan}`;

/** The fleet of the scans that no fleet file declares. */
export const AD_HOC_FLEET = "ad-hoc";

/** Run ids sort by time. `random` is a UUID. */
export const makeRunId = (epochMs: number, random: string): string => `${epochMs.toString(36)}-${random.slice(0, 6)}`;

/**
 * Returns the id of the run that a scan's session, or a run's own journal, belongs to. A seat's id yields undefined.
 */
export const runOfSession = (sessionId: string): string | undefined =>
  /^[0-9a-z]+-[0-9a-f]{6}(?=-\d+(-base|-scan\d+|-verify\d+|-publish)?$|$)/.exec(sessionId)?.[0];

export const decisionId = (sessionId: string, count: number): string => `${sessionId}.${count}`;

export const sessionOfDecision = (id: string): string => id.slice(0, Math.max(0, id.lastIndexOf(".")));

/** Names a turn in events, and its reply in the store. */
export const turnId = (job: string, number: number): string => `${job}.${number}`;

/** The ids of the messages that Holdfast itself sends begin with this. */
export const OWN_ID_PREFIX = "holdfast:";

/** The prefix of a message's id if its sender's id is unknown, or too long to carry. */
export const KEY_ID_PREFIX = `${OWN_ID_PREFIX}key-`;

/** Names of fleets, seats and scans become parts of paths and of workflow ids. */
export const SAFE_NAME = /^[A-Za-z0-9_][A-Za-z0-9._-]{0,99}$/;

export const SAFE_NAME_RULE = 'a name of up to 100 letters, digits, ".", "_" and "-" that starts with no dot or dash';
