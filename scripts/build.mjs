// Builds dist/: the command, the library, the engine's programs, the workflow bundle and the JSON Schema.
import { createHash } from "node:crypto";
import { readdir, readFile, rm, writeFile } from "node:fs/promises";
import { resolve } from "node:path";
import { bundleWorkflowCode, DefaultLogger } from "@temporalio/worker";
import { build } from "esbuild";
import { buildCommand } from "./build-command.mjs";
import { noteBundledPackages, writeBundledLicenses } from "./bundled-licenses.mjs";
import { directImports } from "./direct-imports.mjs";

await rm("dist", { recursive: true, force: true });

const forNode = {
  bundle: true,
  format: "esm",
  platform: "node",
  // The main file of this package is UMD, which esbuild cannot bundle.
  alias: { "jsonc-parser": "jsonc-parser/lib/esm/main.js" },
  target: "node20.19",
  plugins: [directImports, noteBundledPackages],
  logLevel: "warning",
};

// A bundled CommonJS package needs `require` for Node's own modules.
const banner = { js: 'const require = process.getBuiltinModule("node:module").createRequire(import.meta.url);' };

await build({
  ...forNode,
  entryPoints: {
    index: "client/index.ts",
    supervisor: "worker/supervisor.ts",
    server: "worker/server.ts",
    proxy: "worker/proxy.ts",
    "guard-keeper": "worker/guard-keeper.ts",
    worker: "worker/main.ts",
    "cluster-worker": "worker/cluster/main.ts",
    "plugin-process": "worker/plugin-process.ts",
    "plugin-hooks": "worker/plugin-hooks.ts",
    "report-reader": "worker/report-reader.ts",
    "fleet-schema": "client/config/json-schema.ts",
  },
  outdir: "dist",
  splitting: true,
  // All other packages are bundled: resolving and reading their hundreds of files would slow each start of a worker.
  external: ["@temporalio/*"],
  banner,
});

await buildCommand(forNode);

// The bridge runs inside sandboxes, where it is the only file of Holdfast's, so it shares no chunk.
await build({ ...forNode, entryPoints: ["activities/agents/bridge-main.ts"], outfile: "dist/bridge.mjs" });
// So does the built-in MCP server. It is minified, since each launch that has tools gets a copy.
await build({
  ...forNode,
  entryPoints: ["activities/tools/server-main.ts"],
  outfile: "dist/mcp-server.mjs",
  minify: true,
});

await build({
  entryPoints: [
    { in: "client/dashboard/page/main.tsx", out: "page" },
    { in: "client/dashboard/page/styles/page.css", out: "page" },
  ],
  outdir: "dist/dashboard",
  bundle: true,
  minify: true,
  format: "esm",
  target: "es2023",
  plugins: [directImports, noteBundledPackages],
  logLevel: "warning",
});

await writeBundledLicenses("dist/THIRD-PARTY-LICENSES.txt");

const { code } = await bundleWorkflowCode({
  workflowsPath: resolve("workflows/index.ts"),
  failureConverterPath: resolve("activities/home/failure-converter.cjs"),
  logger: new DefaultLogger("WARN"),
});
// Each start of a worker decodes the source map, most of which is the text of the sources. Stack traces need none.
const [, program, sourceMap] = /^(.*base64,)(.*)$/s.exec(code);
const { sourcesContent, ...positions } = JSON.parse(Buffer.from(sourceMap, "base64").toString());
await writeFile("dist/workflows.js", program + Buffer.from(JSON.stringify(positions)).toString("base64"));

const { fleetJsonSchema } = await import("../dist/fleet-schema.js");
await writeFile("dist/holdfast.schema.json", `${JSON.stringify(fleetJsonSchema(), null, 2)}\n`);
await rm("dist/fleet-schema.js");

// A command compares this digest with the engine's, to notice an engine that still runs an older build.
const hash = createHash("sha256");
for (const name of (await readdir("dist")).filter((name) => name.endsWith(".js")).sort())
  hash.update(await readFile(`dist/${name}`));
await writeFile("dist/build-digest", hash.digest("hex"));
