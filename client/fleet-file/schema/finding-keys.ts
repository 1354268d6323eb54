import * as z from "zod";
import { SEVERITIES } from "../../../activities/findings/finding.ts";
import { parseUntil, UNTIL_FORMS } from "../../../activities/host/parse-until.ts";
import { listOf, mapOf, matching, text } from "./values.ts";

export const severity = z.enum(SEVERITIES);

const pathGlob = text.refine(
  (glob) => !/^!|(^|\/)\.\.(\/|$)/.test(glob),
  "a glob from the repository's top, such as src/**, with no .. and no leading !",
);

const until = z
  .string(UNTIL_FORMS)
  .refine((date) => parseUntil(date) !== undefined, UNTIL_FORMS)
  .transform(parseUntil);

const ignoreRule = mapOf({
  rule: text.optional().describe("A rule's id, or a glob"),
  path: pathGlob.optional().describe("A path in the repository, or a glob"),
  repo: text.optional().describe("A repository's name, or a glob"),
  reason: matching(/\S/, "the reason why these findings need no fix"),
  until: until.optional().describe("The last day on which it holds"),
})
  .refine(({ rule, path, repo }) => rule ?? path ?? repo, "at least one of rule, path and repo")
  .meta({ required: ["reason"] });

/** The keys of a scan that choose its repositories by their files, and its findings. */
export const findingShape = {
  files: z
    .preprocess((value) => (typeof value === "string" ? [value] : value), listOf(pathGlob))
    .describe("Globs. A repository in which none matches is not-applicable"),
  ignore: listOf(ignoreRule).describe("Findings to suppress"),
};
