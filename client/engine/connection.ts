import { Connection, type ConnectionOptions, isGrpcServiceError, isRetryableError } from "@temporalio/client";

const GRPC_CANCELLED = 1;

/** A socket's path may have at most 107 bytes, so it is named through its folder's descriptor. */
export const socketAddress = (folder: number, name: string): string => `unix:/proc/self/fd/${folder}/${name}`;

/** gRPC can connect to a Unix socket, but the SDK refuses such an address. So it is put in below the SDK. */
function connectionClassFor(socket: string): typeof Connection {
  class SocketClient extends Connection.Client {
    constructor(...[, credentials, options]: ConstructorParameters<typeof Connection.Client>) {
      super(socket, credentials, options);
    }
  }
  return class extends Connection {
    static override readonly Client = SocketClient;
  };
}

export function openConnection({ address, ...options }: ConnectionOptions): Connection {
  const isSocket = address?.startsWith("unix:/");
  return (address && isSocket ? connectionClassFor(address) : Connection).lazy({
    ...options,
    address: isSocket ? undefined : address,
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
