import * as z from "zod";

// Only what Holdfast reads of SARIF 2.1.0. Some tools write null for what the standard leaves out.
// A fault in what only describes a finding loses that detail, and never the report.

/** Stops at the first fault, where `z.array` would describe each of millions. */
const listOf = <T>(item: z.ZodType<T>) =>
  z.array(z.unknown()).transform((values, context): T[] => {
    const items: T[] = [];
    for (const value of values) {
      const parsed = item.safeParse(value);
      if (!parsed.success) {
        const { path = [], message } = parsed.error.issues[0] ?? {};
        context.addIssue({ code: "custom", path: [items.length, ...path], message });
        break;
      }
      items.push(parsed.data);
    }
    return items;
  });

const text = z.string().nullish();
const digits = z.string().regex(/^-?\d{1,9}$/);
const whole = z
  .union([z.int().nullish(), digits.transform(Number)], "Invalid input: expected a whole number")
  .optional();
const id = z.union([text, z.number().transform(String)], "Invalid input: expected string").optional();
/** Tools write `notice`, `HIGH` and more beside the standard's four words. */
const level = text;
const detail = <T>(schema: z.ZodType<T>) => schema.optional().catch(undefined);
const unchecked = z.unknown().optional();
const description = detail(z.object({ text: detail(z.string()), markdown: detail(z.string()) }));
const messageStrings = z.record(z.string(), z.object({ text })).nullish();
const artifactLocation = z.object({ uri: text, uriBaseId: text, index: whole });

const rule = z.object({
  id,
  guid: text,
  name: detail(z.string()),
  fullDescription: description,
  help: description,
  helpUri: detail(z.string()),
  properties: unchecked,
  relationships: unchecked,
  shortDescription: z.object({ text }).nullish(),
  defaultConfiguration: z.object({ level }).nullish(),
  messageStrings,
});

const component = z.object({
  name: text,
  guid: text,
  version: detail(z.string()),
  semanticVersion: detail(z.string()),
  rules: listOf(rule).nullish(),
  globalMessageStrings: messageStrings,
});

const ruleReference = z.object({
  id: text,
  guid: text,
  index: whole,
  toolComponent: z.object({ name: text, guid: text, index: whole }).nullish(),
});

const region = z.object({
  startLine: whole,
  startColumn: whole,
  charOffset: whole,
  endLine: detail(whole),
  endColumn: detail(whole),
  snippet: description,
});

const location = z.object({
  physicalLocation: z.object({ artifactLocation: artifactLocation.nullish(), region: region.nullish() }).nullish(),
  message: description,
});

const argument = z.union([z.string(), z.union([z.number(), z.boolean()]).transform(String)]);
const messageObject = z.object({ text, markdown: text, id: text, arguments: listOf(argument).nullish() });
const message = z.union(
  [messageObject.nullish(), z.string().transform((text): z.infer<typeof messageObject> => ({ text }))],
  "Invalid input: expected a message",
);

export const sarifResult = z.object({
  ruleId: id,
  ruleIndex: whole,
  rule: ruleReference.nullish(),
  kind: text,
  level,
  baselineState: text,
  message: message.optional(),
  analysisTarget: artifactLocation.nullish(),
  locations: listOf(location).nullish(),
  suppressions: listOf(z.object({ status: text })).nullish(),
  codeFlows: unchecked,
  fingerprints: unchecked,
  partialFingerprints: unchecked,
  properties: unchecked,
  taxa: unchecked,
});

const notification = z.object({ level, message: description, locations: detail(listOf(location)) });
const notifications = listOf(notification).nullish();

const invocation = z.object({
  toolExecutionNotifications: notifications,
  toolConfigurationNotifications: notifications,
  executionSuccessful: z.boolean().nullish(),
  ruleConfigurationOverrides: listOf(
    z.object({ descriptor: ruleReference, configuration: z.object({ level }) }),
  ).nullish(),
});

const run = z.object({
  tool: z.object({ driver: component.nullish(), extensions: listOf(component).nullish() }).nullish(),
  invocations: listOf(invocation).nullish(),
  taxonomies: detail(listOf(z.object({ name: text, guid: text, taxa: listOf(z.object({ id })).nullish() }))),
  originalUriBaseIds: z.record(z.string(), artifactLocation).nullish(),
  artifacts: listOf(z.object({ location: artifactLocation.nullish() })).nullish(),
  externalPropertyFileReferences: z.object({ results: z.array(z.unknown()).nullish() }).nullish(),
  // Checked one by one, so that no second copy of them all is held.
  results: z.array(z.unknown()).nullish(),
});

/** Some tools name a draft of the standard, as in `2.1.0-rtm.5`. */
const version = z.string().regex(/^2\.1(\.0(-.*)?)?$/, 'Invalid input: expected "2.1.0"');

export const sarifLog = z.object({ version: version.nullish(), runs: listOf(run).nullable() });

export type SarifRun = z.infer<typeof run>;
export type SarifResult = z.infer<typeof sarifResult>;
export type SarifLocation = z.infer<typeof location>;
export type SarifNotification = z.infer<typeof notification>;
export type SarifLevel = z.infer<typeof level>;
export type SarifRule = z.infer<typeof rule>;
export type SarifComponent = z.infer<typeof component>;
export type RuleReference = z.infer<typeof ruleReference>;
export type ArtifactLocation = z.infer<typeof artifactLocation>;
