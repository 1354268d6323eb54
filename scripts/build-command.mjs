// Builds the command: client/cli/launch.ts, and the chunks that it loads, each with V8's code cache.
import { chmod, mkdir, writeFile } from "node:fs/promises";
import { relative } from "node:path";
import { setFlagsFromString } from "node:v8";
import { Script } from "node:vm";
import { build, transform } from "esbuild";

export async function buildCommand(forNode) {
  await build({ ...forNode, format: "cjs", entryPoints: ["client/cli/launch.ts"], outfile: "dist/holdfast.cjs" });
  await chmod("dist/holdfast.cjs", 0o755);

  const { outputFiles } = await build({
    ...forNode,
    entryPoints: ["client/cli/main.ts"],
    outdir: "dist/cli",
    splitting: true,
    write: false,
  });
  await mkdir("dist/cli");
  await Promise.all(outputFiles.map(writeChunk));
}

/** Only modules can be split, and in Node 20 only scripts can be cached. So each module becomes a function. */
async function writeChunk({ path, text }) {
  const { code } = await transform(text, {
    format: "cjs",
    platform: "node",
    minifyWhitespace: true,
    minifySyntax: true,
    supported: { "dynamic-import": false },
    define: { "import.meta.url": "launcherUrl" },
  });
  const source = `(function (module, require, launcherUrl) {"use strict";${code}\n})`;
  await writeFile(path, source);
  await writeFile(`${path}.${process.version}-${process.arch}`, codeCacheOf(source, relative(".", path)));
}

function codeCacheOf(source, filename) {
  // Or only the top level would be compiled. A cache is good only for the flags that are set when it is made.
  setFlagsFromString("--no-lazy");
  const script = new Script(source, { filename });
  setFlagsFromString("--lazy");
  return script.createCachedData();
}
