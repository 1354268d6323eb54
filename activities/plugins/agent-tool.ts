// A plugin's tool for agents: checking its registration, and running a call. This runs in the plugin's own process.

import { Ajv, type ErrorObject } from "ajv";
import { Ajv2019 } from "ajv/dist/2019.js";
import { Ajv2020 } from "ajv/dist/2020.js";
import addFormats from "ajv-formats";
import * as z from "zod";
import { messageOf, TEAM_TOOLS, type ToolEntry, type ToolResult } from "../../workflows/contract/index.ts";
import { isRecord } from "../platform/index.ts";
import { MAX_TOOL_RESULT_LENGTH } from "./protocol.ts";
import type { AgentToolHandler, SessionConfiguration, SetupSession } from "./registry.ts";

/** An app puts up to 15 characters before a tool's name, and providers accept 64 in all. */
const TOOL_NAME = /^[A-Za-z][A-Za-z0-9_-]{0,47}$/;
const INPUT_RULE =
  'a JSON Schema such as { type: "object", properties: { query: { type: "string" } } }, a zod 4 object, or its shape';
const MAX_FAULTS_SHOWN = 10;

type JsonSchema = Record<string, unknown>;

/** A result of the Standard Schema interface, which zod and other validators implement. */
type Validated =
  | { value: unknown; issues?: undefined }
  | { issues: readonly { message: string; path?: readonly (PropertyKey | { key: PropertyKey })[] }[] };

interface StandardSchema {
  "~standard": {
    validate(input: unknown): Validated | Promise<Validated>;
    jsonSchema?: { input(options: { target: string }): JsonSchema };
  };
}

interface InputSchema {
  jsonSchema: JsonSchema;
  validate: StandardSchema["~standard"]["validate"];
}

export interface AgentTool {
  entry: ToolEntry;
  call(input: unknown, session: SetupSession, config: SessionConfiguration): Promise<ToolResult>;
}

/** Codex and pi show "-" in a tool's name as "_", so their models could not tell two such names apart. */
export const isSameToolName = (a: string, b: string): boolean => a.replaceAll("-", "_") === b.replaceAll("-", "_");

/** Takes the arguments of `registerAgentTool`, and throws if they are wrong. */
export function defineAgentTool(name: unknown, definition: unknown, handler: AgentToolHandler<never>): AgentTool {
  if (typeof name !== "string" || !TOOL_NAME.test(name)) {
    const rule = 'up to 48 letters, digits, "_" and "-", beginning with a letter';
    throw new Error(`registerAgentTool takes a name first: ${rule}. It got ${JSON.stringify(name)}`);
  }
  if (TEAM_TOOLS.some((tool) => isSameToolName(tool, name))) {
    throw new Error(`"${name}" is the name of a team tool. Choose a name other than ${TEAM_TOOLS.join(", ")}`);
  }
  const { description, input = {}, ...rest } = isRecord(definition) ? definition : {};
  const [unknownKey] = Object.keys(rest);
  if (unknownKey) throw new Error(`"${unknownKey}" is no key of the tool "${name}". There are: description, input`);
  if (typeof description !== "string" || !description.trim()) {
    throw new Error(
      `the tool "${name}" needs a description, as in registerAgentTool(name, { description, input }, handler)`,
    );
  }
  if (typeof handler !== "function") throw new Error(`the handler of the tool "${name}" must be a function`);
  const { jsonSchema, validate } = compileInput(name, input);

  return {
    entry: { name, description, inputSchema: jsonSchema },
    async call(given, session, config) {
      const checked = await validate(given);
      if (checked.issues) return { text: describeIssues(checked.issues), isError: true };
      const value = await handler(checked.value as never, session, config);
      const text = toText(value) || "The tool returned nothing.";
      // The host scrubs the text and then cuts it to the limit. This only keeps a huge one out of the worker.
      return { text: text.slice(0, 2 * MAX_TOOL_RESULT_LENGTH), isError: false };
    },
  };
}

function toText(value: unknown): string | undefined {
  try {
    return typeof value === "string" ? value : JSON.stringify(value);
  } catch (error) {
    throw new Error(`it ran, but its result cannot be turned into JSON: ${messageOf(error)}`);
  }
}

function compileInput(name: string, input: unknown): InputSchema {
  try {
    if (!isStandardSchema(input) && !isRecord(input)) throw new Error(`expected ${INPUT_RULE}`);
    const schema = isStandardSchema(input) ? fromStandardSchema(input) : fromObject(input);
    const { $schema: _dialect, ...jsonSchema } = schema.jsonSchema;
    if (jsonSchema.type !== "object") throw new Error(`expected ${INPUT_RULE}`);
    // One such tool would make the provider reject every request of the session.
    const combinator = ["anyOf", "oneOf", "allOf"].find((keyword) => keyword in jsonSchema);
    if (combinator) throw new Error(`models accept no ${combinator} at its top. Move that into a property`);
    return { ...schema, jsonSchema: { ...jsonSchema, properties: jsonSchema.properties ?? {} } };
  } catch (error) {
    throw new Error(`the input of the tool "${name}" is not valid: ${messageOf(error)}`);
  }
}

const isStandardSchema = (value: unknown): value is StandardSchema =>
  Object(value) === value && "~standard" in Object(value);

function fromObject(input: JsonSchema): InputSchema {
  if (Object.values(input).every(isStandardSchema)) {
    if (!Object.values(input).every((field) => "_zod" in Object(field))) throw new Error(`expected ${INPUT_RULE}`);
    return fromStandardSchema(z.object(input as z.ZodRawShape));
  }
  if (input.type !== "object") throw new Error(`expected ${INPUT_RULE}`);
  const dialect = String(input.$schema);
  const Validator = /draft-0\d/.test(dialect) ? Ajv : dialect.includes("2019-09") ? Ajv2019 : Ajv2020;
  const ajv = new Validator({ strict: false, allErrors: true, useDefaults: true, logger: false });
  addFormats.default(ajv);
  const { $schema: _dialect, $async: _async, ...jsonSchema } = input;
  const isValid = ajv.compile(jsonSchema);
  return {
    jsonSchema,
    validate: (value) => (isValid(value) ? { value } : { issues: (isValid.errors ?? []).map(toIssue) }),
  };
}

function toIssue({ instancePath, message = "is not valid", params }: ErrorObject): { message: string; path: string[] } {
  const detail = params.additionalProperty ?? params.allowedValues;
  return {
    message: detail ? `${message} (${JSON.stringify(detail)})` : message,
    path: instancePath.split("/").slice(1),
  };
}

function fromStandardSchema(schema: StandardSchema): InputSchema {
  const standard = schema["~standard"];
  const jsonSchema =
    standard.jsonSchema?.input({ target: "draft-2020-12" }) ??
    ("_zod" in schema ? z.toJSONSchema(schema as unknown as z.ZodType, { io: "input" }) : undefined);
  if (!jsonSchema) throw new Error(`it cannot be turned into JSON Schema. Use ${INPUT_RULE}`);
  return { jsonSchema, validate: (input) => standard.validate(input) };
}

function describeIssues(issues: NonNullable<Validated["issues"]>): string {
  const lines = issues.slice(0, MAX_FAULTS_SHOWN).map(({ message, path = [] }) => {
    const keys = path.map((part) => String(typeof part === "object" ? part.key : part));
    return `- ${keys.join(".") || "input"}: ${message}`;
  });
  return ["The arguments are not valid, so the tool was not run:", ...lines].join("\n");
}
