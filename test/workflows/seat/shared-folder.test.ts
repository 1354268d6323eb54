import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { eventually, sharedHome, testHome } from "../../support/fleet.ts";
import { commitFiles, git, writeFiles } from "../../support/repositories.ts";

const { fleet: newFleet } = sharedHome();
const ownEngine = testHome();
const stoppedEngine = testHome();

const IDLE = "echo up >>launches; sleep 1000";
const inWork = { seats: { a: { run: IDLE, dir: "work", setup: ["echo ran >>setup.log"] } } };

function replace(folder: string): void {
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder);
}

describe.concurrent("a seat whose dir is replaced", () => {
  test("moves to the new folder with its setup, and says so while there is none", async () => {
    const fleet = await newFleet(inWork);
    const work = join(fleet.dir, "work");
    const hasMoved = () =>
      expect([fleet.lines("work/setup.log"), fleet.lines("work/launches")]).toEqual([["ran"], ["up"]]);
    replace(work);
    await fleet.holdfast.up();
    await eventually(hasMoved);
    replace(work);
    await eventually(hasMoved);

    rmSync(work, { recursive: true });
    await fleet.until("a", { note: expect.stringContaining(`${work} is missing`) });
    symlinkSync(fleet.env.HOME, work);
    await fleet.until("a", { note: expect.stringContaining(`a link to ${fleet.env.HOME}`) });
    rmSync(work);
    mkdirSync(work);
    await eventually(hasMoved);
    await fleet.until("a", { state: "running", note: null });
  });

  test("moves too where that is the default one, with new guards", async () => {
    const fleet = await newFleet({ seats: { a: { run: IDLE, setup: ["echo ran >>setup.log"] } } });
    await fleet.holdfast.up();
    await eventually(() => expect(fleet.lines("launches")).toEqual(["up"]));
    renameSync(fleet.dir, `${fleet.dir}.old`);
    mkdirSync(fleet.dir);
    await eventually(() => expect([fleet.lines("setup.log"), fleet.lines("launches")]).toEqual([["ran"], ["up"]]));
    expect(readdirSync(fleet.dir)).toContain(".git");
  });

  test("while it is stopped runs its setup again, but not after a reboot or an upgrade", async () => {
    const fleet = await newFleet(inWork);
    const restartAfter = async (change: () => void): Promise<string[]> => {
      await fleet.holdfast.down();
      change();
      await fleet.holdfast.up();
      return fleet.lines("work/setup.log");
    };
    replace(join(fleet.dir, "work"));
    await fleet.holdfast.up();
    expect(await restartAfter(() => replace(join(fleet.dir, "work")))).toEqual(["ran"]);

    const record = join(dirname(await fleet.homeOf("a")), "folder");
    const renumbered = { ...JSON.parse(readFileSync(record, "utf8")), device: "another/1", number: "1" };
    expect(await restartAfter(() => writeFileSync(record, JSON.stringify(renumbered)))).toEqual(["ran"]);
    expect(await restartAfter(() => rmSync(record))).toEqual(["ran"]);
  });
});

describe.concurrent("a guard that lapses", () => {
  test("in an explicit dir is told by `ps` and `up`, until the seat restarts", async () => {
    const fleet = await newFleet({ seats: { a: { run: "sleep 1000", dir: "." } } });
    commitFiles(fleet.dir, {});
    await fleet.holdfast.up();
    commitFiles(fleet.dir, { file: "" });
    git(fleet.dir, "config", "branch.main.remote", "origin");

    expect((await fleet.status("a")).note).toMatch(/: \.git\/config\. .* holdfast up --restart a$/);
    for (const command of ["ps", "up"]) expect((await fleet.cli([command])).stdout).toContain(".git/config");
    expect(await fleet.holdfast.up({ seats: ["a"], restart: true })).toMatchObject([{ state: "running", note: null }]);
  });

  test("while no worker runs is put back by the next one", async () => {
    const fleet = await ownEngine.fleet({ seats: { a: { run: IDLE } } });
    await fleet.holdfast.up();
    await eventually(() => expect(fleet.lines("launches")).toHaveLength(1));
    await fleet.cli(["engine", "stop"]);
    rmSync(join(fleet.dir, ".git"), { recursive: true });
    await fleet.cli(["engine", "start"]);
    await eventually(() => expect(fleet.lines("launches")).toHaveLength(2));
    expect(existsSync(join(fleet.dir, ".git"))).toBe(true);
  });

  test("while the engine is stopped leaves nothing planted, and `ps` and `up` tell what was disabled", async () => {
    const fleet = await stoppedEngine.fleet({ seats: { a: { run: IDLE } } });
    const hooks = join(fleet.dir, ".githooks");
    commitFiles(fleet.dir, { ".githooks/pre-commit": "true" });
    git(fleet.dir, "config", "core.hooksPath", ".githooks");
    await fleet.holdfast.up();
    await eventually(() => expect(fleet.lines("launches")).toHaveLength(1));
    await fleet.cli(["engine", "stop"]);

    // The hook is there from the start, since a seat would be ended before it could be sure to write one.
    writeFiles(`${hooks}.new`, { "pre-commit": "true", "post-commit": "planted" });
    rmSync(join(hooks, "pre-commit"));
    renameSync(`${hooks}.new`, hooks);
    const disabled = expect.stringMatching(/^post-commit\.disabled-/);
    await eventually(() => expect(readdirSync(hooks).sort()).toEqual([disabled, "pre-commit"]));
    for (const command of ["up", "ps"]) expect((await fleet.cli([command])).stdout).toContain("post-commit.disabled-");
  });

  test("in the default folder is put back by a new boot, and nothing is left after a stop", async () => {
    const fleet = await newFleet({ seats: { a: { run: IDLE }, b: { run: "sleep 1000" } } });
    const before = readdirSync(fleet.dir);
    const plant = async () => (await fleet.cli(["exec", "a", "--", "git", "init"])).exitCode;
    await fleet.holdfast.up();
    await eventually(() => expect(fleet.lines("launches")).toHaveLength(1));
    await fleet.holdfast.down(["b"]);
    expect(await plant()).not.toBe(0);

    rmSync(join(fleet.dir, ".git"), { recursive: true });
    await eventually(() => expect(fleet.lines("launches")).toHaveLength(2));
    expect(await plant()).not.toBe(0);
    expect(existsSync(join(fleet.dir, ".git/HEAD"))).toBe(false);

    await fleet.holdfast.down();
    expect(await plant()).not.toBe(0);
    expect(readdirSync(fleet.dir)).toEqual([...before, "launches"].sort());
  });
});
