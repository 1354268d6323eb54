import { cpSync, existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { expect, onTestFinished, test } from "vitest";
import { scratchFolder } from "../support/engine-home.ts";
import { allProcesses } from "../support/processes.ts";

function startDemo([program = "", ...args]: string[], { cwd = ".", env = {} } = {}) {
  const tmp = scratchFolder();
  const demo = execa(program, args, {
    cwd,
    env: { ...env, TMPDIR: tmp, NO_COLOR: "1" },
    all: true,
    reject: false,
    forceKillAfterDelay: false,
  });
  onTestFinished(async () => {
    demo.kill();
    await demo;
  });
  const leftBehind = () => [
    ...readdirSync(tmp),
    ...allProcesses().flatMap(({ argv, env }) => ([...argv, ...env].join().includes(tmp) ? [argv.join(" ")] : [])),
  ];
  return { demo, leftBehind };
}

test("on a fresh clone with an empty cache, `npm start` scans, survives a kill, asks, fixes, and leaves nothing", async () => {
  const [clone, cache] = [scratchFolder(), scratchFolder()];
  const { stdout } = await execa("git", ["ls-files", "-z", "--cached", "--others", "--exclude-standard"]);
  for (const file of stdout.split("\0").filter(existsSync)) cpSync(file, join(clone, file));
  const { demo, leftBehind } = startDemo(["npm", "start"], { cwd: clone, env: { XDG_CACHE_HOME: cache } });
  const { exitCode, all } = await demo;
  expect(exitCode, all).toBe(0);
  expect(all).toMatch(/js:\d+ .*kill -9.*I remember \["The door code.*approve-fresh notes.*I remember \[\]/s);
  expect(all).toMatch(/holdfast fix lint.*shop +verified.*--patch\ndiff --git.*\n-.*\/\^HALF\/.*\n\+.*startsWith/s);
  expect(leftBehind()).toEqual([]);
});

test("the demo leaves nothing behind when it is interrupted with a seat running", async () => {
  const { demo, leftBehind } = startDemo([process.execPath, "scripts/demo.mjs"]);
  demo.stdout.on("data", (text) => String(text).includes("$ holdfast send") && demo.kill("SIGINT"));
  expect((await demo).exitCode).toBe(130);
  expect(leftBehind()).toEqual([]);
});
