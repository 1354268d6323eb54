import { Connection, type ConnectionOptions, isGrpcServiceError, isRetryableError } from "@temporalio/client";
import { messageOf } from "../../workflows/contract/errors.ts";

const GRPC = { cancelled: 1, deadlineExceeded: 4 };
const PROBE_MS = 3000;

export function openConnection(options: ConnectionOptions): Connection {
  return Connection.lazy({
    ...options,
    // The SDK's own retries ignore cancellation, and throw from a timer when the connection closes under them.
    interceptors: [],
    channelArgs: {
      // In the shared pool, a new connection would inherit the back-off of the one that it replaces.
      "grpc.use_local_subchannel_pool": 1,
      "grpc.initial_reconnect_backoff_ms": 100,
      "grpc.max_reconnect_backoff_ms": 1000,
      ...options.channelArgs,
    },
  });
}

/** Why the server cannot be used, or nothing where it answers. */
export async function probe(options: ConnectionOptions): Promise<string | undefined> {
  let connection: Connection | undefined;
  try {
    connection = openConnection(options);
    const { workflowService } = connection;
    await connection.withDeadline(Date.now() + PROBE_MS, () => workflowService.getSystemInfo({}));
    return undefined;
  } catch (error) {
    if (!isGrpcServiceError(error)) return messageOf(error);
    return Number(error.code) === GRPC.deadlineExceeded
      ? `no answer within ${PROBE_MS / 1000} s.`
      : brief(error.details);
  } finally {
    await connection?.close();
  }
}

/** What went wrong, where it is a fault of the server or the connection that another try may not meet. */
export function passingFault(error: unknown): string | undefined {
  if (isGrpcServiceError(error)) {
    return isRetryableError(error) || Number(error.code) === GRPC.cancelled ? brief(error.details) : undefined;
  }
  return error instanceof Error ? passingFault(error.cause) : undefined;
}

function brief(details: string): string {
  return details.replace(/^No connection established\. Last error: (Error: )?| ?Resolution note: *$/g, "");
}
