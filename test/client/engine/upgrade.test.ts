import { cpSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { supersedes } from "../../../activities/host/build.ts";
import { agentPids, testHome } from "../../support/fleet.ts";
import { agentSeat } from "../../support/presets.ts";

const { scratch, fleet: newFleet } = testHome();

test.each([
  ["0.10.0", "a", "0.9.0", true],
  ["0.9.0", "b", "0.10.0", false],
  ["1.0.0", "b", "1.0.0", true],
  ["1.0.0", "a", "1.0.0", false],
  ["1.0.0", "b", "1.0.0-rc.1", true],
  ["1.0.0-rc.1", "b", "1.0.0", false],
  ["1.0.0-rc.2", "b", "1.0.0-rc.10", false],
  ["1.1.0-rc.1", "b", "1.0.0", true],
])("%s of code %s takes the place of %s of code a: %s", (version, digest, running, expected) => {
  expect(supersedes({ version, digest }, { version: running, digest: "a" })).toBe(expected);
});

test("a newer Holdfast replaces the worker under a live seat, and an older one does not", async () => {
  const fleet = await newFleet({ seats: { a: agentSeat() } });
  const [{ sessionId } = expect.unreachable()] = await fleet.holdfast.up();
  const [before, agent] = [await fleet.holdfast.engine.status(), agentPids(sessionId)];

  const newer = join(scratch, "newer");
  const manifest = JSON.parse(readFileSync("package.json", "utf8"));
  // Other tests make and remove folders in dist/.
  for (const path of manifest.files)
    cpSync(path, join(newer, path), { recursive: true, filter: (file) => !file.includes("dist/test-") });
  writeFileSync(join(newer, "package.json"), JSON.stringify({ ...manifest, version: "999.0.0" }));
  symlinkSync(resolve("node_modules"), join(newer, "node_modules"));
  const ps = () =>
    execa(process.execPath, [join(newer, "dist/holdfast.cjs"), "ps"], {
      cwd: fleet.dir,
      env: fleet.env,
      extendEnv: false,
    });
  const outputs = await Promise.all([ps(), ps()]);
  expect(outputs.filter(({ stderr }) => stderr.includes("Upgrading the engine"))).toHaveLength(1);

  const after = await fleet.holdfast.engine.start();
  expect(after).toMatchObject({ running: true, serverPid: before.serverPid });
  await fleet.holdfast.send("a", "still there?", { wait: true });
  for (const pid of [after.workerPid, after.supervisorPid])
    expect(readFileSync(`/proc/${pid}/cmdline`, "utf8")).toContain(newer);
  expect(agentPids(sessionId)).toEqual(agent);
  expect(await fleet.status("a")).toMatchObject({ state: "running", restarts: 0 });
});
