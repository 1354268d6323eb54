import { expect, test } from "vitest";
import * as z from "zod";
import { defineAgentTool } from "../../../activities/plugins/agent-tool.ts";
import type { AgentToolHandler } from "../../../activities/plugins/registry.ts";

const description = "A tool.";
const echo = (input: unknown): unknown => input;
const call = (input: object | undefined, handler: AgentToolHandler<never>, given: object = {}) =>
  defineAgentTool("a", { description, input }, handler).call(given, {} as never, {} as never);

test.each<[unknown, string]>([
  [undefined, "takes a name first"],
  ["", "takes a name first"],
  ["two words", 'It got "two words"'],
  ["1st", "beginning with a letter"],
  ["a".repeat(49), "up to 48"],
  ["spawn", '"spawn" is the name of a team tool'],
  ["ask-human", '"ask-human" is the name of a team tool'],
])("the name %j is refused", (name, message) => {
  expect(() => defineAgentTool(name, { description }, echo)).toThrow(message);
});

test.each<[unknown, string]>([
  [undefined, "needs a description"],
  [{ description: " " }, "needs a description"],
  [{ description, inputSchema: {} }, '"inputSchema" is no key of the tool "a"'],
  [{ description, input: "query" }, "expected a JSON Schema"],
  [{ description, input: { query: "string" } }, "expected a JSON Schema"],
  [{ description, input: { type: "string" } }, "expected a JSON Schema"],
  [{ description, input: { type: "object", properties: { a: { type: "text" } } } }, "schema is invalid"],
  [{ description, input: { type: "object", anyOf: [{ required: ["a"] }] } }, "models accept no anyOf"],
])("the definition %j is refused", (definition, message) => {
  expect(() => defineAgentTool("a", definition, echo)).toThrow(message);
});

test("a zod schema that is no object or has no JSON form is refused, and so is a missing handler", () => {
  for (const input of [z.string(), { when: z.date() }]) {
    expect(() => defineAgentTool("a", { description, input }, echo)).toThrow('the input of the tool "a" is not valid');
  }
  expect(() => defineAgentTool("a", { description }, undefined as never)).toThrow("must be a function");
});

const shape = { query: z.string(), limit: z.number().default(5) };
const properties = { query: { type: "string" }, limit: { type: "number", default: 5 } };

test.each([
  ["a JSON Schema", { type: "object", properties, required: ["query"] }],
  ["a zod object", z.object(shape)],
  ["a zod shape", shape],
])("%s describes the input, checks it and fills in its defaults", async (_, input) => {
  const { entry } = defineAgentTool("a", { description, input }, echo);
  expect(entry.inputSchema).toEqual({ type: "object", properties, required: ["query"] });
  expect(await call(input, echo, { query: "q" })).toEqual({ text: '{"query":"q","limit":5}', isError: false });
  expect(await call(input, () => expect.unreachable(), { query: 1 })).toEqual({
    text: expect.stringMatching(/the tool was not run:\n- query: .*string/),
    isError: true,
  });
});

test.each<[unknown, string]>([
  ["text", "text"],
  [{ a: [1] }, '{"a":[1]}'],
  [0, "0"],
  [null, "null"],
  ["", "The tool returned nothing."],
  [undefined, "The tool returned nothing."],
])("the model gets the value %j as %j", async (value, text) => {
  expect(await call(undefined, async () => value)).toEqual({ text, isError: false });
});

test("a value that has no JSON form fails the call, which says that the handler ran", async () => {
  await expect(call(undefined, () => 1n)).rejects.toThrow(
    /it ran, but its result cannot be turned into JSON: .*BigInt/,
  );
});
