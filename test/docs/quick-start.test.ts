import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { quote } from "shell-quote";
import { expect, test } from "vitest";
import { BIN, testHome } from "../support/fleet.ts";
import { type Block, blocksOf, readPage } from "./manual.ts";

const { home, scratch } = testHome();

interface Step {
  command: string;
  output: string;
}

function stepsOf({ heading, language, text }: Block): Step[] {
  // `npm link` would change this machine. The link below stands for it, and test/package/ installs for real.
  if (heading === "Install") return [];
  if (language === "yaml") return [{ command: `echo ${quote([text])} > holdfast.yaml`, output: "" }];
  expect(language).toBe("console");
  const [, ...steps] = `${text}\n`.split(/^\$ /m);
  return steps.map((step) => ({ command: step.replace(/\n.*/s, ""), output: step.replace(/^.*\n/, "") }));
}

/** `…` alone stands for any lines, and in a line for any text. */
const patternOf = (output: string): RegExp =>
  new RegExp(
    `^${output
      .replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")
      .replace(/^…\n/gm, "(?:.*\n)*")
      .replaceAll("…", ".+")}$`,
  );

test("the quick start's commands, run in one shell, print what it says", async () => {
  const steps = blocksOf(readPage("docs/quick-start.md")).flatMap(stepsOf);
  const [bin, user] = [join(scratch, "bin"), join(scratch, "user")];
  for (const folder of [bin, user]) mkdirSync(folder);
  symlinkSync(BIN, join(bin, "holdfast"));
  // Without what npm adds, since a reader's shell does not have it.
  const path = (process.env.PATH ?? "").split(":").filter((folder) => !folder.endsWith("node_modules/.bin"));

  const script = steps.map(({ command }) => `${command}\ncode=$?; printf '\\0%s\\0' $code; (exit $code)`).join("\n");
  const { stdout } = await execa("bash", ["-c", `exec 2>&1\n${script}`], {
    env: {
      PATH: [bin, ...path].join(":"),
      HOME: user,
      XDG_CACHE_HOME: process.env.XDG_CACHE_HOME,
      HOLDFAST_HOME: home.root,
    },
    extendEnv: false,
    stdin: "ignore",
    reject: false,
  });

  const results = stdout.split("\0");
  expect(steps.map(({ command }) => command)).toContain("holdfast up");
  for (const [index, { command, output }] of steps.entries()) {
    expect(results[2 * index], command).toMatch(patternOf(output));
    if (steps[index + 1]?.command !== "echo $?") expect(results[2 * index + 1], command).toBe("0");
  }
});
