const PATIENCE_MS = 30_000;

export class Fault extends Error {
  readonly code: string;

  constructor(code: string, message: string) {
    super(message);
    this.code = code;
  }
}

/** Moves the token from the address bar to this origin's storage, where a reload and another tab find it. */
function takeToken(): string {
  const given = new URLSearchParams(location.search).get("token");
  history.replaceState(null, "", `/${location.hash}`);
  try {
    if (given) localStorage.setItem("token", given);
    return localStorage.getItem("token") ?? "";
  } catch {
    return given ?? "";
  }
}

const token = takeToken();

/** Reads, or with a `body` asks for a change. It throws only `Fault`s. */
export async function request<Answer>(path: string, body?: object): Promise<Answer> {
  try {
    const response = await fetch(`/api${path}`, {
      method: body ? "POST" : "GET",
      headers: { Authorization: `Bearer ${token}`, "Content-Type": "application/json" },
      body: body && JSON.stringify(body),
      signal: AbortSignal.timeout(PATIENCE_MS),
    });
    const answer = await response.json();
    if (!response.ok) throw new Fault(answer.error.code, answer.error.message);
    return answer;
  } catch (error) {
    if (error instanceof Fault) throw error;
    const doubt = body ? " What you asked for may still take effect, and is safe to ask again." : "";
    if (error instanceof DOMException) throw new Fault("slow", `No answer came in ${PATIENCE_MS / 1000} s.${doubt}`);
    throw new Fault("gone", `The dashboard does not answer.${doubt}`);
  }
}
