// The link's token leaves the address bar at once. It goes to this origin's storage, where a reload and another tab find
// it, only after the server has taken it: an old link must not overwrite the token that works.

let fromLink = new URLSearchParams(location.search).get("token");
history.replaceState(null, "", `/${location.hash}`);

function stored(): string | null {
  try {
    return localStorage.getItem("token");
  } catch {
    return null;
  }
}

function store(token: string): void {
  try {
    localStorage.setItem("token", token);
    fromLink = null;
  } catch {
    // Without storage, the link's token lasts until a reload.
  }
}

/** Makes a request with the link's token, and where that is refused, with the stored one. */
export async function withToken(send: (token: string) => Promise<Response>): Promise<Response> {
  const token = fromLink;
  // A header cannot hold every character that a damaged link may have.
  if (token && /^[\w-]+$/.test(token)) {
    const response = await send(token);
    if (response.status !== 401) {
      store(token);
      return response;
    }
  }
  fromLink = null;
  return send(stored() ?? "");
}
