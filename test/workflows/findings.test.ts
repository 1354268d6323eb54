import { join } from "node:path";
import { describe, expect, test } from "vitest";
import type { Finding } from "../../client/index.ts";
import { sharedHome } from "../support/fleet.ts";
import { sarifOfSize } from "../support/reports.mjs";
import { commitFiles } from "../support/repositories.ts";

const { fleet: newFleet } = sharedHome();

describe.concurrent("findings", () => {
  test("a suppressed finding is in no list, count or gate, whatever becomes of the scan's list", async () => {
    const scans = (...repos: string[]) => ({ scans: { lint: { scanner: "oxlint", repos } } });
    const fleet = await newFleet(scans("./one/api"));
    const { holdfast, cli } = fleet;
    for (const owner of ["one", "two"]) commitFiles(join(fleet.dir, owner, "api"), { "a.js": "debugger;\n" });
    await holdfast.scan("lint");
    const [id = ""] = (await holdfast.findings()).map((finding) => finding.id);

    expect((await cli(["suppress", id.slice(0, 8), "--reason", "meant"])).stdout).toContain(`${id} is suppressed`);
    const gate = await cli(["scan", "lint", "--fail-on", "note", "--json"]);
    expect([gate.exitCode, gate.json().repos]).toMatchObject([0, [{ outcome: "unchanged", findings: { total: 0 } }]]);
    const listed = await cli(["findings", "--status", "suppressed", "--fail-on", "note", "--format", "csv"]);
    expect(listed).toMatchObject({ exitCode: 0, stdout: expect.stringMatching(/a.js,1,suppressed,[^,]*,meant,low,/) });

    fleet.write(scans("./two/api", "./one/api"));
    expect((await holdfast.scan("lint")).repos).toMatchObject([
      { name: "two/api", findings: { total: 1, new: 1 } },
      { name: "one/api", findings: { total: 0, new: 0, fixed: 0 } },
    ]);
    fleet.write(scans("./one/api"));
    await holdfast.scan("lint");
    expect(await holdfast.findings()).toEqual([]);

    const undone: Finding = (await cli(["suppress", id, "--undo", "--json"])).json();
    expect(undone).toMatchObject({ id, status: "open" });
    const sarif = await cli(["findings", "--format", "sarif", "--fail-on", "warning"]);
    expect([sarif.exitCode, sarif.json().runs]).toMatchObject([4, [{ results: [{ baselineState: "unchanged" }] }]]);
  });

  test("a large report is read, and one that is hostile or over the limit fails alone and closes nothing", async () => {
    const run = "sh ./scan.sh";
    const fleet = await newFleet({ scans: { lint: { run, repos: ["./api"] } } });
    const { report, files, count } = sarifOfSize(2 ** 20);
    const scan = async (script: string) => {
      commitFiles(join(fleet.dir, "api"), { ...files, "report.json": report, "scan.sh": script });
      return (await fleet.holdfast.scan("lint")).repos[0];
    };
    expect(await scan("cat report.json")).toMatchObject({ outcome: "scanned", findings: { total: count, new: count } });
    for (const [script, cause] of [
      ["head -c 2000000 /dev/zero | tr '\\0' '['", "nested more than"],
      ['truncate -s 129M "$HOLDFAST_OUT/a.sarif"', "over the limit of 128 MiB"],
      ["truncate -s 129M /dev/stdout; sleep infinity", "What it printed is over the limit"],
    ] as const) {
      expect(await scan(script)).toMatchObject({ outcome: "failed", error: expect.stringContaining(cause) });
    }
    expect(await fleet.holdfast.findings({ statuses: ["new"] })).toHaveLength(count);
  });
});
