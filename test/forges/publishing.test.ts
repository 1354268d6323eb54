// The rules of publishing, against a real Gitea and without an engine. fleet.test.ts has whole runs.

import { mkdtempSync, realpathSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { saveFindings } from "../../activities/findings/index.ts";
import { nameRepos } from "../../activities/git/index.ts";
import { removeTree } from "../../activities/platform/index.ts";
import {
  inspectPublication,
  loadPullRequests,
  type PublishTarget,
  publishCommit,
  refreshPullRequests,
} from "../../activities/publishing/index.ts";
import { openRemote, pushCommit } from "../../activities/publishing/remote.ts";
import { reserveSlot } from "../../activities/publishing/slots.ts";
import { repoScopeOf } from "../../activities/scans/index.ts";
import { type Host, openHost, storeKeys } from "../../activities/store/index.ts";
import type { FixRecord } from "../../workflows/contract/index.ts";
import { eventually } from "../support/fleet.ts";
import { type Gitea, startGitea } from "../support/gitea.ts";
import { commitFiles, git, scanConfig } from "../support/repositories.ts";
import { fixedFinding, fixWithText, verifiedFix } from "../support/verified-fix.ts";

const scratch = realpathSync(mkdtempSync(join(tmpdir(), "holdfast-")));
const tokenFile = join(scratch, "token");
let gitea: Gitea;
let host: Host;

beforeAll(async () => {
  [gitea, host] = await Promise.all([startGitea(), openHost({ home: join(scratch, "home") }, {})]);
  writeFileSync(tokenFile, gitea.token);
});

afterAll(async () => {
  await gitea.stop();
  await removeTree(scratch);
});

interface Pull {
  number: number;
  state: string;
  body: string;
  html_url: string;
}

/** Creates the repository `acme/NAME` with one commit. By default it has a scan of its own. */
async function createProject(name: string, { scan = name, maxOpen = 10 } = {}) {
  const [fullName, folder, branch] = [`acme/${name}`, join(scratch, name), `holdfast/acme/${scan}`];
  const [path, url] = [`/repos/${fullName}`, gitea.cloneUrl(fullName)];
  await gitea.createRepo(fullName, { isPublic: true });
  const base = commitFiles(folder, { todo: name });
  await gitea.push(folder, fullName);
  await eventually(async () => expect(await gitea.api("GET", path)).toMatchObject({ empty: false }));

  const forges = [{ type: "gitea" as const, url: gitea.url, token: { name: "TOKEN", source: { file: tokenFile } } }];
  const fixKeys = { fixer: scanConfig(), select: {}, attempts: 1, publish: "auto" as const, maxOpen, afterScan: false };
  const config = { ...scanConfig({ name: scan, forges }), fix: fixKeys };
  const [repo = expect.unreachable()] = nameRepos([{ url: `${gitea.url}/${fullName}` }]);
  const target: PublishTarget = { host, config, repo };
  let count = 0;
  const commitOn = (parent: string): string => {
    git(folder, "checkout", "--quiet", "--detach", parent);
    return commitFiles(folder, { [`file-${++count}`]: "" });
  };
  return {
    ...{ target, base, branch, path, commitOn },
    fix(ids = ["a1"], parent = base): ReturnType<typeof verifiedFix> {
      return verifiedFix(parent, commitOn(parent), { fixed: ids.map((id) => fixedFinding(id)) });
    },
    publish: (fix: FixRecord, ref?: string) =>
      publishCommit({ ...target, repo: { ...repo, ref } }, fix, join(folder, ".git")),
    push: (commit: string, to: string) => git(folder, "push", "--quiet", "--force", url, `${commit}:refs/heads/${to}`),
    tip: (of = branch): string | undefined => git(folder, "ls-remote", url, `refs/heads/${of}`).split("\t")[0],
    pulls: () => gitea.api<Pull[]>("GET", `${path}/pulls?state=all`),
    setState: (number: number, state: string) => gitea.api("PATCH", `${path}/pulls/${number}`, { state }),
    merge: (number: number, Do: string) => eventually(() => gitea.api("POST", `${path}/pulls/${number}/merge`, { Do })),
    pullRequestOf: async (id: string) => (await loadPullRequests(host.store, repoScopeOf(config, repo)))(id),
    async loseStore(): Promise<void> {
      for (const key of [storeKeys.pulls, storeKeys.pullSlot]) await host.store.remove(key("acme", scan));
    },
  };
}

describe.concurrent("publishing", () => {
  test("a newer fix replaces the one pull request, also after its record is damaged", async () => {
    const project = await createProject("replaced");
    const [first, second] = [project.fix(), project.fix(["a1", "a2"])];
    const { pullRequest } = await project.publish(first);
    expect(await inspectPublication(project.target)).toMatchObject({
      isPublic: true,
      open: { url: pullRequest, base: project.base, selected: ["a1"], paths: ["src/a.js"] },
    });
    await host.store.put(storeKeys.pulls("acme", "replaced", project.target.repo.key), "{");
    for (const _ of [1, 2]) expect(await project.publish(second)).toMatchObject({ outcome: "published", pullRequest });

    expect(await project.pulls()).toMatchObject([{ body: expect.stringContaining(second.patch.commit) }]);
    expect([project.tip(), project.tip("main")]).toEqual([second.patch.commit, project.base]);
    expect([await project.pullRequestOf("a2"), await project.pullRequestOf("a3")]).toEqual([pullRequest, null]);
  });

  test("a closed pull request declines its findings until it is reopened, with or without the store", async () => {
    const project = await createProject("declined");
    const first = project.fix();
    const { pullRequest } = await project.publish(first);
    await project.setState(1, "closed");
    await gitea.api("DELETE", `${project.path}/branches/${project.branch}`);
    await project.loseStore();
    expect(await project.publish(project.fix())).toMatchObject({ outcome: "discarded" });
    expect([project.tip(), await project.pullRequestOf("a1")]).toEqual(["", pullRequest]);

    project.push(first.patch.commit, project.branch);
    await eventually(() => project.setState(1, "open"));
    expect(await project.publish(project.fix())).toMatchObject({ outcome: "published", pullRequest });
  });

  test.for(["merge", "squash", "rebase"])("a person's commit holds the branch until a %s", async (method) => {
    const project = await createProject(`added-${method}`);
    const first = project.fix();
    await project.publish(first);
    const added = project.commitOn(first.patch.commit);
    project.push(added, project.branch);
    const note = expect.stringContaining("did not push");
    expect(await project.publish(project.fix(["a2"]))).toMatchObject({ outcome: "deferred", note });
    expect(project.tip()).toBe(added);

    await project.merge(1, method);
    project.push(project.commitOn(added), project.branch);
    expect(await inspectPublication(project.target)).toMatchObject({ blocked: note });
    project.push(added, project.branch);
    // The base has moved on since this fix was verified.
    expect(await project.publish(project.fix(["a2"]))).toMatchObject({ pullRequest: expect.stringMatching(/\/2$/) });
  });

  test("a push leaves a commit that a person has added since the branch was checked", async () => {
    const project = await createProject("raced");
    const { config, repo } = project.target;
    const remote = (await openRemote(host, config, repo.url)) ?? expect.unreachable();
    const [added, { patch }] = [project.commitOn(project.base), project.fix()];
    project.push(added, project.branch);
    for (const tip of [undefined, project.base]) {
      const state = { branch: project.branch, tip, base: "main", pushed: [], pulls: [] };
      await pushCommit(remote, join(scratch, "raced/.git"), patch.commit, state);
    }
    expect(project.tip()).toBe(added);
  });

  test("only a verified commit is published, and only where it would be alone", async () => {
    const project = await createProject("refused");
    const fix = project.fix(["a1"], project.commitOn(project.base));
    const kept = (note: string) => ({ outcome: "verified", note: expect.stringContaining(note) });
    expect(await project.publish(fix)).toMatchObject(kept("no longer has the commit"));
    expect(await project.publish(fix, project.base)).toMatchObject(kept("is not a branch"));
    await expect(project.publish({ ...fix, patch: { ...fix.patch, verified: undefined } })).rejects.toThrow(
      "no verified",
    );

    await gitea.api("POST", `${project.path}/branch_protections`, { rule_name: "holdfast/**" });
    await expect(project.publish(project.fix())).rejects.toMatchObject({
      code: "repository-failed",
      message: expect.stringContaining("protected branch"),
    });
    expect(await host.store.list(storeKeys.pullSlot("acme", "refused"))).toEqual([]);
    await gitea.api("PATCH", project.path, { archived: true });
    expect(await project.publish(project.fix())).toMatchObject(kept("archived"));
    expect(project.tip()).toBe("");
  });

  test("a default branch of the same name is not written, and a second ref has its own pull request", async () => {
    const project = await createProject("default");
    project.push(project.base, project.branch);
    await eventually(() => gitea.api("PATCH", project.path, { default_branch: project.branch }));
    await project.publish(project.fix());
    const { url } = project.target.repo;
    const [, repo = expect.unreachable()] = nameRepos([{ url }, { url, ref: "main" }]);
    await publishCommit({ ...project.target, repo }, project.fix(), join(scratch, "default/.git"));
    expect(await project.pulls()).toMatchObject([
      { head: { ref: `${project.branch}@main` }, base: { ref: "main" } },
      { head: { ref: expect.stringMatching(/^holdfast-acme-default-/) }, base: { ref: project.branch } },
    ]);
    expect(project.tip()).toBe(project.base);
  });

  test("a renamed repository keeps its place under max_open, and a deleted or archived one does not", async () => {
    const create = (name: string) => createProject(name, { scan: "capped", maxOpen: 1 });
    const [one, two, three] = await Promise.all([create("one"), create("two"), create("three")]);
    await one.publish(one.fix());
    await gitea.api("PATCH", one.path, { name: "uno" });
    await refreshPullRequests(host, one.target.config, [two.target.repo]);
    expect(await inspectPublication(two.target)).toMatchObject({ isFull: true });
    const note = expect.stringContaining(`${gitea.url}/acme/uno/pulls/1`);
    expect(await two.publish(two.fix())).toMatchObject({ outcome: "deferred", note });
    expect(two.tip()).toBe("");
    expect(await one.publish(one.fix())).toMatchObject({ outcome: "published" });

    await gitea.api("DELETE", "/repos/acme/uno");
    expect(await two.publish(two.fix())).toMatchObject({ outcome: "published" });
    await gitea.api("PATCH", two.path, { archived: true });
    expect(await three.publish(three.fix())).toMatchObject({ outcome: "published" });
  });

  test("max_open counts a creation that was cut off, and a pull request that the store has lost", async () => {
    const create = (name: string) => createProject(name, { scan: "lost", maxOpen: 1 });
    const [one, two] = await Promise.all([create("lost-one"), create("lost-two")]);
    const { config, repo } = one.target;
    await reserveSlot(host.store, config, repo.key);
    expect(await two.publish(two.fix())).toMatchObject({ outcome: "deferred" });
    expect(await one.publish(one.fix())).toMatchObject({ outcome: "published" });

    await one.loseStore();
    const lastScan = { repo: repo.name, sessionId: "", commit: one.base, basis: null, findings: [] };
    await saveFindings(host.store, repoScopeOf(config, repo), { ...lastScan, counts: { total: 1, new: 1, fixed: 0 } });
    await refreshPullRequests(host, config, [repo, two.target.repo]);
    expect(await two.publish(two.fix())).toMatchObject({ outcome: "deferred" });
  });

  test("a scanner's text mentions nobody, links nothing and closes nothing, even in a squashed commit", async () => {
    const project = await createProject("hostile");
    await gitea.api("POST", "/admin/users", { username: "ana", email: "ana@example.com", password: "a-long-password" });
    await gitea.api("POST", `${project.path}/issues`, { title: "Untouched" });
    const text = `\`\n\n@ana fixes #1 closes ${gitea.url}/acme/hostile/issues/1 ![a](b) <img src=a> :smile: $a$ ${gitea.token}`;
    await project.publish(fixWithText(project.base, project.commitOn(project.base), text));
    const [{ body, html_url } = expect.unreachable()] = await project.pulls();
    expect(body).not.toContain(gitea.token);

    const page = await (await fetch(html_url)).text();
    const rendered = /class="render-content markup"[^>]*>(.*?)<div id="issue/s.exec(page)?.[1] ?? "";
    expect(rendered).toContain("&lt;img src=a&gt;");
    // The only links are those to the two commits.
    expect(rendered.replace(/<a href="\/acme\/hostile\/commit\//g, "")).not.toMatch(/<(a|img|span) /);

    // Gitea handles a commit's references in order, so the second issue shows when it has handled the body's.
    await gitea.api("POST", `${project.path}/issues`, { title: "Closed" });
    const merge = { Do: "squash", MergeMessageField: `${body}\n\nfixes #3` };
    await eventually(() => gitea.api("POST", `${project.path}/pulls/2/merge`, merge));
    await eventually(async () =>
      expect(await gitea.api("GET", `${project.path}/issues/3`)).toMatchObject({ state: "closed" }),
    );
    expect((await gitea.api("GET", `${project.path}/issues/1/timeline`)) ?? []).toEqual([]);
    expect(await gitea.api("GET", `${project.path}/issues?state=all&mentioned_by=ana`)).toEqual([]);
  });
});
