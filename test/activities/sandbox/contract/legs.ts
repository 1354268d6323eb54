import { chmodSync, cpSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, dirname, join } from "node:path";
import { build } from "esbuild";
import { execa } from "execa";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { ensureProgram } from "../../../../activities/host/programs/ensure-program.ts";

// Each case runs in a process of its own, from a copy of the package, so that it can run as another user.
const copy = realpathSync(mkdtempSync(join(tmpdir(), "holdfast-")));
const program = join(copy, "contract.js");
const programs: string[] = [];

beforeAll(async () => {
  await build({
    entryPoints: ["test/activities/sandbox/contract/main.ts"],
    outfile: program,
    bundle: true,
    format: "esm",
    platform: "node",
    banner: { js: "const require = process.getBuiltinModule('node:module').createRequire(import.meta.url);" },
  });
  writeFileSync(join(copy, "package.json"), '{ "type": "module" }');
  cpSync("activities/sandbox/scripts", join(copy, "activities/sandbox/scripts"), { recursive: true });
  for (const path of [
    process.execPath,
    await ensureProgram("bwrap"),
    await ensureProgram("tmux"),
    await ensureProgram("socat"),
  ]) {
    programs.push(readableCopy(realpathSync(path), basename(path)));
  }
  chmodSync(copy, 0o755);
  await execa("chmod", ["-R", "a+rX", copy]);
});

afterAll(() => rmSync(copy, { recursive: true, force: true }));

/** A program outside /usr may lie in root's home. One from conda finds its libraries in `../lib`. */
function readableCopy(path: string, name: string): string {
  if (path.startsWith("/usr/")) return path;
  cpSync(path, join(copy, name, "bin", name));
  const lib = join(dirname(path), "../lib");
  if (name !== "node") cpSync(lib, join(copy, name, "lib"), { recursive: true, verbatimSymlinks: true });
  return join(copy, name, "bin", name);
}

export interface Leg {
  leg: string;
  backend: string;
  cases: object;
  user?: { uid: number; gid: number };
  env?: NodeJS.ProcessEnv;
}

export function runLegs(legs: readonly Leg[]): void {
  describe.each(legs)("$leg", ({ backend, cases, user, env }) => {
    test.concurrent.each(Object.keys(cases))("%s", async (name) => {
      const folders = programs.map(dirname).sort((a, b) => Number(b.startsWith(copy)) - Number(a.startsWith(copy)));
      const { all } = await execa(programs[0] ?? "", [program, backend, name], {
        ...user,
        cwd: copy,
        env: {
          PATH: [...folders, "/usr/bin", "/bin"].join(":"),
          TMPDIR: tmpdir(),
          OF_THE_HOST: "must not enter",
          ...env,
        },
        extendEnv: false,
        all: true,
        reject: false,
      });
      expect(all).toBe("passed");
    });
  });
}
