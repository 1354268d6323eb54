import { Context, getClient } from "@temporalio/activity";
import { ApplicationFailure } from "@temporalio/common";
import { describeOpenWorkflow } from "../../activities/home/index.ts";
import { attemptContext } from "../../activities/platform/index.ts";
import {
  HoldfastError,
  isRetriedError,
  isUnreachable,
  LONG_RUNNING_ACTIVITIES,
  messageOf,
  retryDelayMs,
} from "../../workflows/contract/index.ts";
import { createWaitReporter, type ScrubCause } from "./wait-reporter.ts";

const HEARTBEAT_INTERVAL_MS = 800;
/** How long a result is kept for the retry of an attempt that the server had already timed out. */
const RESULT_RETENTION_MS = 30_000;
/** An unexpected error is often gone by this attempt, so it is not shown earlier. */
const MIN_ATTEMPT_TO_REPORT = 3;
/** An attempt that lasts this long is shown as a wait, even if it has reported no cause. */
const SLOW_MS = 8000;
/** The workflows whose activities wait out errors. The others have retry policies of their own. */
const WORKFLOWS_THAT_WAIT = ["seat", "scan", "fix", "check", "run"];

type ActivityFunction = (...args: unknown[]) => Promise<unknown>;

interface Execution {
  result: Promise<unknown>;
  abort: AbortController;
  startedAt: number;
  /** Why the activity is slow, if it has reported that. */
  slowCause?: string;
}

/**
 * Wraps activities so that all behave alike:
 * - Each heartbeats, so that a dead worker is noticed within seconds.
 * - A retry joins the attempt in flight, so that slow work on a loaded machine is not started again and again.
 * - An error either fails the call, or is reported as a wait and retried: see workflows/contract/waits.ts.
 */
export function durable(activities: object, scrub?: ScrubCause): Record<string, ActivityFunction> {
  const inFlight = new Map<string, Execution>();
  const reportWait = createWaitReporter(scrub);

  function startExecution(activity: ActivityFunction, args: unknown[]): Execution {
    const abort = new AbortController();
    const reportSlow = (cause: string): void => {
      execution.slowCause = cause;
    };
    const result = attemptContext.run({ signal: abort.signal, reportSlow }, async () => activity(...args));
    const execution: Execution = { abort, result, startedAt: performance.now() };
    return execution;
  }

  /** Reports a slow attempt as a wait. That replaces the previous attempt's failure as the cause that is shown. */
  async function reportIfSlow(context: Context, args: unknown[], { startedAt, slowCause }: Execution): Promise<void> {
    if (!canWait(context) || (slowCause === undefined && performance.now() - startedAt < SLOW_MS)) return;
    const { activityType } = context.info;
    const cause = slowCause ?? `Holdfast's own step ${activityType} takes long.`;
    await reportWait(context, args, { cause: LONG_RUNNING_ACTIVITIES.includes(activityType) ? null : cause });
  }

  /** Returns what to throw to Temporal for an error, and reports the wait if the activity will be retried. */
  async function toFailure(context: Context, args: unknown[], error: unknown): Promise<unknown> {
    const { activityType, attempt, scheduledTimestampMs } = context.info;
    const isExplained = error instanceof HoldfastError;
    if (isExplained && !(canWait(context) && isRetriedError(activityType, error.code))) {
      return ApplicationFailure.nonRetryable(error.message, error.code);
    }
    if (!canWait(context)) return error;
    const waitedMs = Date.now() - scheduledTimestampMs;
    if (isExplained) await reportWait(context, args, { cause: error.message, subject: subjectOf(error) });
    else if (attempt >= MIN_ATTEMPT_TO_REPORT || waitedMs > SLOW_MS) {
      await reportWait(context, args, { cause: firstLine(error), subject: activityType });
    }
    const failure = ApplicationFailure.create({
      message: messageOf(error),
      nextRetryDelay: Math.round(retryDelayMs(attempt, waitedMs)),
    });
    if (!isExplained && error instanceof Error) failure.stack = error.stack;
    return failure;
  }

  const wrap =
    (activity: ActivityFunction): ActivityFunction =>
    async (...args) => {
      const context = Context.current();
      const id = `${context.info.workflowExecution?.runId}/${context.info.activityId}`;
      const execution = inFlight.get(id) ?? startExecution(activity, args);
      inFlight.set(id, execution);
      abortOnCancellation(context, execution.abort);
      let reporting: Promise<void> | undefined;
      const heartbeat = setInterval(() => {
        context.heartbeat();
        reporting ??= reportIfSlow(context, args, execution).finally(() => {
          reporting = undefined;
        });
      }, HEARTBEAT_INTERVAL_MS);
      try {
        const result = await execution.result;
        setTimeout(() => inFlight.delete(id), RESULT_RETENTION_MS).unref();
        return result;
      } catch (error) {
        inFlight.delete(id);
        clearInterval(heartbeat);
        // Wait for a report of slowness that is under way, so that the report of the failure arrives last.
        await reporting;
        throw execution.abort.signal.aborted
          ? context.cancellationSignal.reason
          : await toFailure(context, args, error);
      } finally {
        clearInterval(heartbeat);
      }
    };

  return Object.fromEntries(Object.entries(activities).map(([name, activity]) => [name, wrap(activity)]));
}

const canWait = ({ info }: Context): boolean => WORKFLOWS_THAT_WAIT.includes(info.workflowType ?? "");

/**
 * Returns what an error is about. A message names that before its first colon: "The secret KEY cannot be read: ...".
 */
const subjectOf = (error: HoldfastError): string =>
  isUnreachable(error) ? `server ${error.server}` : (error.message.split(":", 1)[0] ?? "").slice(0, 200);

const firstLine = (error: unknown): string =>
  messageOf(error)
    .trim()
    .replace(/[.:]?(\n.*)?$/s, ".");

/**
 * Aborts the work if its workflow has cancelled it or has closed. The SDK also cancels an attempt that the server has
 * timed out, but that work continues, so that the retry can join it.
 */
function abortOnCancellation(context: Context, abort: AbortController): void {
  const client = getClient();
  const { workflowId = "", runId } = context.info.workflowExecution ?? {};
  const hasClosed = async (): Promise<boolean> => (await describeOpenWorkflow(client, workflowId))?.runId !== runId;
  context.cancellationSignal.addEventListener("abort", async () => {
    const { cancelRequested, notFound } = context.cancellationDetails ?? {};
    if (cancelRequested || (notFound && (await hasClosed().catch(() => false)))) abort.abort();
  });
}
