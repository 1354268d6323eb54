import type { Context } from "hono";
import type { z } from "zod";
import { HoldfastError } from "../../../workflows/contract/errors.ts";

export async function bodyOf<T>(c: Context, schema: z.ZodType<T>): Promise<T> {
  return parse(schema, await c.req.json().catch(() => undefined));
}

/** Those named in `lists` may be repeated. A parameter with no value counts as not given. */
export function queryOf<T>(c: Context, schema: z.ZodType<T>, lists: readonly string[] = []): T {
  const given = Object.entries(c.req.queries()).flatMap(([name, all]) => {
    const values = all.filter(Boolean);
    return values.length > 0 ? [[name, lists.includes(name) ? values : values.at(-1)]] : [];
  });
  return parse(schema, Object.fromEntries(given));
}

function parse<T>(schema: z.ZodType<T>, input: unknown): T {
  const parsed = schema.safeParse(input);
  if (parsed.success) return parsed.data;
  const faults = parsed.error.issues.map(({ path, message }) => `${path.join(".") || "body"}: ${message}`);
  throw new HoldfastError("usage", `The request was not understood, so nothing was changed. ${faults[0]}`);
}
