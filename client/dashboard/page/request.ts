import { withToken } from "./token.ts";

const PATIENCE_MS = 30_000;

export class Fault extends Error {
  readonly code: string;

  constructor(code: string, message: string) {
    super(message);
    this.code = code;
  }
}

export interface Answered<Data> {
  data: Data;
  etag: string | null;
}

/**
 * Reads, or with a `body` asks for a change. `last` is given back where the answer is still the same. It throws only
 * `Fault`s.
 */
export async function request<Data>(
  path: string,
  { body, last }: { body?: object; last?: Answered<Data> },
): Promise<Answered<Data>> {
  try {
    const response = await withToken((token) =>
      fetch(`/api${path}`, {
        method: body ? "POST" : "GET",
        headers: {
          Authorization: `Bearer ${token}`,
          "Content-Type": "application/json",
          ...(last?.etag && { "If-None-Match": last.etag }),
        },
        body: body && JSON.stringify(body),
        signal: AbortSignal.timeout(PATIENCE_MS),
      }),
    );
    if (last && response.status === 304) return last;
    const data = await response.json();
    if (!response.ok) throw new Fault(data.error.code, data.error.message);
    return { data, etag: response.headers.get("ETag") };
  } catch (error) {
    if (error instanceof Fault) throw error;
    const doubt = body ? " What you asked for may still take effect, and is safe to ask again." : "";
    if (error instanceof DOMException) throw new Fault("slow", `No answer came in ${PATIENCE_MS / 1000} s.${doubt}`);
    throw new Fault("gone", `The dashboard does not answer.${doubt}`);
  }
}
