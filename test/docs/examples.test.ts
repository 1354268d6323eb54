import { cpSync, mkdirSync, writeFileSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { basename, dirname, join, resolve } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { parse, stringify } from "yaml";
import { locateHome } from "../../activities/home/index.ts";
import { loadFleet } from "../../client/config/compile/fleet.ts";
import { fleetKeys } from "../../client/config/schema/fleet.ts";
import { scratchFolder } from "../support/engine-home.ts";
import { commitFiles } from "../support/repositories.ts";
import { type Block, blocksIn, blocksOf, PAGES } from "./manual.ts";

/** What the examples expect beside their fleet file. */
const FILES: Record<string, string | undefined> = {
  "api/a.js": "",
  "app/a.js": "",
  "services/one/a.js": "",
  "repos.txt": "./api\n",
  "docs/style.md": "Be brief.\n",
  "skills/review/SKILL.md": "---\nname: review\ndescription: Reviews a change\n---\n",
  "index-plugin.mjs": blocksIn("js").find(({ path }) => path === "docs/plugins.md")?.text,
};

function write(folder: string, files: Record<string, string | undefined>): void {
  for (const [path, text = ""] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), text);
  }
}

/**
 * Makes a whole fleet of an example. The blocks of presets.md add up to one preset, which a seat then runs. Elsewhere,
 * keys that are not top-level ones go into a seat, and a fleet gets a name and a seat where it has none.
 */
function completed(block: Block, all: readonly Block[]): Record<string, string> {
  if (block.path === "docs/presets.md") {
    const soFar = all.slice(0, all.indexOf(block) + 1).filter(({ path }) => path === block.path);
    return {
      "notes.yaml": soFar.map(({ text }) => text).join("\n"),
      "holdfast.yaml": stringify({ fleet: "acme", seats: { seat: { agent: "./notes.yaml" } } }),
    };
  }
  const keys = parse(block.text);
  if (!Object.keys(keys).some((key) => key in fleetKeys.shape))
    return { "holdfast.yaml": stringify({ fleet: "acme", seats: { seat: { run: "sh", ...keys } } }) };
  const name = keys.fleet ? "" : "fleet: acme";
  const seat = keys.seats || keys.scans ? "" : "seats: { seat: { run: sh } }";
  return { "holdfast.yaml": [block.text, name, seat].join("\n") };
}

// The workflow file for GitHub has a test of its own.
const YAML = blocksIn("yaml").filter(({ heading }) => heading !== "A workflow for GitHub");

test.each(YAML)("the YAML in $path under $heading loads with no fault or warning", async (block) => {
  const scratch = scratchFolder();
  const folder = join(scratch, "fleet");
  write(folder, { ...FILES, ...completed(block, YAML) });
  cpSync("examples/fleet/agents", join(folder, "agents"), { recursive: true });
  const { warnings } = await loadFleet(join(folder, "holdfast.yaml"), {
    home: locateHome(join(scratch, "home")),
    env: { PATH: process.env.PATH, HOME: join(scratch, "user") },
    readModule: readFile,
    inCluster: block.path === "docs/cluster.md",
  });
  expect(warnings).toEqual([]);
});

test("the example of a team loads with no fault or warning, and gives each seat and role a clone", async () => {
  const scratch = scratchFolder();
  const folder = join(scratch, "fleet");
  commitFiles(folder, { "holdfast.yaml": await readFile("examples/team/holdfast.yaml", "utf8") });
  const { seats, warnings } = await loadFleet(join(folder, "holdfast.yaml"), {
    home: locateHome(join(scratch, "home")),
    env: { PATH: process.env.PATH, HOME: join(scratch, "user") },
  });
  expect(warnings).toEqual([]);
  const cloned = seats.flatMap((seat) => [seat, ...(seat.roles ?? [])]).filter(({ repo }) => repo);
  expect(cloned.map(({ name }) => name)).toEqual(["lead", "coder", "tester", "reviewer"]);
});

test("the scripts type-check against the library, and the JSON of a session has its type", async () => {
  const folder = scratchFolder();
  const sources = blocksIn("js", "ts", "jsonc").map(({ path, language, text }, index) => {
    const name = `${basename(path, ".md")}-${index}`;
    if (language !== "jsonc") return [`${name}.m${language}`, text];
    return [`${name}.mts`, `export const status: import("holdfast").SessionStatus = ${text}`];
  });
  const compilerOptions = {
    noEmit: true,
    emitDeclarationOnly: false,
    checkJs: true,
    rootDir: "/",
    typeRoots: [resolve("node_modules/@types")],
    paths: { holdfast: [resolve("client/index.ts")] },
  };
  const config = {
    extends: resolve("tsconfig.json"),
    compilerOptions,
    include: [],
    files: sources.map(([name]) => name),
  };
  write(folder, { ...Object.fromEntries(sources), "tsconfig.json": JSON.stringify(config) });
  const { stdout, exitCode } = await execa(resolve("node_modules/.bin/tsc"), ["-p", folder], { reject: false });
  expect({ stdout, exitCode }).toEqual({ stdout: "", exitCode: 0 });
});

test.each(blocksIn("json"))("the JSON in $path under $heading parses", ({ text }) => {
  expect(() => JSON.parse(text)).not.toThrow();
});

test("no example escapes these tests through another language's name", () => {
  const known = ["yaml", "js", "ts", "json", "jsonc", "sh", "console", "dockerfile", "text"];
  expect(PAGES.flatMap(blocksOf).filter(({ language }) => !known.includes(language))).toEqual([]);
});
