// Scans of an organisation on a real Gitea and on the stand-in for GitHub, through the command and a real engine.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { globSync } from "tinyglobby";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { eventually, testHome } from "../support/fleet.ts";
import { startGitHubStandIn } from "../support/github-stand-in.ts";
import { writeFiles } from "../support/repositories.ts";
import { PRINT_REPORT } from "../support/shell-scanner.ts";
import { startGiteaForge } from "../support/test-forge.ts";
import { startFront } from "./front.ts";

const { home, fleet: newFleet } = testHome();
let server: Awaited<ReturnType<typeof startGiteaForge>>;

beforeAll(async () => {
  server = await startGiteaForge();
  for (const name of ["acme/web", "acme/api", "acme/old", "other/copy", "other/tool"]) {
    await server.createRepo(name, { isEmpty: true });
    await server.gitea.api("POST", `/repos/${name}/contents/todo`, { content: btoa(`${name}\n`) });
  }
  await server.archive("acme/old");
  await server.fork("other/copy", "acme");
});
afterAll(() => server.stop());

const fleetKeys = (url: string, source: object, keys: object = {}): object => ({
  secrets: { FORGE_TOKEN: source },
  forges: [{ type: "gitea", url, token: "FORGE_TOKEN" }],
  scans: { lint: { run: PRINT_REPORT, rescan: "changed", orgs: [`${url}/Acme/`], ...keys } },
});
const outcomes = ({ repos }: { repos: { name: string; outcome: string }[] }): string[] =>
  repos.map(({ name, outcome }) => `${name} ${outcome}`);

test("each run lists anew and clones with the token, which is read once and stays out of all else", async () => {
  const { url, token } = server;
  const source = { command: `echo >> ../reads; cat ../token` };
  const keys = { repos: [`${url}/other/tool`, `${url}/ACME/WEB`], emit_config: true, setup: ["env; cat .git/config"] };
  const fleet = await newFleet(fleetKeys(url, source, keys));
  writeFiles(join(fleet.dir, ".."), { token });
  const first = await fleet.holdfast.scan("lint");
  expect(outcomes(first)).toEqual(["tool scanned", "WEB scanned", "api scanned"]);
  // The command checks the token, and the worker reads it.
  expect(fleet.lines("../reads")).toHaveLength(2);

  await server.rename("acme/api", "service");
  fleet.write(fleetKeys(url, source, { ...keys, orgs: [{ url: `${url}/acme`, archived: true, forks: true }] }));
  const second = await fleet.holdfast.scan("lint");
  expect(outcomes(second)).toEqual([
    "tool unchanged",
    "WEB unchanged",
    "copy scanned",
    "old scanned",
    "service scanned",
  ]);
  expect(second.repos.at(-1)?.findings).toMatchObject({ total: 1, new: 0 });

  const files = globSync("**", { cwd: home.root, dot: true, absolute: true });
  expect(files.filter((file) => readFileSync(file).includes(token))).toEqual([]);
});

test("an empty or refused token fails the scan, and doctor names it", async () => {
  const fleet = await newFleet(fleetKeys(server.url, { env: "FORGE_TOKEN" }));
  const refused = await fleet.cli(["scan", "lint"], { env: { FORGE_TOKEN: "dummy-wrong" } });
  expect(refused.exitCode).toBe(1);
  expect(refused.stdout + refused.stderr).toContain("refused the token FORGE_TOKEN");
  expect((await fleet.cli(["doctor"])).stdout).toContain("refused the token FORGE_TOKEN");
  const empty = await fleet.cli(["scan", "lint"], { env: { FORGE_TOKEN: "" } });
  expect(empty.stderr).toContain("The secret FORGE_TOKEN cannot be read: it is empty");
});

test("a token's file is hidden from the scan of a plain folder", async () => {
  const run = `ls > todo; ${PRINT_REPORT}`;
  const fleet = await newFleet(fleetKeys(server.url, { file: "code/token" }, { run, orgs: [], repos: ["./code"] }));
  writeFiles(fleet.dir, { "code/token": server.token, "code/main.js": "" });
  await fleet.holdfast.scan("lint");
  expect((await fleet.holdfast.findings({ scan: "lint" })).map(({ message }) => message).sort()).toEqual([
    "main.js",
    "todo",
  ]);
});

test("on GitHub, a listed repository is scanned and gets a pull request", async () => {
  const github = await startGitHubStandIn();
  onTestFinished(github.stop);
  await github.createRepo("acme/api");
  const run = `grep acme README.md > todo; ${PRINT_REPORT.replace('"uri":"todo"', '"uri":"README.md"')}`;
  const fix = { run: "echo fixed > README.md", verify: "true", publish: "auto" };
  const forges = [{ type: "github", url: github.url, token: "FORGE_TOKEN" }];
  const keys = { ...fleetKeys(github.url, { env: "FORGE_TOKEN" }, { run, fix }), forges };
  const fleet = await newFleet(keys, { FORGE_TOKEN: github.token });
  expect((await fleet.cli(["fix", "lint", "--dry-run", "--json", "--yes"])).json().repos).toMatchObject([
    { name: "api" },
  ]);
  expect(outcomes(await fleet.holdfast.scan("lint"))).toEqual(["api scanned"]);
  expect((await fleet.holdfast.fix("lint", { yes: true })).repos).toMatchObject([
    { outcome: "published", pullRequest: `${github.url}/acme/api/pull/1` },
  ]);
  expect(github.violations).toEqual([]);
});

test("a long Retry-After is shown, and outlasts the engine", async () => {
  const front = await startFront(server.url);
  front.intercept = ({ response }) => response.writeHead(429, { "retry-after": "3600" }).end();
  const fleet = await newFleet(fleetKeys(front.url, { env: "FORGE_TOKEN" }), { FORGE_TOKEN: server.token });
  async function startAndSeeWait(): Promise<void> {
    const { runId } = await fleet.holdfast.scan("lint", { wait: false });
    await eventually(async () => expect((await fleet.cli(["runs", runId])).stdout).toContain("no more requests until"));
  }
  await startAndSeeWait();
  for (const verb of ["stop", "start"]) expect((await fleet.cli(["engine", verb])).exitCode).toBe(0);
  await startAndSeeWait();
  expect(front.seen).toHaveLength(1);
});
