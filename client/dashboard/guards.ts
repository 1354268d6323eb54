import { createHash, timingSafeEqual } from "node:crypto";
import type { MiddlewareHandler } from "hono";

export const fault = (code: string, message: string): { error: { code: string; message: string } } => ({
  error: { code, message },
});

export function safeHeaders(policy: string): MiddlewareHandler {
  const headers = {
    "Content-Security-Policy": policy,
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
  };
  return async (c, next) => {
    for (const [name, value] of Object.entries(headers)) c.header(name, value);
    await next();
  };
}

/** Any site can make a browser call loopback: from its own origin, or under a name of its own that it points here. */
export function ownOrigin(port: number): MiddlewareHandler {
  const hosts = ["127.0.0.1", "localhost"].map((name) => new URL(`http://${name}:${port}`).host);
  return async (c, next) => {
    const { host = "", origin = `http://${host}` } = c.req.header();
    if (!hosts.includes(host)) return c.json(fault("forbidden", `This answers only as ${hosts.join(" or ")}.`), 403);
    if (origin !== `http://${host}`) return c.json(fault("forbidden", "Another origin may not call this."), 403);
    return next();
  };
}

/** A header, and no cookie: a browser sends cookies to every port of a host, and so to any seat's web server. */
export function bearer(token: string): MiddlewareHandler {
  return async (c, next) => {
    if (isSame(c.req.header("authorization"), `Bearer ${token}`)) return next();
    return c.json(fault("unauthorized", "This needs the token that `holdfast dashboard` printed."), 401);
  };
}

export function isSame(given: string | undefined, secret: string): boolean {
  const digest = (text: string): Buffer => createHash("sha256").update(text).digest();
  return timingSafeEqual(digest(given ?? ""), digest(secret));
}
