// Runs test/agents against the real agent CLIs, in a network namespace that has only loopback. Arguments go to vitest.
import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { copyFile, mkdir, readFile, rm, writeFile } from "node:fs/promises";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { build } from "esbuild";
import { execa } from "execa";

const run = execa({ stdio: "inherit" });
const cache = resolve(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"));
const clis = join(cache, "holdfast-tests", "agents");

async function installClis() {
  const manifest = "test/agents/clis/package.json";
  const marker = join(
    clis,
    `.installed-${createHash("sha256")
      .update(await readFile(manifest))
      .digest("hex")}`,
  );
  if (existsSync(marker)) return;
  await mkdir(clis, { recursive: true });
  await copyFile(manifest, join(clis, "package.json"));
  await run({ cwd: clis })`npm install --ignore-scripts --no-audit --no-fund --loglevel=error`;
  // These only move the native programs into place.
  for (const script of ["@anthropic-ai/claude-code/install.cjs", "opencode-ai/postinstall.mjs"]) {
    await run({ cwd: clis })`${process.execPath} node_modules/${script}`;
  }
  await writeFile(marker, "");
}

/** Installs Temporal, tmux and bubblewrap as the tests would, while there is still a network. Gives bubblewrap. */
async function installPrograms() {
  const outfile = resolve("dist/test-programs.js");
  const contents = `export { default as setUp } from "./test/support/global-setup.ts";
    export { findProgram } from "./activities/host/programs/find-program.ts";`;
  const options = { bundle: true, packages: "external", format: "esm", platform: "node" };
  await build({ stdin: { contents, resolveDir: "." }, outfile, ...options });
  const { setUp, findProgram } = await import(outfile).finally(() => rm(outfile));
  await setUp();
  return findProgram("bwrap");
}

await installClis();
const bwrap = await installPrograms();
const offline = ["--dev-bind", "/", "/", "--unshare-user", "--unshare-net", "--die-with-parent"];
const vitest = ["node_modules/.bin/vitest", "run", "--config", "test/agents/vitest.config.ts"];
const { exitCode = 1 } = await run(bwrap, [...offline, ...vitest, ...process.argv.slice(2)], {
  env: { AGENT_CLIS: clis },
  reject: false,
});
process.exitCode = exitCode;
