import * as z from "zod";
import { DURATION, parseDuration } from "../../../activities/platform/index.ts";

const EXPECTED = "a duration such as 500ms, 90s, 5m, 1.5h or 7d";
const MAX_MS = 3650 * 86_400_000;

/** A duration as text, which is parsed to milliseconds. */
export const duration = z
  .string(EXPECTED)
  .regex(DURATION, EXPECTED)
  .transform((text) => parseDuration(text) ?? 0)
  .pipe(z.number().max(MAX_MS, "a duration of at most 3650d"));

export const timeLimit = duration.pipe(z.number().positive("a duration above zero"));

export const interval = duration.pipe(z.number().min(1000, "a duration of at least 1s"));
