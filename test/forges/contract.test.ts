// What every kind of forge must do, against a real Gitea and a stand-in for GitHub. Faults come from a proxy in front.

import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, afterEach, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { type ForgeRepo, locateOnForge } from "../../activities/forges/index.ts";
import { createGit } from "../../activities/git/index.ts";
import { locateHome } from "../../activities/home/index.ts";
import { attemptContext } from "../../activities/platform/index.ts";
import { eventually } from "../support/fleet.ts";
import { checkAnswer, checkRequest } from "../support/github-openapi.ts";
import { type GitHubStandIn, startGitHubStandIn } from "../support/github-stand-in.ts";
import { serve } from "../support/proxies.ts";
import { commitFiles, scanConfig } from "../support/repositories.ts";
import { startGiteaForge, type TestForge } from "../support/test-forge.ts";
import { connect, startFront } from "./front.ts";

const BRANCH = "holdfast/acme/lint@1.x";
const WANTED = { title: "Fix it", body: "It was `verified`: ü", head: BRANCH, base: "main" };
const PERMANENT = { code: "repository-failed" };
const TRANSIENT = { code: "unreachable" };

const namesOf = (repos: ForgeRepo[]): string[] => repos.map(({ fullName }) => fullName).sort();
const withMessage = (kind: object, text: string): object => ({ ...kind, message: expect.stringContaining(text) });

let github: GitHubStandIn;
const servers: Record<string, TestForge> = {};

beforeAll(async () => {
  [servers.gitea, github] = await Promise.all([startGiteaForge(), startGitHubStandIn()]);
  servers.github = github;
});
afterEach(() => expect(github.violations.splice(0)).toEqual([]));
afterAll(() => Promise.all(Object.values(servers).map((server) => server.stop())));

async function open(type: string, options?: Parameters<typeof connect>[3]) {
  const server = servers[type] as TestForge;
  const front = await startFront(server.url);
  return { server, front, ...(await connect(type, front.url, server.token, options)) };
}

async function createWithBranch(server: TestForge, fullName: string): Promise<string> {
  await server.createRepo(fullName);
  await server.createBranch(fullName, BRANCH);
  return fullName;
}

describe.each(["gitea", "github"])("%s", (type) => {
  beforeAll(async () => {
    const server = servers[type] as TestForge;
    await server.createRepo("other/copy");
    await server.createRepo("acme/open", { isPublic: true, isEmpty: true });
    for (const name of ["api", "old", "web"]) await server.createRepo(`acme/${name}`, { isEmpty: true });
    await server.archive("acme/old");
    await server.fork("other/copy", "acme");
  });

  test("lists an organisation through every page, with clone URLs on the configured origin", async () => {
    const { forge, front } = await open(type);
    const repo = (name: string, fields: object = {}): object => ({
      ...{ fullName: `acme/${name}`, cloneUrl: `${front.url}/acme/${name}.git`, defaultBranch: "main" },
      ...{ isPublic: false, isArchived: false, isFork: false, takesPulls: true, ...fields },
    });
    const listed = (await forge.listRepos("ACME")).sort((a, b) => a.fullName.localeCompare(b.fullName));
    expect(listed).toEqual([
      repo("api"),
      repo("copy", { isFork: true }),
      repo("old", { isArchived: true }),
      repo("open", { isPublic: true }),
      repo("web"),
    ]);
    await expect(forge.listRepos("nobody")).rejects.toMatchObject(withMessage(PERMANENT, "Cannot list nobody"));
  });

  test("lists a user's private repositories too", async () => {
    const { forge, server } = await open(type);
    await server.createRepo(`${server.user}/hidden`, { isEmpty: true });
    await server.createRepo(`${server.user}/shown`, { isPublic: true, isEmpty: true });
    expect(namesOf(await forge.listRepos(server.user))).toEqual([`${server.user}/hidden`, `${server.user}/shown`]);
  });

  test("loses no repository when the list shifts between two pages", async () => {
    const { forge, server, front } = await open(type);
    for (const name of "abcd") await server.createRepo(`shift/${name}`, { isEmpty: true });
    front.intercept = async ({ request }) => {
      if (!request.url?.includes("&page=2")) return;
      front.intercept = undefined;
      await server.deleteRepo("shift/a");
    };
    expect(namesOf(await forge.listRepos("shift"))).toEqual(["shift/b", "shift/c", "shift/d"]);
  });

  test("a token that is wrong, limited to public repositories or ignored is an error, not a shorter list", async () => {
    const { forge, server, front } = await open(type);
    const listWith = async (token: string) => (await connect(type, front.url, token)).forge.listRepos("acme");
    await expect(listWith("wrong")).rejects.toMatchObject(withMessage(PERMANENT, "refused the token TOKEN"));
    await expect(listWith(server.publicOnlyToken)).rejects.toMatchObject(withMessage(PERMANENT, "limited to public"));
    front.intercept = ({ request }) => delete request.headers.authorization;
    await expect(forge.listRepos("acme")).rejects.toThrow("refused the token TOKEN");
    await expect(forge.getPull("acme/api", 1)).rejects.toThrow("refused the token TOKEN");
  });

  test.each([
    [500, "{}", TRANSIENT],
    [409, "{}", PERMANENT],
    [200, "", PERMANENT],
    [200, "{}", PERMANENT],
    [200, "<html>Log in</html>", PERMANENT],
    [200, '[{ "full_name": "acme/../../x", "private": false, "fork": false }]', PERMANENT],
  ])("a second page of %i %s is an error", async (status, body, kind) => {
    const { forge, front } = await open(type);
    front.intercept = ({ request, response }) =>
      request.url?.includes("&page=2") && response.writeHead(status, { "content-type": "application/json" }).end(body);
    await expect(forge.listRepos("acme")).rejects.toMatchObject(kind);
  });

  test("opens one pull request for a branch, and updates it, also after a rename", async () => {
    const { forge, server } = await open(type);
    const name = await createWithBranch(server, "work/once");
    await server.rename(name, "renamed");
    expect(await forge.getRepo(name)).toMatchObject({ fullName: "work/renamed" });
    const pull = await forge.createPull(name, WANTED);
    expect(pull).toMatchObject({ number: 1, state: "open", base: "main", title: WANTED.title, body: WANTED.body });
    expect(pull.url).toMatch(new RegExp(`^${server.url}/work/renamed/pulls?/1$`));
    expect(await forge.createPull(name, { ...WANTED, title: "Again" })).toEqual(pull);
    await forge.updatePull(name, 1, { title: "New", body: "Newer" });
    expect(await forge.listPulls(name, BRANCH)).toEqual([{ ...pull, title: "New", body: "Newer" }]);
    expect(await forge.getPull(name, 2)).toBeUndefined();
    await server.deleteRepo("work/renamed");
    expect(await forge.getPull(name, 1)).toBeUndefined();
  });

  test("finds a deleted branch's pull requests, and none of a fork or of another branch", async () => {
    const { forge, server } = await open(type);
    const name = "work/history";
    await server.createRepo(name);
    await server.fork(name, "stranger");
    await server.createBranch(name, BRANCH);
    await server.createBranch(name, `${BRANCH}2`);
    for (const [index, state] of (["closed", "closed", "merged"] as const).entries()) {
      await server.openPull(name, BRANCH);
      await server.endPull(name, index + 1, state);
    }
    await server.openPull(name, `${BRANCH}2`);
    await server.createBranch("stranger/history", BRANCH);
    await server.openPull(name, `stranger:${BRANCH}`);
    await server.deleteBranch(name, BRANCH);
    const states = async () => (await forge.listPulls(name, BRANCH)).map(({ number, state }) => `${number} ${state}`);
    expect(await states()).toEqual(["3 merged", "2 closed", "1 closed"]);
    await server.deleteRepo("stranger/history");
    expect(await states()).toEqual(["3 merged", "2 closed", "1 closed"]);
    await expect(forge.createPull(name, WANTED)).rejects.toMatchObject(PERMANENT);
  });

  test("returns a pull request that was opened between the look and the write", async () => {
    const { forge, server, front } = await open(type);
    const name = await createWithBranch(server, "work/race");
    front.intercept = ({ request }) => request.method === "POST" && server.openPull(name, BRANCH);
    expect(await forge.createPull(name, WANTED)).toMatchObject({ number: 1, title: "By a person" });
  });

  test.each(["cut", "503"])("does not repeat a write whose answer was lost (%s)", async (loss) => {
    const { forge, server, front, pauses } = await open(type);
    const name = await createWithBranch(server, `work/lost-${loss}`);
    front.intercept = async ({ request, response, forward }) => {
      if (request.method !== "POST") return;
      await forward();
      if (loss === "cut") response.destroy();
      else response.writeHead(503, { "retry-after": "0" }).end();
    };
    await expect(forge.createPull(name, WANTED)).rejects.toMatchObject(TRANSIENT);
    await pauses.save(0);
    expect(await forge.createPull(name, WANTED)).toMatchObject({ number: 1 });
    expect(front.seen.filter(({ method }) => method === "POST")).toHaveLength(1);
  });

  test("paces writes and pushes, even of separate connections", async () => {
    const { forge, server, front } = await open(type, { writeGapMs: 300 });
    const other = await connect(type, front.url, server.token, { writeGapMs: 300 });
    const name = await createWithBranch(server, "work/paced");
    await server.openPull(name, BRANCH);
    const pushedAt = await other.forge.paceWrite().then(Date.now);
    await forge.updatePull(name, 1, WANTED);
    await other.forge.paceWrite();
    const writtenAt = front.seen[0]?.at ?? 0;
    expect(Math.min(writtenAt - pushedAt, Date.now() - writtenAt)).toBeGreaterThan(250);
  });

  test("waits out a short Retry-After, and goes on", async () => {
    const { forge, front } = await open(type);
    front.intercept = ({ response }) =>
      front.seen.length === 1 && response.writeHead(429, { "retry-after": "1" }).end();
    await forge.getRepo("acme/api");
    const [first, second] = front.seen.map(({ at }) => at);
    expect(Number(second) - Number(first)).toBeGreaterThanOrEqual(1000);
  });

  test.each([
    [429, "3600"],
    [403, "3600"],
    [503, new Date(Date.now() + 3_600_000).toUTCString()],
  ])("sends nothing during a long Retry-After of a %i", async (status, after) => {
    const { forge, front } = await open(type);
    front.intercept = ({ response }) => response.writeHead(status, { "retry-after": after }).end();
    for (const call of [() => forge.listRepos("acme"), () => forge.getRepo("acme/api"), forge.paceWrite]) {
      await expect(call()).rejects.toMatchObject(withMessage(TRANSIENT, "asks for no more requests until"));
    }
    expect(front.seen).toHaveLength(1);
  });

  test("a wait can be cancelled, and a request times out", async () => {
    const { forge, front, pauses, server } = await open(type);
    front.intercept = ({ response }) => response.writeHead(429, { "retry-after": "50" }).end();
    const abort = new AbortController();
    const waiting = attemptContext.run({ signal: abort.signal, reportSlow() {} }, () => forge.getRepo("acme/api"));
    await eventually(async () => expect(await pauses.load()).toBeGreaterThan(0), 10);
    abort.abort();
    await expect(waiting).rejects.toMatchObject({ name: "AbortError" });
    expect(front.seen).toHaveLength(1);

    const impatient = await connect(type, `http://${await serve(() => {})}`, server.token, { timeoutMs: 50 });
    await expect(impatient.forge.getRepo("acme/api")).rejects.toMatchObject(withMessage(TRANSIENT, "gave no answer"));
  });

  test("sends nothing to a server that a redirect or a Link names, and shows no token", async () => {
    const { forge, front, server } = await open(type);
    const elsewhere = await startFront(server.url);
    front.intercept = async ({ request, forward }) => {
      const { headers } = await forward();
      headers.link &&= headers.link.replace(/<[^>]*>/g, `<${elsewhere.url}${request.url}>`);
    };
    // Gitea's pages are counted, so its list is whole.
    expect(await forge.listRepos("acme").then(({ length }) => length, String)).toEqual(
      type === "gitea" ? 5 : expect.stringContaining("was not sent there"),
    );
    for (const origin of [elsewhere.url, `${front.url}/other-app`]) {
      front.intercept = ({ request, response }) => response.writeHead(307, { location: origin + request.url }).end();
      await expect(forge.getRepo("acme/api")).rejects.toMatchObject(withMessage(PERMANENT, "was not sent there"));
    }
    expect(elsewhere.seen).toEqual([]);

    front.intercept = ({ request, response }) =>
      response
        .writeHead(400, { "content-type": "application/json" })
        .end(JSON.stringify({ message: `Got ${request.headers.authorization}` }));
    await expect(forge.getRepo("acme/api")).rejects.toThrow(/Got token \*\*\*$/);
  });

  test("git fetches and pushes with the token, under a sub-path and past an HTTP proxy", async () => {
    const server = servers[type] as TestForge;
    const [front, proxy] = [await startFront(server.url, "/Forge"), await startFront(server.url)];
    const folder = mkdtempSync(join(tmpdir(), "holdfast-"));
    onTestFinished(() => rmSync(folder, { recursive: true }));
    const token = { name: "TOKEN", source: { command: ["echo", server.token], cwd: "/" } };
    const config = scanConfig({ forges: [{ type, url: front.url, token }], gitEnv: { http_proxy: proxy.url } });
    const host = { home: locateHome(join(folder, "home")) };
    const { gitUrl = "", forge } = (await locateOnForge(host, config, "git@127.0.0.1:acme/web.git")) ?? {};
    const commit = commitFiles(folder, { a: "a" });
    const git = createGit(gitUrl, config);
    await git(folder, ["push", gitUrl, "HEAD:refs/heads/pushed"]);
    expect(await git(folder, ["ls-remote", gitUrl, "pushed"])).toContain(commit);
    expect(await forge?.getRepo("acme/web")).toMatchObject({ cloneUrl: `${front.url}/acme/web.git` });
    expect(proxy.seen).toEqual([]);
  });
});

describe("only GitHub", () => {
  const reset = String(Math.ceil(Date.now() / 1000) + 3000);

  test.each([
    ["primary", 403, "API rate limit exceeded", { "x-ratelimit-remaining": "0", "x-ratelimit-reset": reset }],
    ["primary", 429, "API rate limit exceeded", { "x-ratelimit-remaining": "0", "x-ratelimit-reset": reset }],
    ["secondary", 403, "You have exceeded a secondary rate limit", undefined],
  ])("a %s limit (%i) with no Retry-After pauses the forge", async (_kind, status, message, headers) => {
    const { forge, pauses, front } = await open("github");
    const earliest = headers ? Number(reset) * 1000 : Date.now() + 60_000;
    github.nextReplies.push([status, { message }, headers]);
    await expect(forge.listRepos("acme")).rejects.toMatchObject(TRANSIENT);
    expect(await pauses.load()).toBeGreaterThanOrEqual(earliest);
    expect(front.seen).toHaveLength(1);
  });

  test("a list that single sign-on has cut short is an error", async () => {
    const { forge, front } = await open("github");
    front.intercept = ({ response }) => response.setHeader("x-github-sso", "partial-results; organizations=1");
    await expect(forge.listRepos(github.user)).rejects.toThrow("single sign-on");
  });

  test("an app's installation lists a user's private repositories", async () => {
    await github.createRepo(`${github.user}/installed`);
    const { forge } = await connect("github", github.url, github.installationToken);
    expect(namesOf(await forge.listRepos(github.user))).toContain(`${github.user}/installed`);
  });

  test("the stand-in's check refuses what GitHub's description does not allow", () => {
    const pulls = "/repos/{owner}/{repo}/pulls";
    expect(() => checkRequest(`GET ${pulls}`, { limit: "50" }, undefined)).toThrow("limit");
    expect(() => checkRequest(`GET ${pulls}`, { state: "merged" }, undefined)).toThrow("allowed values");
    expect(() => checkRequest(`POST ${pulls}`, {}, { title: "a", head: "b" })).toThrow("'base'");
    expect(() => checkAnswer(`POST ${pulls}`, 409, {})).toThrow("never answers");
    expect(() => checkAnswer(`GET ${pulls}`, 200, [{ number: 1 }])).toThrow("required property");
  });
});

test("a repository that Gitea still takes for empty is waited for", async () => {
  await servers.gitea?.createRepo("late/unborn", { isEmpty: true });
  const { forge } = await open("gitea");
  await expect(forge.listPulls("late/unborn", "fix")).rejects.toMatchObject({ code: "unreachable" });
});
