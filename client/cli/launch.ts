#!/usr/bin/env node
// The `holdfast` bin. It runs the chunks of dist/cli from V8's code cache, since compiling them would take longer than
// most commands do. scripts/build-command.mjs writes both, and makes this file CommonJS, which starts sooner.
import { existsSync, readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { Script } from "node:vm";

const url = pathToFileURL(__filename).href;
const chunks = new Map<string, { exports: unknown }>();

function load(specifier: string): unknown {
  if (!specifier.startsWith("./")) return require(specifier);
  const known = chunks.get(specifier);
  if (known) return known.exports;

  const filename = `${__dirname}/cli/${specifier.slice(2)}`;
  // Under another Node than the one that built it there is none, and the chunk is compiled.
  const cache = `${filename}.${process.version}-${process.arch}`;
  const cachedData = existsSync(cache) ? readFileSync(cache) : undefined;
  const chunk = { exports: {} };
  chunks.set(specifier, chunk);
  new Script(readFileSync(filename, "utf8"), { filename, cachedData }).runInThisContext()(chunk, load, url);
  return chunk.exports;
}

load("./main.js");
