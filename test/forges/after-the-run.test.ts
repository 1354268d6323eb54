import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { collectGarbage } from "../../activities/gc/index.ts";
import { DAY_MS } from "../../activities/platform/index.ts";
import { openHost } from "../../activities/store/index.ts";
import type { Notification } from "../../workflows/contract/index.ts";
import { testHome } from "../support/fleet.ts";
import { startGitea } from "../support/gitea.ts";
import { commitFiles, writeFiles } from "../support/repositories.ts";
import { PRINT_REPORT } from "../support/shell-scanner.ts";

const { home, scratch, temporal, fleet: newFleet } = testHome();

test("a patch outlasts gc while it awaits its decision, and a receiver is told how publishing went", async () => {
  const gitea = await startGitea();
  onTestFinished(gitea.stop);
  commitFiles(join(scratch, "code"), { todo: "private words\n" });
  for (const name of ["acme/api", "acme/web"]) {
    await gitea.createRepo(name);
    await gitea.push(join(scratch, "code"), name);
  }
  const fleet = await newFleet({});
  writeFiles(fleet.dir, { token: gitea.token });
  const repos = ["api", "web"].map((name) => `${gitea.url}/acme/${name}.git`);
  fleet.write({
    secrets: { FORGE_TOKEN: { file: "./token" } },
    forges: [{ type: "gitea", url: gitea.url, token: "FORGE_TOKEN" }],
    notify: [{ command: "cat >> told", severity: "critical" }],
    scans: { lint: { run: PRINT_REPORT, repos, fix: { run: ": > todo", verify: "true" } } },
  });
  const { holdfast } = fleet;
  const told = (): Notification[] => fleet.lines("told").map((line) => JSON.parse(line));
  const scan = await holdfast.scan("lint");
  const [waiting, last] = [await holdfast.fix("lint"), await holdfast.fix("lint")];
  await expect.poll(() => told().map(({ decision }) => decision?.reason)).toEqual(["publish", "publish"]);
  expect(told()[0]?.text).toContain("This command passes: true");

  // An unused configuration would be removed by the second collection.
  const host = await openHost({ home: home.root }, {});
  const collectAfter = (days: number) =>
    temporal((client) => collectGarbage(host, client, { now: Date.now() + days * DAY_MS, seats: false }));
  for (const days of [90, 92]) await collectAfter(days);
  expect(await holdfast.runs()).toMatchObject([last, waiting, scan].map(({ runId }) => ({ runId })));

  await gitea.api("DELETE", "/repos/acme/web");
  for (const { id } of await holdfast.decisions()) await holdfast.decide({ decision: id, choice: "publish" });
  const headlines = () => told().flatMap(({ run, text }) => (run ? text.split("\n", 1) : []));
  await expect
    .poll(() => headlines().sort())
    .toEqual([`[${fleet.name}] lint: 1 fix failed.`, `[${fleet.name}] lint: 1 pull request opened or updated.`]);
  expect(fleet.lines("told").join()).toContain(`${gitea.url}/acme/api/pulls/1`);
  expect(fleet.lines("told").join()).not.toContain("private words");

  // The patch that could not be published keeps its run.
  await expect.poll(() => holdfast.ps()).toEqual([]);
  expect((await collectAfter(94)).runs).toEqual([]);
});
