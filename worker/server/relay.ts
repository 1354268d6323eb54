import { createServer, type Server, type Socket } from "node:net";
import { splice } from "../egress/splice.ts";

export interface Relay {
  server: Server;
  /** When it last had a connection that it had admitted, by `performance.now`. While it has one, that is now. */
  lastUsed(): number;
}

/** Joins each connection that `admits` lets in to one of its own. Nothing is read from any other. */
export function relay(connectOnward: () => Socket, admits?: (client: Socket) => Promise<boolean>): Relay {
  let open = 0;
  let lastClosed = performance.now();
  const server = createServer({ noDelay: true, pauseOnConnect: true }, async (client) => {
    client.on("error", () => {});
    const isAdmitted = !admits || (await admits(client).catch(() => false));
    if (!isAdmitted || client.destroyed) return void client.destroy();
    open++;
    client.on("close", () => {
      open--;
      lastClosed = performance.now();
    });
    splice(client, connectOnward());
  });
  return { server, lastUsed: () => (open > 0 ? performance.now() : lastClosed) };
}
