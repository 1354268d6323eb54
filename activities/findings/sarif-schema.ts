import * as z from "zod";

// Only what Holdfast reads of SARIF 2.1.0. Some tools write null for what the standard leaves out.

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
const whole = z.int().nullish();
const level = z.enum(["none", "note", "warning", "error"]).nullish();
const messageStrings = z.record(z.string(), z.object({ text })).nullish();
const artifactLocation = z.object({ uri: text, uriBaseId: text, index: whole });

const rule = z.object({
  id: text,
  guid: text,
  shortDescription: z.object({ text }).nullish(),
  defaultConfiguration: z.object({ level }).nullish(),
  messageStrings,
});

const component = z.object({
  name: text,
  guid: text,
  rules: listOf(rule).nullish(),
  globalMessageStrings: messageStrings,
});

const ruleReference = z.object({
  id: text,
  guid: text,
  index: whole,
  toolComponent: z.object({ name: text, guid: text, index: whole }).nullish(),
});

const physicalLocation = z.object({
  artifactLocation: artifactLocation.nullish(),
  region: z.object({ startLine: whole, startColumn: whole, charOffset: whole }).nullish(),
});

export const sarifResult = z.object({
  ruleId: text,
  ruleIndex: whole,
  rule: ruleReference.nullish(),
  kind: text,
  level,
  baselineState: text,
  message: z.object({ text, markdown: text, id: text, arguments: listOf(z.string()).nullish() }).nullish(),
  analysisTarget: artifactLocation.nullish(),
  locations: listOf(z.object({ physicalLocation: physicalLocation.nullish() })).nullish(),
  suppressions: listOf(z.object({ status: text })).nullish(),
});

const notifications = listOf(z.object({ level: text })).nullish();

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
  originalUriBaseIds: z.record(z.string(), artifactLocation).nullish(),
  artifacts: listOf(z.object({ location: artifactLocation.nullish() })).nullish(),
  externalPropertyFileReferences: z.object({ results: z.array(z.unknown()).nullish() }).nullish(),
  // Checked one by one, so that no second copy of them all is held.
  results: z.array(z.unknown()).nullish(),
});

export const sarifLog = z.object({ version: z.literal("2.1.0").optional(), runs: listOf(run).nullable() });

export type SarifRun = z.infer<typeof run>;
export type SarifResult = z.infer<typeof sarifResult>;
export type SarifLevel = z.infer<typeof level>;
export type SarifRule = z.infer<typeof rule>;
export type SarifComponent = z.infer<typeof component>;
export type RuleReference = z.infer<typeof ruleReference>;
export type ArtifactLocation = z.infer<typeof artifactLocation>;
