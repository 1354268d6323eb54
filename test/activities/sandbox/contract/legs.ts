import { chmodSync, cpSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { build } from "esbuild";
import { execa } from "execa";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { directImports } from "../../../../scripts/direct-imports.mjs";
import { copyProgramsForOtherUser } from "../../../support/other-user.ts";

// A leg is one run of the contract's cases, for one backend and one user.
// Each case runs in a process of its own, from a copy of the package, so that it can run as another user.

async function copyPackage(copy: string) {
  await build({
    entryPoints: ["test/activities/sandbox/contract/main.ts"],
    outfile: join(copy, "contract.js"),
    bundle: true,
    plugins: [directImports],
    format: "esm",
    platform: "node",
    alias: { "jsonc-parser": "jsonc-parser/lib/esm/main.js" },
    banner: { js: "const require = process.getBuiltinModule('node:module').createRequire(import.meta.url);" },
  });
  writeFileSync(join(copy, "package.json"), '{ "type": "module" }');
  cpSync("activities/sandbox/scripts", join(copy, "activities/sandbox/scripts"), { recursive: true });
  cpSync("activities/agents", join(copy, "activities/agents"), { recursive: true });
  cpSync("dist/bridge.mjs", join(copy, "dist/bridge.mjs"));
  const programs = await copyProgramsForOtherUser(copy, ["bwrap", "tmux", "socat"]);
  chmodSync(copy, 0o755);
  await execa("chmod", ["-R", "a+rX", copy]);
  return programs;
}

export interface Leg {
  leg: string;
  backend: string;
  cases: object;
  user?: { uid: number; gid: number };
  env?: NodeJS.ProcessEnv;
  /** The command that each case runs under. */
  wrapper?: readonly string[];
}

export function runLegs(legs: readonly Leg[]): void {
  // Test files share loaded modules, so a hook at the top of this one would serve only the first file to import it.
  const copy = realpathSync(mkdtempSync(join(tmpdir(), "holdfast-")));
  let programs: { node: string; PATH: string };
  beforeAll(async () => {
    programs = await copyPackage(copy);
  });
  afterAll(() => rmSync(copy, { recursive: true, force: true }));

  describe.each(legs)("$leg", ({ backend, cases, user, env, wrapper = [] }) => {
    test.concurrent.each(Object.keys(cases))("%s", async (name) => {
      const [command = "", ...args] = [...wrapper, programs.node, join(copy, "contract.js"), backend, name];
      const { all } = await execa(command, args, {
        ...user,
        cwd: copy,
        env: {
          PATH: programs.PATH,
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
