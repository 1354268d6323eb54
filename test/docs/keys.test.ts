import { expect, test } from "vitest";
import * as z from "zod";
import { presetKeys } from "../../client/config/compile/preset.ts";
import { fleetJsonSchema } from "../../client/config/json-schema.ts";
import { codeSpans, readPage } from "./manual.ts";

interface Schema {
  properties?: Record<string, Schema>;
  additionalProperties?: Schema;
  items?: Schema;
  anyOf?: Schema[];
}

/** Each key at any depth, with the key whose map it is in. */
function keysOf({ properties = {}, additionalProperties, items, anyOf = [] }: Schema, parent = ""): [string, string][] {
  return [
    ...Object.entries(properties).flatMap(([key, value]): [string, string][] => [[parent, key], ...keysOf(value, key)]),
    ...[additionalProperties, items, ...anyOf].flatMap((inner) => (inner ? keysOf(inner, parent) : [])),
  ];
}

/** What the first column names, in the tables under these headings. */
function documented(path: string, headings: readonly string[] = []): string[] {
  return readPage(path).tokens.flatMap((token) =>
    token.type === "table" && headings.includes(token.heading)
      ? token.rows.flatMap(([first]: { tokens: [] }[]) => codeSpans(first?.tokens ?? []))
      : [],
  );
}

const BRIEFING = "Instructions, skills and MCP servers";
const SESSION = ["Keys of any session", BRIEFING];
const HEADINGS: Record<string, string[]> = {
  "": ["Top-level keys"],
  secrets: ["Secrets"],
  forges: ["Forges"],
  orgs: ["Organisations"],
  notify: ["Receivers"],
  defaults: [...SESSION, "Keys of a seat", "Keys of a scan"],
  seats: [...SESSION, "Keys of a seat"],
  roles: [...SESSION, "Keys of a seat"],
  team: ["Teams and roles"],
  scans: [...SESSION, "Keys of a scan"],
  sandbox: SESSION,
  mcp: [BRIEFING],
  setup: ["Setup steps"],
  heartbeat: ["Heartbeats"],
  repos: ["Repositories"],
  ignore: ["Ignored findings"],
  schedule: ["Schedules"],
  fix: [...SESSION, "Keys of a scan", "Fix"],
  select: ["Fix"],
};

test("docs/fleet-file.md has a row for every key of the JSON Schema, in its map's section", () => {
  const keys = keysOf(fleetJsonSchema());
  expect(new Set(keys.map(([parent]) => parent))).toEqual(new Set(Object.keys(HEADINGS)));
  for (const [map, headings] of Object.entries(HEADINGS)) {
    const rows = documented("docs/fleet-file.md", headings);
    const missing = keys.filter(
      ([parent, key]) => parent === map && !rows.includes(key) && !rows.includes(`${map}.${key}`),
    );
    expect(missing).toEqual([]);
  }
});

test("docs/presets.md has a row for every key of a preset", () => {
  const rows = documented("docs/presets.md", ["Keys"]);
  const keys = keysOf(z.toJSONSchema(presetKeys, { io: "input" }) as Schema).map((path) =>
    path.filter(Boolean).join("."),
  );
  expect(new Set(rows.flatMap((row) => [row, row.split(".")[0]]))).toEqual(new Set(keys));
});
