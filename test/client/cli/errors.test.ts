import { once } from "node:events";
import { existsSync, readdirSync, writeFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { join } from "node:path";
import { expect, test } from "vitest";
import { connect } from "../../../client/index.ts";
import { testHome } from "../../support/fleet.ts";

// No test here may start an engine, or make this home.
const { home, scratch, fleet: newFleet } = testHome();
const seats = { a: { run: "sleep 600" } };

test.each(["check", "up"])(
  "%s exits 2 on a bad fleet file with file, line and cause, and creates nothing",
  async (verb) => {
    const fleet = await newFleet({});
    writeFileSync(fleet.file, "fleet: bad\nseats:\n  a:\n    run: sleep 600\n    restrat: never\n");
    const before = readdirSync(scratch, { recursive: true });
    const { exitCode, stdout, stderr } = await fleet.cli([verb]);
    expect([exitCode, stdout]).toEqual([2, ""]);
    expect(stderr).toMatch(/holdfast\.yaml:5\b.*restrat.*restart/s);
    expect(readdirSync(scratch, { recursive: true })).toEqual(before);
  },
);

test.each([
  [["up", "nobody", "--json"], "not-found", "no seat named nobody"],
  [["up", "--nonsense", "--json"], "usage", "--nonsense"],
  [["--json", "nonsense"], "usage", "nonsense"],
  [["logs", "--json"], "usage", "name"],
  [["rm", "a", "--json"], "usage", "--yes"],
  [["ps", "--fleet", "../x", "--json"], "usage", "not the name of a fleet"],
])("%j prints its error as JSON, and exits 2", async (args, code, cause) => {
  const result = await (await newFleet({ seats })).cli(args);
  expect(result.json()).toEqual({ error: { code, message: expect.stringContaining(cause) } });
  expect(result.stderr).toContain(cause);
  expect([result.exitCode, existsSync(home.root)]).toEqual([2, false]);
});

test("a server that cannot be reached is an error that names it, and no engine is started in its place", async () => {
  const server = createServer();
  await once(server.listen(0, "127.0.0.1"), "listening");
  const address = `127.0.0.1:${(server.address() as AddressInfo).port}`;
  await once(server.close(), "close");
  const [key, root] = [join(scratch, "key"), join(scratch, "cluster-home")];
  writeFileSync(key, "ab".repeat(32), { mode: 0o600 });

  const env = { TEMPORAL_ADDRESS: address, HOLDFAST_KEY_FILE: key, HOLDFAST_HOME: root };
  const result = await (await newFleet({ seats })).cli(["up", "--json"], { env });
  expect([result.exitCode, result.json().error.code]).toEqual([1, "server-unreachable"]);
  expect(result.stderr).toContain(`${address} cannot be reached`);
  expect(existsSync(join(root, "engine"))).toBe(false);
});

test("the library starts no engine", async () => {
  const { file, env } = await newFleet({ seats });
  const holdfast = await connect({ file, env, home: join(scratch, "library-home") });
  await expect(holdfast.ps()).rejects.toMatchObject({ code: "engine-not-running" });
  await expect(holdfast.up()).rejects.toMatchObject({ code: "engine-not-running" });
  expect(await holdfast.engine.status()).toMatchObject({ running: false, supervisorPid: null });
  await holdfast.close();
});
