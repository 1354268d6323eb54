import { Context } from "@temporalio/activity";
import { ApplicationFailure } from "@temporalio/common";
import { HoldfastError } from "../workflows/contract/errors.ts";

const HEARTBEAT_MS = 800;
/** How long a result waits for the retry of an attempt that the server had already given up on. */
const KEEP_RESULT_MS = 30_000;

type ActivityFunction = (...args: unknown[]) => Promise<unknown>;

/**
 * Gives every activity the same conduct. It heartbeats, so that a dead worker is noticed in seconds. A retry joins
 * the attempt in flight, so that slow work on a loaded machine is not begun again and again. And a fault that Holdfast
 * can explain goes to the workflow, where any other is retried.
 */
export function durable(activities: object): Record<string, ActivityFunction> {
  const attempts = new Map<string, Promise<unknown>>();

  const wrap =
    (activity: ActivityFunction): ActivityFunction =>
    async (...args) => {
      const context = Context.current();
      const id = `${context.info.workflowExecution?.runId}/${context.info.activityId}`;
      const attempt = attempts.get(id) ?? activity(...args);
      attempts.set(id, attempt);
      const heartbeat = setInterval(() => context.heartbeat(), HEARTBEAT_MS);
      try {
        const result = await attempt;
        setTimeout(() => attempts.delete(id), KEEP_RESULT_MS).unref();
        return result;
      } catch (error) {
        attempts.delete(id);
        throw error instanceof HoldfastError ? ApplicationFailure.nonRetryable(error.message, error.code) : error;
      } finally {
        clearInterval(heartbeat);
      }
    };

  return Object.fromEntries(Object.entries(activities).map(([name, activity]) => [name, wrap(activity)]));
}
