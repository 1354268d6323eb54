import type { Payload, PayloadCodec } from "@temporalio/common";
import { Hono } from "hono";
import * as z from "zod";
import { CHOICES, HoldfastError } from "../../workflows/contract/index.ts";
import { findAnswerFault } from "../sessions/choose-decision.ts";
import { parseBody } from "./api/request.ts";
import { withoutTokens } from "./without-tokens.ts";

const bytes = z.base64().transform((text) => Buffer.from(text, "base64"));
const payloads = z.object({
  payloads: z.array(z.object({ metadata: z.record(z.string(), bytes).optional(), data: bytes.optional() })).default([]),
});

const decision = z.string().regex(/^[\w-]+\.\d+$/);
const text = z.string().max(500).optional();
/** The choice `token` is left out, since only the library checks a token against its agent's pattern. */
const answer = z.union([
  z.strictObject({ decision, choice: z.enum(CHOICES).exclude(["token", "answer"]), by: text, note: text }),
  z.strictObject({
    decision,
    choice: z.literal("answer"),
    by: text,
    note: z.string().refine((note) => !findAnswerFault(note)),
  }),
]);

/**
 * Temporal's remote codec protocol. Workflows believe whatever is sealed, so this seals only the argument of the
 * `decide` signal and of the `verdict` query.
 */
export function codecRoutes(codec: PayloadCodec): Hono {
  return new Hono()
    .post("/decode", async (c) => {
      const opened = await codec.decode((await parseBody(c, payloads)).payloads);
      return c.json({ payloads: opened.map(redacted).map(onWire) });
    })
    .post("/encode", async (c) => {
      const given = (await parseBody(c, payloads)).payloads;
      if (!given.every((payload) => answer.or(decision).safeParse(jsonOf(payload)).success)) {
        const shape = '{"decision": ID, "choice": CHOICE}';
        throw new HoldfastError("usage", `Nothing was sent. This seals only a decision's id, or an answer: ${shape}`);
      }
      return c.json({ payloads: (await codec.encode(given)).map(onWire) });
    });
}

function redacted(payload: Payload): Payload {
  const value = jsonOf(payload);
  return { ...payload, data: Buffer.from(value === undefined ? "" : JSON.stringify(withoutTokens(value))) };
}

function jsonOf({ metadata, data }: Payload): unknown {
  if (Buffer.from(metadata?.encoding ?? []).toString() !== "json/plain") return undefined;
  try {
    return JSON.parse(Buffer.from(data ?? []).toString());
  } catch {
    return undefined;
  }
}

function onWire({ metadata, data }: Payload): { metadata: Record<string, string>; data: string } {
  const base64 = (value: Uint8Array): string => Buffer.from(value).toString("base64");
  const entries = Object.entries(metadata ?? {}).map(([name, value]) => [name, base64(value)]);
  return { metadata: Object.fromEntries(entries), data: base64(data ?? new Uint8Array()) };
}
