// HTTP to a forge's API, for every kind of forge. Only this file puts the token in a request, and only for a URL below
// the API's own. It also obeys `Retry-After`, paces writes, and turns each failure into an error that holds no token.

import type * as z from "zod";
import { HoldfastError, Unreachable } from "../../workflows/contract/index.ts";
import {
  currentAbortSignal,
  describeRequestError,
  isRecord,
  proxiedFetch,
  reportIfSlow,
  retryAfterMs,
  stripControls,
} from "../platform/index.ts";
import type { Throttle } from "./throttle.ts";

const TIMEOUT_MS = 60_000;
const MAX_REDIRECTS = 5;
const MAX_RATE_LIMIT_RETRIES = 3;
const MAX_ANSWER_BYTES = 64 * 2 ** 20;
/** The pause after a 429 that names no time, and after a write whose answer was lost and which may still be running. */
const DEFAULT_PAUSE_MS = 5000;

export interface ApiOptions {
  /** The forge's page. */
  forgeUrl: string;
  apiUrl: string;
  token: string;
  /** The name of the token's secret, for errors. */
  tokenName: string;
  throttle: Throttle;
  onRefusedToken?(): void;
  timeoutMs?: number;
}

export interface ApiRequest {
  method?: string;
  headers?: Record<string, string>;
  body?: string;
}

/** A whole answer. `data` is undefined unless the body is JSON. */
export interface Answer {
  status: number;
  headers: Headers;
  text: string;
  data: unknown;
}

export interface ForgeApi extends Pick<ApiOptions, "forgeUrl" | "apiUrl" | "tokenName" | "throttle"> {
  tokenMatches(pattern: RegExp): boolean;
  /** Returns an answer of any status. Throws if none arrives, or if it leads away from the API. */
  send(url: string, request?: ApiRequest): Promise<Answer>;
  /** Returns the error for an answer that is no success. `action` continues "Cannot", as in "list acme". */
  toError(action: string, answer: Pick<Answer, "status" | "data">): HoldfastError;
  /** Returns an answer's data, or throws if it does not have the expected form. */
  parse<T>(schema: z.ZodType<T>, data: unknown): T;
}

export const forgeError = (message: string): HoldfastError => new HoldfastError("repository-failed", message);

const fetchThroughProxy = proxiedFetch(process.env);

export function createForgeApi(options: ApiOptions): ForgeApi {
  const { forgeUrl, apiUrl, token, tokenName, throttle, timeoutMs = TIMEOUT_MS } = options;
  const { host, protocol } = new URL(forgeUrl);
  const quote = (text: string): string =>
    stripControls(text).replaceAll(token, "***").replace(/\s+/g, " ").trim().slice(0, 300);

  function requireOwnUrl(location: string, base?: string): string {
    const url = URL.parse(location, base);
    if (url?.href.toLowerCase().startsWith(`${apiUrl.toLowerCase()}/`)) return url.href;
    const target = url ? quote(location.includes(token) ? url.origin : url.origin + url.pathname) : "an invalid URL";
    throw forgeError(
      `${forgeUrl} leads on to ${target}, which is not its API. Its token was not sent there.\n` +
        "  If the forge has moved, change its url.",
    );
  }

  async function exchange(url: string, { method = "GET", headers, body }: ApiRequest): Promise<Answer> {
    const [cancelled, timeout] = [currentAbortSignal(), AbortSignal.timeout(timeoutMs)];
    try {
      // A proxy could read the token in a plain HTTP request.
      const response = await (protocol === "https:" ? fetchThroughProxy : fetch)(url, {
        method,
        body,
        headers: { "user-agent": "holdfast", ...headers, authorization: `token ${token}` },
        redirect: "manual",
        signal: cancelled ? AbortSignal.any([cancelled, timeout]) : timeout,
      });
      const text = await readBody(response);
      return { status: response.status, headers: response.headers, text, data: tryParseJson(text) };
    } catch (error) {
      cancelled?.throwIfAborted();
      const cause = timeout.aborted
        ? `it gave no answer in ${timeoutMs / 1000} s`
        : quote(describeRequestError((error as Error).cause ?? error) || "the connection failed");
      const message = `${forgeUrl} cannot be reached: ${cause}.`;
      if (/certificate|_CERT|CERT_|wrong version number/.test(cause)) throw forgeError(message);
      if (isWrite({ method })) await throttle.pause(DEFAULT_PAUSE_MS);
      throw new Unreachable(host, message);
    }
  }

  async function sendInTurn(url: string, request: ApiRequest): Promise<Answer> {
    const send = (): Promise<Answer> =>
      reportIfSlow(`It waits for an answer of ${forgeUrl}.`, () => exchange(url, request));
    if (isWrite(request)) return throttle.paced(send);
    await throttle.awaitTurn();
    return send();
  }

  return {
    forgeUrl,
    apiUrl,
    tokenName,
    throttle,
    tokenMatches: (pattern) => pattern.test(token),

    async send(firstUrl, request = {}) {
      let [url, redirects, retries] = [requireOwnUrl(firstUrl), 0, 0];
      for (;;) {
        const answer = await sendInTurn(url, request);
        const { status, headers } = answer;
        const pauseMs = status === 403 || isTransient(status) ? retryAfterMs(headers) : undefined;
        if (status === 401) options.onRefusedToken?.();
        if ([301, 302, 307, 308].includes(status)) {
          if (++redirects > MAX_REDIRECTS) throw forgeError(`${forgeUrl} redirects in a loop.`);
          url = requireOwnUrl(headers.get("location") ?? "", url);
        } else if (pauseMs !== undefined) {
          await throttle.pause(pauseMs);
          // After a server's error a write may have been done, so only its caller may repeat it, once it has looked.
          const mayRepeat = status < 500 || !isWrite(request);
          if (!mayRepeat || ++retries > MAX_RATE_LIMIT_RETRIES) {
            throw new Unreachable(host, `${forgeUrl} asks for fewer requests (HTTP ${status}).`);
          }
        } else {
          if (status === 429 || (status >= 500 && isWrite(request))) await throttle.pause(DEFAULT_PAUSE_MS);
          return answer;
        }
      }
    },

    toError(action, { status, data }) {
      const said = isRecord(data) && typeof data.message === "string" ? quote(data.message) : "";
      const answered = `HTTP ${status}${said && `: ${said}`}`;
      const failed = `Cannot ${action}: ${forgeUrl}`;
      if (isTransient(status)) return new Unreachable(host, `${failed} answered ${answered}`);
      if (status === 401) {
        return forgeError(`${failed} refused the token ${tokenName} (${answered}).\n  Check that it is still valid.`);
      }
      const hint = [403, 404].includes(status) ? `\n  Check the name, and the scopes of the token ${tokenName}.` : "";
      return forgeError(`${failed} answered ${answered}${hint}`);
    },

    parse(schema, data) {
      const result = schema.safeParse(data);
      if (result.success) return result.data;
      const field = result.error.issues[0]?.path.join(".");
      throw forgeError(
        `${forgeUrl} gave an answer that is not of its API${field ? ` (at ${field})` : ""}.\n` +
          "  Check the forge's type and url.",
      );
    },
  };
}

const isWrite = ({ method = "GET" }: ApiRequest): boolean => method !== "GET";

const isTransient = (status: number): boolean => status === 408 || status === 429 || status >= 500;

async function readBody({ body }: Response): Promise<string> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of body ?? []) {
    size += chunk.length;
    if (size > MAX_ANSWER_BYTES) throw new Error(`its answer is over the limit of ${MAX_ANSWER_BYTES / 2 ** 20} MiB`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks).toString();
}

function tryParseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
