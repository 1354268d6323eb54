import { createHash, timingSafeEqual } from "node:crypto";
import type { PayloadCodec } from "@temporalio/common";
import { Hono, type MiddlewareHandler } from "hono";
import { bodyLimit } from "hono/body-limit";
import { etag } from "hono/etag";
import { HoldfastError, messageOf } from "../../workflows/contract/index.ts";
import type { Holdfast } from "../types/holdfast.ts";
import { decisionRoutes } from "./api/decisions.ts";
import type { FindingStore } from "./api/finding-store.ts";
import { findingRoutes } from "./api/findings.ts";
import { fixRoutes } from "./api/fixes.ts";
import { messageRoutes } from "./api/messages.ts";
import { DeadlineError, withDeadline } from "./api/request.ts";
import { runRoutes } from "./api/runs.ts";
import { createSessionList, sessionRoutes } from "./api/sessions.ts";
import { codecRoutes } from "./codec.ts";
import type { PageDocument } from "./document.ts";

const MAX_BODY_BYTES = 16 * 1024 * 1024;
/** Shorter than the page's own timeout, so that the page receives an error that explains the delay. */
const REQUEST_TIMEOUT_MS = 20_000;
const SLOW_READ = `Holdfast has not answered for ${REQUEST_TIMEOUT_MS / 1000} s.`;
const SLOW_CHANGE = `This is not done after ${REQUEST_TIMEOUT_MS / 1000} s, and goes on. If nothing comes of it, run: holdfast doctor`;

export interface AppOptions {
  holdfast: Holdfast;
  /** With no fleet, the dashboard shows the sessions and runs of every fleet. */
  fleet: string | undefined;
  findings: FindingStore;
  codec: PayloadCodec;
  document: PageDocument;
  token: string;
  port: number;
}

/** Builds the HTTP app. Order matters: every route below `requireToken` needs the token. */
export function createApp({ holdfast, fleet, findings, codec, document, token, port }: AppOptions): Hono {
  const sessions = createSessionList(holdfast, fleet);
  return (
    new Hono()
      .use(securityHeaders(document.policy), requireOwnOrigin(port))
      // A reload has no token in its URL. The page then uses its stored token, or explains where to get one.
      .get("/", (c) => c.html(document.html, matchesSecret(c.req.query("token"), token) ? 200 : 401))
      .use(requireToken(token))
      .use(
        bodyLimit({
          maxSize: MAX_BODY_BYTES,
          onError: (c) => c.json(errorBody("usage", "The request is too big."), 413),
        }),
      )
      .use("/api/*", (c, next) =>
        withDeadline(REQUEST_TIMEOUT_MS, next(), c.req.method === "GET" ? SLOW_READ : SLOW_CHANGE),
      )
      // The page polls every two seconds, so an unchanged response is answered with 304.
      .get("/api/*", etag())
      .route("/api", sessionRoutes(holdfast, sessions))
      .route("/api", decisionRoutes(holdfast, sessions))
      .route("/api", messageRoutes(holdfast, sessions))
      .route("/api", runRoutes(holdfast))
      .route("/api", fixRoutes(holdfast))
      .route("/api", findingRoutes(findings))
      .route("/codec", codecRoutes(codec))
      .notFound((c) => c.json(errorBody("not-found", "There is nothing at this path."), 404))
      .onError((error, c) => {
        if (error instanceof DeadlineError) return c.json(errorBody("slow", error.message), 504);
        if (!(error instanceof HoldfastError)) return c.json(errorBody("internal", messageOf(error)), 500);
        return c.json(
          errorBody(error.code, error.message),
          error.code === "not-found" ? 404 : error.isRefusal ? 400 : 503,
        );
      })
  );
}

const errorBody = (code: string, message: string): { error: { code: string; message: string } } => ({
  error: { code, message },
});

function securityHeaders(policy: string): MiddlewareHandler {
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

/**
 * Refuses a foreign Origin or Host header. Any site can make a browser call loopback, either from its own origin or
 * under a hostname of its own that it points here (DNS rebinding).
 */
function requireOwnOrigin(port: number): MiddlewareHandler {
  const allowed = ["127.0.0.1", "localhost"].map((name) => new URL(`http://${name}:${port}`).host);
  return async (c, next) => {
    const { host = "", origin = `http://${host}` } = c.req.header();
    if (!allowed.includes(host))
      return c.json(errorBody("forbidden", `This answers only as ${allowed.join(" or ")}.`), 403);
    if (origin !== `http://${host}`) return c.json(errorBody("forbidden", "Another origin may not call this."), 403);
    return next();
  };
}

/**
 * The token travels in a header and not in a cookie, because a browser sends cookies to every port of a machine, and so
 * to any web server that a seat runs.
 */
function requireToken(token: string): MiddlewareHandler {
  return async (c, next) => {
    if (matchesSecret(c.req.header("authorization"), `Bearer ${token}`)) return next();
    return c.json(errorBody("unauthorized", "This needs the token that `holdfast dashboard` printed."), 401);
  };
}

function matchesSecret(given: string | undefined, secret: string): boolean {
  const digest = (text: string): Buffer => createHash("sha256").update(text).digest();
  return timingSafeEqual(digest(given ?? ""), digest(secret));
}
