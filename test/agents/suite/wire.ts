import type { IncomingMessage, Server, ServerResponse } from "node:http";

/** Makes up for two things that the model server lacks, and gives the requests as they came. */
export function tapWire(server: Server): string[] {
  const bodies: string[] = [];
  server.prependListener("request", (request: IncomingMessage, response: ServerResponse) => {
    // It drops the system messages that Claude Code puts between the others.
    const index = bodies.push("") - 1;
    const emit = request.emit.bind(request) as (event: string, data: unknown) => boolean;
    request.emit = ((event: string, data: unknown) => {
      if (event === "data") bodies[index] += String(data);
      return emit(event, data);
    }) as typeof request.emit;

    // It cannot call a tool in a namespace, where Codex keeps those of MCP servers.
    if (!request.url?.endsWith("/responses")) return;
    const write = response.write.bind(response);
    response.write = (chunk: string) => write(chunk.replace(/"name":"(mcp__\w+?)__/g, '"namespace":"$1","name":"'));
  });
  return bodies;
}
