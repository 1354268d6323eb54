// Records the histories of this version anew, in test/histories/VERSION. Those of other versions are left alone.
import { cp, readFile, rm } from "node:fs/promises";
import { join } from "node:path";
import { runIsolated } from "./isolated.mjs";
import { installGitHubDescription } from "./test-packages.mjs";

const { version } = JSON.parse(await readFile("package.json", "utf8"));
const folder = join("test/histories", version);
// The recording has no network, and its stand-in for GitHub needs this.
await installGitHubDescription();
const { exitCode, scratch } = await runIsolated("test/histories/record.ts", [process.cwd()]);
if (exitCode === 0) {
  await rm(folder, { recursive: true, force: true });
  await cp(join(scratch, "histories"), folder, { recursive: true });
}
console.log(exitCode === 0 ? `Recorded ${folder}` : `The recording failed, so ${folder} was left as it was.`);
await rm(scratch, { recursive: true });
process.exitCode = exitCode;
