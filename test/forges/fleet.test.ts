// Whole fix runs, with a real engine, oxlint and a real Gitea. publishing.test.ts has the finer rules.

import { EventEmitter, once } from "node:events";
import { request } from "node:http";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { afterAll, beforeAll, expect, test } from "vitest";
import { mapConcurrently } from "../../activities/platform/index.ts";
import type { FixRun } from "../../client/index.ts";
import { killEngine } from "../support/engine-home.ts";
import { eventually, type TestFleet, testHome } from "../support/fleet.ts";
import { type Gitea, startGitea } from "../support/gitea.ts";
import { serve } from "../support/proxies.ts";
import { commitFiles, git } from "../support/repositories.ts";

const { home, scratch, fleet: newFleet } = testHome();
let gitea: Gitea;

beforeAll(async () => {
  gitea = await startGitea();
});
afterAll(() => gitea.stop());

const FLAWED = "export function run() {\n  debugger;\n  return 1;\n}\n";
const MEND = "sed -i '/debugger\\|eval/d' *.js";

interface Pull {
  state: string;
  body: string;
  head: { sha: string };
}

const pullsOf = (fullName: string) => gitea.api<Pull[]>("GET", `/repos/${fullName}/pulls?state=all`);
const outcomesOf = ({ repos }: FixRun) => Object.fromEntries(repos.map(({ name, outcome }) => [name, outcome]));
const namesWith = ({ repos }: FixRun, wanted: string) =>
  repos.filter(({ outcome }) => outcome === wanted).map(({ name }) => name);

async function createProject(fullName: string, code = FLAWED, isPublic = false): Promise<void> {
  await gitea.createRepo(fullName, { isPublic });
  await pushFiles(fullName, { "a.js": code });
}

async function pushFiles(fullName: string, files: Record<string, string>): Promise<void> {
  commitFiles(join(scratch, fullName), files);
  await gitea.push(join(scratch, fullName), fullName);
}

function createFleet(forgeUrl: string, owner: string, fix: object): Promise<TestFleet> {
  const keys = {
    secrets: { FORGE_TOKEN: { env: "FORGE_TOKEN" } },
    forges: [{ type: "gitea", url: forgeUrl, token: "FORGE_TOKEN" }],
    scans: { lint: { scanner: "oxlint", orgs: [`${forgeUrl}/${owner}`], concurrency: 4, fix } },
  };
  return newFleet(keys, { FORGE_TOKEN: gitea.token });
}

/**
 * The worker is killed at the first request that matches: before Gitea gets it, or after Gitea has acted on it. A `late`
 * request reaches Gitea only once the next worker has seen that there is no pull request.
 */
interface Trap {
  request: RegExp;
  when: "before" | "after" | "late";
}

/** Starts a proxy for Gitea that springs the traps in order, and logs the writes that it passes on. */
async function startKillingProxy() {
  const traps: Trap[] = [];
  const writes: string[] = [];
  const answered = new EventEmitter();
  const address = await serve(async (incoming, response) => {
    const { method, url = "", headers } = incoming;
    const line = `${method} ${url}`;
    const trap = headers.authorization && traps[0]?.request.test(line) ? traps.shift() : undefined;
    const kill = () => killEngine(home, "worker").then(() => response.destroy());
    const body = await buffer(incoming).catch(() => undefined);
    if (trap?.when === "before") return kill();
    if (trap?.when === "late") await kill().then(() => once(answered, url));
    if (method !== "GET" && !url.endsWith("/git-upload-pack")) writes.push(line);
    request(gitea.url + url, { method, headers, agent: false }, async (answer) => {
      answered.emit(url.replace(/\?.*/, ""));
      if (trap?.when === "after") await buffer(answer).then(kill);
      else if (trap) answer.resume();
      else answer.pipe(response.writeHead(answer.statusCode ?? 502, answer.headers));
    })
      .on("error", () => response.destroy())
      .end(body);
  });
  const trapBothSides = (...requests: RegExp[]): void => {
    for (const request of requests) traps.push({ request, when: "before" }, { request, when: "after" });
  };
  return { url: `http://${address}`, traps, writes, trapBothSides };
}

test("12 of 55 repositories get exactly 10 pull requests, although the worker is killed at each step", async () => {
  const names = Array.from({ length: 55 }, (_, index) => `r${String(index).padStart(2, "0")}`);
  const flawed = names.filter((_, index) => index % 5 === 0 || index === 54);
  await mapConcurrently(2, names, (name) =>
    flawed.includes(name) ? createProject(`acme/${name}`) : gitea.createRepo(`acme/${name}`),
  );
  const proxy = await startKillingProxy();
  const { holdfast } = await createFleet(proxy.url, "acme", { run: MEND, verify: "grep return a.js", publish: "auto" });
  expect((await holdfast.scan("lint")).repos.map(({ name }) => name).sort()).toEqual(names);

  proxy.trapBothSides(/^POST .*\/git-receive-pack$/, /^POST .*\/pulls$/);
  proxy.traps.push({ request: /^POST .*\/pulls$/, when: "late" });
  const first = await holdfast.fix("lint");
  expect(proxy.traps).toEqual([]);
  const [published, deferred] = [namesWith(first, "published"), namesWith(first, "deferred")];
  expect([published.length, deferred.length, namesWith(first, "nothing-to-fix").length]).toEqual([10, 2, 43]);
  for (const { name, outcome, commit } of first.repos.filter((repo) => flawed.includes(repo.name))) {
    expect(await pullsOf(`acme/${name}`)).toMatchObject(
      outcome === "published" ? [{ state: "open", head: { sha: commit } }] : [],
    );
  }
  expect(proxy.writes).toHaveLength(20);

  // Running again changes nothing.
  expect(outcomesOf(await holdfast.fix("lint"))).toEqual(outcomesOf(first));
  expect(proxy.writes).toHaveLength(20);

  // One is merged, one is closed, one gets a person's commit, and two get a further finding.
  const [merged = "", closed = "", added = "", updated = ""] = published;
  await eventually(() => gitea.api("POST", `/repos/acme/${merged}/pulls/1/merge`, { Do: "squash" }));
  await gitea.api("PATCH", `/repos/acme/${closed}/pulls/1`, { state: "closed" });
  const { commit: addedCommit } = await gitea.api<{ commit: { sha: string } }>(
    "POST",
    `/repos/acme/${added}/contents/notes`,
    { content: btoa("Mine"), branch: `holdfast/${first.fleet}/lint` },
  );
  for (const name of [added, updated]) await pushFiles(`acme/${name}`, { "b.js": FLAWED });
  await holdfast.scan("lint");
  expect(await holdfast.findings({ repos: [merged], statuses: ["fixed"] })).toMatchObject([
    { pullRequest: first.repos.find(({ name }) => name === merged)?.pullRequest },
  ]);

  proxy.trapBothSides(/^PATCH .*\/pulls\/1$/);
  const second = await holdfast.fix("lint");
  expect(proxy.traps).toEqual([]);
  expect(outcomesOf(second)).toMatchObject({
    ...{ [merged]: "nothing-to-fix", [closed]: "discarded", [added]: "deferred", [updated]: "published" },
    ...Object.fromEntries(deferred.map((name) => [name, "published"])),
  });
  const { commit } = second.repos.find(({ name }) => name === updated) ?? expect.unreachable();
  expect(await pullsOf(`acme/${updated}`)).toMatchObject([
    { head: { sha: commit }, body: expect.stringContaining(`for commit ${commit}`) },
  ]);
  expect(await pullsOf(`acme/${added}`)).toMatchObject([{ head: { sha: addedCommit.sha } }]);
  expect(await pullsOf(`acme/${closed}`)).toMatchObject([{ state: "closed" }]);
}, 600_000);

test("auto publishes no bad patch, and asks before it discloses a security finding", async () => {
  const unsafe = "export function run(code) {\n  eval(code);\n  return code;\n}\n";
  await Promise.all([
    createProject("auto/ignores"),
    createProject("auto/breaks"),
    createProject("auto/public", unsafe, true),
  ]);
  // One fixer also adds its environment, its git settings and its home to its patch, in hex so that nothing is masked.
  const run = `case $HOLDFAST_REPO in
    ignores) sed -i 's|debugger;|debugger; // oxlint-disable-line|' a.js ;;
    breaks) sed -i '/debugger\\|return/d' a.js ;;
    *) ${MEND}; { env; cat .git/config "$HOLDFAST_FINDINGS"; grep -rs . ~; } 2>&1 | od -An -v -tx1 | tr -d ' \\n' > seen ;;
  esac`;
  const { holdfast } = await createFleet(gitea.url, "auto", { run, verify: "grep return a.js", publish: "auto" });
  await holdfast.scan("lint");
  const result = await holdfast.fix("lint");
  expect(result.repos).toMatchObject([
    { name: "breaks", outcome: "rejected", error: expect.stringContaining("verify") },
    { name: "ignores", outcome: "rejected", error: expect.stringMatching(/silenc|ignore/) },
    { name: "public", outcome: "awaiting-decision" },
  ]);
  expect(await holdfast.decisions()).toMatchObject([{ message: expect.stringContaining("security finding") }]);
  for (const { name } of result.repos) {
    expect(git(scratch, "ls-remote", "--heads", gitea.cloneUrl(`auto/${name}`))).toMatch(/^\w+\trefs\/heads\/main$/);
  }

  const seen = String(await holdfast.fixPatch("lint/public"));
  expect(seen).toContain(Buffer.from("HOLDFAST_FINDINGS").toString("hex"));
  expect(seen).not.toContain(Buffer.from(gitea.token).toString("hex"));
});

test("ask publishes only what a person has chosen to publish", async () => {
  await Promise.all([createProject("ask/no"), createProject("ask/yes")]);
  const fleet = await createFleet(gitea.url, "ask", { run: MEND });
  await fleet.holdfast.scan("lint");
  const asked = await fleet.cli(["fix", "lint", "--json"]);
  expect([asked.exitCode, outcomesOf(asked.json())]).toEqual([
    3,
    { no: "awaiting-decision", yes: "awaiting-decision" },
  ]);
  expect(await pullsOf("ask/yes")).toEqual([]);

  await fleet.cli(["decide", "lint/no", "discard"]);
  await fleet.cli(["decide", "lint/yes", "publish"]);
  await expect
    .poll(async () => (await fleet.holdfast.fixRun(asked.json().runId)).repos)
    .toMatchObject([
      { outcome: "discarded", pullRequest: null },
      { outcome: "published", pullRequest: `${gitea.url}/ask/yes/pulls/1` },
    ]);
  expect(await pullsOf("ask/no")).toEqual([]);
  expect(await pullsOf("ask/yes")).toMatchObject([{ body: expect.stringContaining("No tests were run") }]);
});

test("a declined or suppressed finding is not fixed beside a new one, and a repository without pull requests keeps its patch", async () => {
  await Promise.all([createProject("again/api"), createProject("again/off")]);
  await gitea.api("PATCH", "/repos/again/off", { has_pull_requests: false });
  const { holdfast } = await createFleet(gitea.url, "again", { run: MEND, verify: "true", publish: "auto" });
  await holdfast.scan("lint");
  expect(outcomesOf(await holdfast.fix("lint"))).toEqual({ api: "published", off: "verified" });
  await gitea.api("PATCH", "/repos/again/api/pulls/1", { state: "closed" });
  await pushFiles("again/api", { "b.js": FLAWED, "kept.js": `// On purpose\n${FLAWED}` });
  await holdfast.scan("lint");
  const [kept] = await holdfast.findings({ paths: ["kept.js"] });
  await holdfast.suppress(kept?.id ?? "", { reason: "It is needed" });
  const { repos } = await holdfast.fix("lint", { repos: ["api"] });
  expect(repos).toMatchObject([{ outcome: "published", files: [{ path: "b.js" }], fixed: [{ path: "b.js" }] }]);
});

test("a patch is not published once a scan has found its findings fixed", async () => {
  await createProject("late/api");
  const { holdfast } = await createFleet(gitea.url, "late", { run: MEND });
  await holdfast.scan("lint");
  const { runId } = await holdfast.fix("lint");
  await pushFiles("late/api", { "a.js": "export const run = () => 1;\n" });
  await holdfast.scan("lint");
  await holdfast.decide({ name: "lint/api", choice: "publish" });
  await eventually(async () =>
    expect(outcomesOf(await holdfast.fixRun(runId ?? ""))).toEqual({ api: "nothing-to-fix" }),
  );
  expect(await pullsOf("late/api")).toEqual([]);
});
