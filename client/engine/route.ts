import type { ConnectionOptions } from "@temporalio/client";
import { livingProcess } from "../../activities/host/engine-process.ts";
import type { Home } from "../../activities/host/home.ts";
import type { ExternalServer } from "../../activities/host/server.ts";
import { HoldfastError } from "../../workflows/contract/errors.ts";
import { engineFailure } from "./failure.ts";

export interface Endpoint {
  /** Changes when a connection to the earlier endpoint is of no more use. */
  id: string;
  options: ConnectionOptions;
}

/** How a link finds its server, and how long it bears with one that is away. */
export interface Route {
  patienceMs: number;
  /** Gives nothing while the server is on its way back, and throws where nothing will bring it back. */
  locate(): Endpoint | undefined;
  giveUp(detail: string): HoldfastError;
}

export function embeddedRoute(home: Home): Route {
  const patienceMs = 60_000;
  return {
    patienceMs,
    locate() {
      const server = livingProcess(home, "server");
      const supervisor = livingProcess(home, "supervisor");
      if (server?.ready && (supervisor || livingProcess(home, "worker"))) {
        const options = { address: server.address, channelArgs: { "grpc.enable_http_proxy": 0 } };
        return { id: `${server.pid} ${server.address}`, options };
      }
      if (supervisor) return undefined;
      throw new HoldfastError("engine-not-running", "The engine is not running. Start it: holdfast engine start");
    },
    giveUp: (detail) =>
      engineFailure(home, `The engine's server has not answered for ${patienceMs / 1000} s: ${detail}`),
  };
}

export function externalRoute({ address, connection }: ExternalServer): Route {
  return {
    patienceMs: 3000,
    locate: () => ({ id: address, options: connection }),
    giveUp: (detail) =>
      new HoldfastError(
        "server-unreachable",
        `The Temporal server at ${address} cannot be reached: ${detail}\n` +
          "  Check that it runs, and check TEMPORAL_ADDRESS and the TLS and API key settings.",
      ),
  };
}
