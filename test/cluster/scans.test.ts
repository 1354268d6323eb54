import { join } from "node:path";
import { expect, test } from "vitest";
import type { Finding } from "../../client/index.ts";
import { type TestFleet, testHome } from "../support/fleet.ts";
import { commitFiles } from "../support/repositories.ts";
import { HOLD, shellScanFleet } from "../support/scans.ts";
import { testCluster } from "./cluster.ts";
import { eventuallySlow } from "./servers.ts";

const cluster = testCluster("bucket");
const single = testHome();

const waitForRunEnd = (fleet: TestFleet, runId: string) =>
  eventuallySlow(async () => {
    const run = await fleet.holdfast.run(runId);
    expect(run.state).not.toBe("running");
    return run;
  });

const stableFields = (findings: Finding[]) =>
  findings.map(({ id, repo, rule, message, path, line, status }) => ({ id, repo, rule, message, path, line, status }));

test("three hosts share 60 repositories, one dies for good half-way, and the findings are a single host's", async () => {
  const folder = join(cluster.scratch, "repos");
  for (let index = 0; index < 60; index++) {
    const todo = Array.from({ length: 1 + (index % 3) }, (_, line) => `task ${line} of ${index}\n`).join("");
    commitFiles(join(folder, `repo-${String(index).padStart(2, "0")}`), { todo });
  }
  // Three busy hosts share two cores. The long timeout keeps a starved host from counting as lost, which would repeat
  // its scans.
  const keys = { repos: [`${folder}/*`], concurrency: 9, host_timeout: "45s" };
  const hosts = await Promise.all(["one", "two", "three"].map((name) => cluster.host(name)));
  const { fleet, starts, release } = await shellScanFleet(
    cluster.fleet,
    keys,
    `[ \${HOLDFAST_REPO#repo-} -lt 30 ] || ${HOLD}`,
  );

  const { runId } = await fleet.holdfast.scan("lint", { wait: false });
  await eventuallySlow(() => expect(starts()).toHaveLength(39));
  const [victim] = hosts.toSorted((a, b) => b.sessions().length - a.sessions().length);
  const cutOff = victim?.sessions() ?? [];
  expect(cutOff.length).toBeGreaterThanOrEqual(3);
  // These scans end before the heartbeats report a host's load, so only the whole run is spread evenly over the hosts,
  // and not each batch of nine.
  const journals = await Promise.all(starts().map((repo) => fleet.events(`lint/${repo}`)));
  const ready = journals.flat().filter(({ type }) => type === "sandbox:ready");
  const shares = hosts.map(({ name }) => ready.filter(({ host }) => host === name).length);
  expect(Math.min(...shares)).toBeGreaterThanOrEqual(4);
  await victim?.powerOff();
  release();

  const run = await waitForRunEnd(fleet, runId);
  expect(run.state).toBe("finished");
  expect(run.repos.map(({ outcome }) => outcome)).toEqual(Array(60).fill("scanned"));
  const names = cutOff.map((sessionId) => `repo-${sessionId.split("-").at(-1)}`);
  expect(
    starts()
      .filter((name, index, all) => all.indexOf(name) !== index)
      .sort(),
  ).toEqual(names.sort());
  for (const sessionId of cutOff) {
    const events = await fleet.events(sessionId);
    expect(events.map(({ seq }) => seq)).toEqual(events.map((_, index) => index + 1));
    expect(events.findLast(({ type }) => type === "sandbox:ready")).toMatchObject({ new: true });
    expect(events.findLast(({ type }) => type === "sandbox:ready")?.host).not.toBe(victim?.name);
  }

  const alone = await shellScanFleet(single.fleet, { ...keys, concurrency: 4 });
  await alone.fleet.holdfast.scan("lint");
  const findings = stableFields(await fleet.holdfast.findings());
  expect(findings).toHaveLength(120);
  expect(findings).toEqual(stableFields(await alone.fleet.holdfast.findings()));
  expect(await fleet.holdfast.runs()).toMatchObject([{ runId, state: "finished" }]);
});

test("a host that was cut off has its scanner stopped and its report refused, and a cancelled run does not wait for it", async () => {
  // The workflows need a second worker, which is never frozen.
  await cluster.host("bystander");
  const cutOff = await cluster.host("cut-off", { labels: ["rack"] });
  // Only the first start writes the finding `stale`, so a report from that start can be recognised.
  const script = `if mkdir "$NOTES/first"; then echo stale >> todo; fi; ${HOLD}`;
  const keys = { host: "rack", host_timeout: "1s" };
  const [moved, cancelled] = [
    await shellScanFleet(cluster.fleet, keys, script),
    await shellScanFleet(cluster.fleet, keys, HOLD),
  ];
  const cancelledLater = await shellScanFleet(cluster.fleet, keys, HOLD);
  const runIds: string[] = [];
  for (const { fleet, api, starts } of [moved, cancelled, cancelledLater]) {
    commitFiles(api, { todo: "real\n" });
    runIds.push((await fleet.holdfast.scan("lint", { wait: false })).runId);
    await eventuallySlow(() => expect(starts()).toHaveLength(1));
  }
  cutOff.freeze();
  moved.release();
  expect(await cancelled.fleet.holdfast.cancel(runIds[1] ?? "")).toMatchObject({ repos: [{ outcome: "cancelled" }] });
  await moved.fleet.until("lint/api", { host: null, note: expect.stringContaining("label rack") });

  await cancelledLater.fleet.until("lint/api", { host: null });
  expect(await cancelledLater.fleet.holdfast.cancel(runIds[2] ?? "")).toMatchObject({
    repos: [{ outcome: "cancelled" }],
  });

  // No other host has the label, so the scan returns to this one, and must find nothing left of its first attempt.
  cutOff.thaw();
  expect(await waitForRunEnd(moved.fleet, runIds[0] ?? "")).toMatchObject({ repos: [{ outcome: "scanned" }] });
  expect(moved.starts()).toHaveLength(2);
  expect(await moved.fleet.holdfast.findings()).toMatchObject([{ message: "real" }]);
  await eventuallySlow(() => expect(cutOff.sessions()).toEqual([]));
});

test("a fix whose host dies for good starts over on another, and its patch is verified", async () => {
  const hosts = await Promise.all(["east", "west"].map((name) => cluster.host(name, { labels: ["pair"] })));
  const fix = { run: `echo fixer >>"$NOTES/starts"; ${HOLD}; : >todo`, verify: "test -e todo", host_timeout: "8s" };
  const { fleet, api, starts, release } = await shellScanFleet(cluster.fleet, { fix, host: "pair" });
  commitFiles(api, { todo: "one\n" });
  await fleet.holdfast.scan("lint");
  const fixing = fleet.holdfast.fix("lint", { yes: true });
  await eventuallySlow(() => expect(starts()).toContain("fixer"));
  const { host } = await fleet.until("lint/api@fix", { state: "running" });
  await hosts.find(({ name }) => name === host)?.powerOff();
  await eventuallySlow(() => expect(starts().filter((line) => line === "fixer")).toHaveLength(2));
  release();
  expect((await fixing).repos).toMatchObject([{ outcome: "verified", files: [{ path: "todo" }] }]);
});
