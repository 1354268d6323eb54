import type { PayloadCodec } from "@temporalio/common";
import { Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import { HoldfastError, messageOf } from "../../workflows/contract/errors.ts";
import type { Holdfast } from "../index.ts";
import { findingRoutes } from "./api/findings.ts";
import { runRoutes } from "./api/runs.ts";
import { sessionRoutes } from "./api/sessions.ts";
import { codecRoutes } from "./codec.ts";
import type { Document } from "./document.ts";
import { bearer, fault, isSame, ownOrigin, safeHeaders } from "./guards.ts";

const BODY_BYTES = 16 * 1024 * 1024;

export interface AppParts {
  holdfast: Holdfast;
  /** Without one, the sessions and runs of every fleet are shown. */
  fleet: string | undefined;
  codec: PayloadCodec;
  document: Document;
  token: string;
  port: number;
}

export function createApp({ holdfast, fleet, codec, document, token, port }: AppParts): Hono {
  return (
    new Hono()
      .use(safeHeaders(document.policy), ownOrigin(port))
      // A reload comes without the token. The page then uses the one that it has kept, or says where to get one.
      .get("/", (c) => c.html(document.html, isSame(c.req.query("token"), token) ? 200 : 401))
      .use(bearer(token))
      .use(bodyLimit({ maxSize: BODY_BYTES, onError: (c) => c.json(fault("usage", "The request is too big."), 413) }))
      .route("/api", sessionRoutes(holdfast, fleet))
      .route("/api", runRoutes(holdfast))
      .route("/api", findingRoutes(holdfast))
      .route("/codec", codecRoutes(codec))
      .notFound((c) => c.json(fault("not-found", "There is nothing at this path."), 404))
      .onError((error, c) => {
        if (!(error instanceof HoldfastError)) return c.json(fault("internal", messageOf(error)), 500);
        return c.json(fault(error.code, error.message), error.code === "not-found" ? 404 : error.isRefusal ? 400 : 503);
      })
  );
}
