import { readdirSync } from "node:fs";
import { execa } from "execa";
import { expect, onTestFinished, test } from "vitest";
import { scratchFolder } from "../support/engine-home.ts";
import { allProcesses } from "../support/processes.ts";

function startDemo() {
  const tmp = scratchFolder();
  const demo = execa(process.execPath, ["scripts/demo.mjs"], {
    env: { TMPDIR: tmp, NO_COLOR: "1" },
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

test("the demo scans, survives a kill, asks before starting fresh, and leaves nothing behind", async () => {
  const { demo, leftBehind } = startDemo();
  const { exitCode, all } = await demo;
  expect(exitCode, all).toBe(0);
  expect(all).toMatch(/js:\d+ .*kill -9.*I remember \["The door code.*approve-fresh notes.*I remember \[\]/s);
  expect(leftBehind()).toEqual([]);
});

test("the demo leaves nothing behind when it is interrupted with a seat running", async () => {
  const { demo, leftBehind } = startDemo();
  demo.stdout.on("data", (text) => String(text).includes("$ holdfast send") && demo.kill("SIGINT"));
  expect((await demo).exitCode).toBe(130);
  expect(leftBehind()).toEqual([]);
});
