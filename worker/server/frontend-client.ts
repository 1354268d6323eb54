// Asks Temporal's frontend whether it is up, and whether it is idle. The calls are written in bare gRPC, since
// Temporal's client would double this process's memory.
import { type ClientHttp2Session, connect } from "node:http2";
import type { Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import {
  beginIdleStop,
  EMBEDDED_NAMESPACE,
  engineLimits,
  type Home,
  loadMetricsAddress,
  stopsWhenIdle,
} from "../../activities/home/index.ts";
import type { Relay } from "./relay.ts";

const POLLS_PER_IDLE_LIMIT = 10;
interface FrontendClient {
  /** Whether the server responds at all, even with an error. No call has a timeout, so a slow server counts too. */
  answers(): Promise<boolean>;
  hasNamespace(): Promise<boolean>;
  /** Whether any workflow is open or any schedule exists. If the server does not answer, the result is true. */
  hasWork(): Promise<boolean>;
}

interface GrpcResponse {
  isOk: boolean;
  message: Buffer;
}

// These encode Protobuf fields, but only numbers below 128 and strings of fewer than 128 bytes.
const textField = (field: number, text: string): number[] => [(field << 3) | 2, text.length, ...Buffer.from(text)];
const numberField = (field: number, value: number): number[] => [field << 3, value];

/** In both list requests the page size is field 2. An empty list is a response with no fields. */
const PAGE_OF_ONE = numberField(2, 1);
const isEmptyList = (response: GrpcResponse | undefined): boolean =>
  Boolean(response?.isOk && response.message.length === 0);

export function createFrontendClient(createConnection: () => Socket): FrontendClient {
  let session: ClientHttp2Session | undefined;

  /** The first field of each request is the namespace. */
  function call(method: string, fields: number[] = []): Promise<GrpcResponse | undefined> {
    if (!session || session.closed || session.destroyed) {
      session = connect("http://temporal", { createConnection }).on("error", () => {});
    }
    const request = session.request({
      ":method": "POST",
      ":path": `/temporal.api.workflowservice.v1.WorkflowService/${method}`,
      "content-type": "application/grpc",
      te: "trailers",
    });
    const message = [...textField(1, EMBEDDED_NAMESPACE), ...fields];
    return new Promise((resolve) => {
      const chunks: Buffer[] = [];
      const onHeaders = ({ "grpc-status": status }: Record<string, unknown>): void => {
        // A gRPC message has a five-byte prefix: a compression flag and its length.
        if (status !== undefined) resolve({ isOk: status === "0", message: Buffer.concat(chunks).subarray(5) });
      };
      let trailers: Record<string, unknown> = {};
      request
        .on("response", onHeaders)
        .on("trailers", (headers) => {
          trailers = headers;
        })
        .on("data", (chunk: Buffer) => chunks.push(chunk))
        .on("end", () => onHeaders(trailers))
        .on("error", () => resolve(undefined))
        .on("close", () => resolve(undefined))
        .end(Buffer.from([0, 0, 0, 0, message.length, ...message]));
    });
  }

  return {
    answers: async () => (await call("DescribeNamespace")) !== undefined,
    hasNamespace: async () => Boolean((await call("DescribeNamespace"))?.isOk),
    hasWork: async () =>
      !isEmptyList(
        await call("ListWorkflowExecutions", [...PAGE_OF_ONE, ...textField(4, "ExecutionStatus='Running'")]),
      ) || !isEmptyList(await call("ListSchedules", PAGE_OF_ONE)),
  };
}

/**
 * Returns once the engine has been idle for long enough, and has been marked as stopped. The caller must exit before
 * the next turn of the event loop, so that no client can be admitted after the last check.
 */
export async function waitUntilIdle(
  home: Home,
  clientRelays: readonly Relay[],
  frontend: FrontendClient,
): Promise<void> {
  const { idleMs } = engineLimits();
  let lastBusy = performance.now();
  for (;;) {
    await sleep(idleMs / POLLS_PER_IDLE_LIMIT);
    // A slow answer says nothing of the work that a client began while it was on its way.
    const askedAt = performance.now();
    if (!stopsWhenIdle(home) || loadMetricsAddress(home) || (await frontend.hasWork())) lastBusy = performance.now();
    const lastUsed = Math.max(lastBusy, ...clientRelays.map((relay) => relay.lastUsed()));
    if (askedAt - lastUsed >= idleMs && beginIdleStop(home)) return;
  }
}
