import { connect } from "node:http2";
import { EMBEDDED_NAMESPACE } from "../../activities/host/server.ts";

const LIMIT_MS = 2000;

/** Asks for the namespace in bare gRPC: Temporal's client would double the supervisor's memory for this one call. */
export function serverAnswers(address: string): Promise<boolean> {
  const session = connect(`http://${address}`);
  return new Promise<boolean>((resolve) => {
    const no = (): void => resolve(false);
    session.on("error", no).setTimeout(LIMIT_MS, no);
    session
      .request({
        ":method": "POST",
        ":path": "/temporal.api.workflowservice.v1.WorkflowService/DescribeNamespace",
        "content-type": "application/grpc",
        te: "trailers",
      })
      .on("trailers", (trailers) => resolve(trailers["grpc-status"] === "0"))
      .on("error", no)
      .on("close", no)
      .resume()
      .end(request(EMBEDDED_NAMESPACE));
  }).finally(() => session.destroy());
}

// An uncompressed gRPC frame around a protobuf message whose first field is the name.
function request(namespace: string): Buffer {
  const message = [0x0a, namespace.length, ...Buffer.from(namespace)];
  return Buffer.from([0, 0, 0, 0, message.length, ...message]);
}
