// GitHub's published description of its REST API, as a check of requests and answers.

import { readFileSync } from "node:fs";
import { Ajv } from "ajv";
import addFormats from "ajv-formats";
import { installGitHubDescription } from "../../scripts/test-packages.mjs";

// biome-ignore lint/suspicious/noExplicitAny: the description is 13 MB of untyped JSON
type Node = any;

const FILE = await installGitHubDescription();
const description: Node = JSON.parse(readFileSync(FILE, "utf8"), (key, value) => {
  if (key === "example" || key === "examples") return undefined;
  // In OpenAPI 3.0, `nullable` may stand without a `type` or beside an `enum`, which Ajv does not take.
  if (value?.nullable !== true) return value;
  const { nullable: _, ...schema } = value;
  return { anyOf: [{ type: "null" }, schema] };
});

/** GitHub's guides to redirects, authentication and rate limits say that any operation may answer with these. */
const GENERAL_STATUSES = [301, 307, 401, 403, 404, 429];
const SAMPLES: Record<string, string> = { uri: "https://example.com", "date-time": "2030-01-01T00:00:00Z" };

const ajv = addFormats(new Ajv({ strict: false, validateSchema: false, inlineRefs: false, logger: false }));
ajv.addSchema(description, "github");

const resolve = (node: Node): Node =>
  node.$ref
    ? resolve(
        node.$ref
          .split("/")
          .slice(1)
          .reduce((parent: Node, key: string) => parent[key], description),
      )
    : node;

function check(what: string, schema: Node, value: unknown): void {
  const validate = ajv.compile(JSON.parse(JSON.stringify(schema).replaceAll('"#/', '"github#/')));
  if (!validate(value)) throw new Error(`${what} does not match the description: ${ajv.errorsText(validate.errors)}`);
}

function findOperation(route: string): Node {
  const [method = "", path = ""] = route.split(" ");
  const operation = description.paths[path]?.[method.toLowerCase()];
  if (!operation) throw new Error(`GitHub has no ${route}.`);
  return operation;
}

/** Throws unless the route exists, and takes these parameters of its path and query, and this body. */
export function checkRequest(route: string, parameters: Record<string, string>, body: object | undefined): void {
  const operation = findOperation(route);
  const known: Node[] = (operation.parameters ?? []).map(resolve);
  for (const [name, text] of Object.entries(parameters)) {
    const { schema = false } = known.find((parameter) => parameter.name === name) ?? {};
    check(`${name} of ${route}`, schema, schema.type === "integer" ? Number(text) : text);
  }
  const schema = operation.requestBody?.content["application/json"].schema;
  if (schema || body) check(`The body of ${route}`, schema ? { ...schema, additionalProperties: false } : false, body);
}

export function checkAnswer(route: string, status: number, body: unknown): void {
  const described = findOperation(route).responses[status];
  if (!described && !GENERAL_STATUSES.includes(status)) throw new Error(`${route} never answers ${status}.`);
  const schema = described && resolve(described).content?.["application/json"].schema;
  check(`The ${status} of ${route}`, schema ?? { $ref: "#/components/schemas/basic-error" }, body);
}

/** Returns the smallest value that a named schema allows. */
export const sampleOf = (name: string): Node => sample({ $ref: `#/components/schemas/${name}` });

function sample(node: Node): unknown {
  const { anyOf, allOf, enum: choices, type, format, required = [], properties } = resolve(node);
  if (anyOf ?? allOf) return sample((anyOf ?? allOf)[0]);
  if (choices) return choices[0];
  if (type === "object") return Object.fromEntries(required.map((key: string) => [key, sample(properties[key])]));
  return { null: null, array: [], boolean: false, integer: 1, string: SAMPLES[format] ?? "text" }[type as string];
}
