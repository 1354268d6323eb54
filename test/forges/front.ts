import { once } from "node:events";
import { type IncomingMessage, request, type ServerResponse } from "node:http";
import { buffer } from "node:stream/consumers";
import { createForgeApi } from "../../activities/forges/api.ts";
import { loadForgeKind } from "../../activities/forges/registry.ts";
import { createMemoryPauseStore, createThrottle } from "../../activities/forges/throttle.ts";
import { serve } from "../support/proxies.ts";

export interface Exchange {
  request: IncomingMessage;
  response: ServerResponse;
  /** Passes the request on, and returns the forge's answer. Unless the response has ended, that answer is sent. */
  forward(): Promise<IncomingMessage>;
}

export interface Front {
  url: string;
  seen: { method?: string; url?: string; at: number }[];
  intercept?(exchange: Exchange): unknown;
}

/** Starts a reverse proxy, which may serve the forge under a path. It cuts each page of a list to two items. */
export async function startFront(target: string, subPath = ""): Promise<Front> {
  const front: Front = { url: "", seen: [] };
  const address = await serve(async (incoming, response) => {
    const { method, url = "", headers } = incoming;
    front.seen.push({ method, url, at: Date.now() });
    const body = await buffer(incoming);
    const path = url.slice(subPath.length).replace(/\b(limit|per_page)=\d+/, "$1=2");
    let answered: Promise<IncomingMessage> | undefined;
    const forward = (): Promise<IncomingMessage> => {
      answered ??= once(request(target + path, { method, headers }).end(body), "response").then(([answer]) => answer);
      return answered;
    };
    await front.intercept?.({ request: incoming, response, forward });
    if (response.writableEnded || response.destroyed) return;
    const answer = await forward();
    answer.pipe(response.writeHead(answer.statusCode ?? 502, answer.headers));
  });
  front.url = `http://${address}${subPath}`;
  return front;
}

/** Connects as a worker does, but by default with no gap between writes. */
export async function connect(
  type: string,
  forgeUrl: string,
  token: string,
  { writeGapMs = 0, timeoutMs = 60_000 } = {},
) {
  const { apiUrlOf, createForge } = await loadForgeKind(type);
  const pauses = createMemoryPauseStore();
  const throttle = createThrottle(forgeUrl, pauses, writeGapMs);
  const api = createForgeApi({ forgeUrl, apiUrl: apiUrlOf(forgeUrl), token, tokenName: "TOKEN", throttle, timeoutMs });
  return { forge: createForge(api), pauses };
}
