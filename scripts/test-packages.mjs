// Installs the npm packages that only one slow suite needs. They are too large to be part of every `npm ci`.
import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir, writeFile } from "node:fs/promises";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { execa } from "execa";

/**
 * Installs a manifest's packages in the cache, unless they are there already, and returns the folder. No package's
 * install script runs, except those in `scripts`.
 */
export async function installPackages(name, manifest, scripts = []) {
  const folder = join(resolve(process.env.XDG_CACHE_HOME || join(homedir(), ".cache")), "holdfast-tests", name);
  const marker = join(folder, `.installed-${createHash("sha256").update(manifest).digest("hex")}`);
  if (existsSync(marker)) return folder;
  const run = execa({ cwd: folder, stdio: "inherit" });
  await mkdir(folder, { recursive: true });
  await writeFile(join(folder, "package.json"), manifest);
  await run`npm install --ignore-scripts --no-audit --no-fund --loglevel=error`;
  for (const script of scripts) await run`${process.execPath} node_modules/${script}`;
  await writeFile(marker, "");
  return folder;
}

/** Returns the path of GitHub's published description of its REST API. */
export async function installGitHubDescription() {
  const folder = await installPackages("github", JSON.stringify({ dependencies: { "@octokit/openapi": "24.0.0" } }));
  return join(folder, "node_modules/@octokit/openapi/generated/api.github.com.json");
}
