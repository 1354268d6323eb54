/** Short enough that a dead worker's task is soon handed on, long enough for a loaded machine. */
export const WORKFLOW_TASK_TIMEOUT = "4s";

export const seatWorkflowId = (fleet: string, seat: string): string => `seat/${fleet}/${seat}`;

/** One id for each repository of a scan, so that it never has two sessions. */
export const scanWorkflowId = (fleet: string, scan: string, repoKey: string): string =>
  `scan/${fleet}/${scan}/${repoKey}`;

export const scheduleId = (fleet: string, scan: string): string => `schedule/${fleet}/${scan}`;
