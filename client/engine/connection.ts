import { Connection, type ConnectionOptions, isGrpcServiceError, isRetryableError } from "@temporalio/client";

const GRPC_CANCELLED = 1;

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

/** What went wrong, where it is a fault of the server or the connection that another try may not meet. */
export function passingFault(error: unknown): string | undefined {
  if (isGrpcServiceError(error)) {
    return isRetryableError(error) || Number(error.code) === GRPC_CANCELLED ? brief(error.details) : undefined;
  }
  return error instanceof Error ? passingFault(error.cause) : undefined;
}

/** gRPC's account of a fault, without its boilerplate. */
export function brief(details: string): string {
  return details.replace(/^No connection established\. Last error: (Error: )?| ?Resolution note: *$/g, "");
}
