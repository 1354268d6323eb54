import type { Context } from "hono";
import type { z } from "zod";
import { HoldfastError } from "../../../workflows/contract/errors.ts";

export async function bodyOf<T>(c: Context, schema: z.ZodType<T>): Promise<T> {
  return parse(schema, await c.req.json().catch(() => undefined));
}

export const queryOf = <T>(c: Context, schema: z.ZodType<T>): T => parse(schema, c.req.query());

function parse<T>(schema: z.ZodType<T>, input: unknown): T {
  const parsed = schema.safeParse(input);
  if (parsed.success) return parsed.data;
  const faults = parsed.error.issues.map(({ path, message }) => `${path.join(".") || "body"}: ${message}`);
  throw new HoldfastError("usage", `The request was not understood, so nothing was changed. ${faults[0]}`);
}
