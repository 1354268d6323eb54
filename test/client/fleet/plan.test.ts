// The other files here give a workflow its plan directly. This one shows that a fleet file's keys produce those plans.
import { randomBytes } from "node:crypto";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createSealer, locateHome } from "../../../activities/home/index.ts";
import { savePlan } from "../../../activities/sessions/index.ts";
import { folderStore } from "../../../activities/store/index.ts";
import { project, scan, seat } from "../config/project.ts";

async function planOf(yaml: string) {
  const { dir, load } = project(yaml);
  const home = locateHome(join(dir, "../state"));
  const { seats, scans } = await load();
  const [config = expect.unreachable()] = [...seats, ...scans];
  return savePlan({ home, store: folderStore(home.store), sealer: createSealer(randomBytes(32)) }, config);
}

test.for<[string, object]>([
  ["restart: always", { restart: "always" }],
  ["restart: never", { restart: "never" }],
  ["when_unresumable: fresh", { whenUnresumable: "fresh" }],
  ["when_unresumable: stop", { whenUnresumable: "stop" }],
  ["decision_timeout: 1s", { decisionTimeoutMs: 1000 }],
  ["setup: [{ run: x, retry_interrupted: false }]", { steps: [{ retryInterrupted: false }] }],
  [
    "setup: [{ name: warm, run: x, background: true }, { run: y, needs: warm, required: true }]",
    {
      steps: [
        { name: "warm", background: true, required: true },
        { background: false, required: true, needs: ["warm"] },
      ],
    },
  ],
])("a seat's `%s` is in its plan", async ([line, plan]) => {
  expect(await planOf(seat("agent: claude", line))).toMatchObject(plan);
});

test("a scan's `when_unresumable` is in its plan", async () => {
  const yaml = scan("agent: claude", "prompt: Look.", "repos: [.]", "when_unresumable: stop");
  expect(await planOf(yaml)).toMatchObject({ whenUnresumable: "stop" });
});
