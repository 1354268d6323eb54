import { z } from "zod";

// Only what Holdfast reads of SARIF 2.1.0. Some tools write null for what the standard leaves out.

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
  rules: z.array(rule).nullish(),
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
  message: z.object({ text, markdown: text, id: text, arguments: z.array(z.string()).nullish() }).nullish(),
  analysisTarget: artifactLocation.nullish(),
  locations: z.array(z.object({ physicalLocation: physicalLocation.nullish() })).nullish(),
  suppressions: z.array(z.object({ status: text })).nullish(),
});

const notifications = z.array(z.object({ level: text })).nullish();

const invocation = z.object({
  toolExecutionNotifications: notifications,
  toolConfigurationNotifications: notifications,
  executionSuccessful: z.boolean().nullish(),
  ruleConfigurationOverrides: z
    .array(z.object({ descriptor: ruleReference, configuration: z.object({ level }) }))
    .nullish(),
});

const run = z.object({
  tool: z.object({ driver: component.nullish(), extensions: z.array(component).nullish() }).nullish(),
  invocations: z.array(invocation).nullish(),
  originalUriBaseIds: z.record(z.string(), artifactLocation).nullish(),
  artifacts: z.array(z.object({ location: artifactLocation.nullish() })).nullish(),
  externalPropertyFileReferences: z.object({ results: z.array(z.unknown()).nullish() }).nullish(),
  // Checked one by one, so that the first fault ends the reading.
  results: z.array(z.unknown()).nullish(),
});

export const sarifLog = z.object({ version: z.literal("2.1.0").optional(), runs: z.array(run).nullable() });

export type SarifRun = z.infer<typeof run>;
export type SarifResult = z.infer<typeof sarifResult>;
export type SarifLevel = z.infer<typeof level>;
export type SarifRule = z.infer<typeof rule>;
export type SarifComponent = z.infer<typeof component>;
export type RuleReference = z.infer<typeof ruleReference>;
export type ArtifactLocation = z.infer<typeof artifactLocation>;
