import { expect, test } from "vitest";
import { apiUrlOf } from "../../../activities/forges/github.ts";
import { findOwnerOnForge, findRepoOnForge, withForgeLogin } from "../../../activities/forges/index.ts";
import { locateHome } from "../../../activities/home/index.ts";
import { scanConfig } from "../../support/repositories.ts";

const FORGES = ["https://github.com", "https://git.test", "https://tools.test", "https://tools.test/Git"].map(
  (url) => ({
    type: "gitea",
    url,
    token: { name: "TOKEN", source: { command: ["echo", "a@b:c/d"], cwd: "/" } },
  }),
);

test.each([
  ["https://git.test/acme/api.git", "https://git.test acme/api"],
  ["HTTPS://GIT.TEST:443/Acme/api.js/", "https://git.test Acme/api.js"],
  ["https://me:secret@git.test/acme/api", "https://git.test acme/api"],
  ["https://tools.test/git/acme/api", "https://tools.test/Git acme/api"],
  ["https://tools.test/github/api", "https://tools.test github/api"],
  ["git@git.test:acme/api.git", "https://git.test acme/api"],
  ["ssh://git@GIT.test:2222/acme/api.git", "https://git.test acme/api"],
  ["ssh://git@ssh.github.com:443/acme/api.git", "https://github.com acme/api"],
  ["git@tools.test:acme/api.git", undefined],
  ["git@git.test:/srv/git/api.git", undefined],
  ["git://git.test/acme/api", undefined],
  ["http://git.test/acme/api", undefined],
  ["https://git.test:8443/acme/api", undefined],
  ["https://git.test.evil.test/acme/api", undefined],
  ["https://evil-git.test/acme/api", undefined],
  ["https://git.test@evil.test/acme/api", undefined],
  ["https://evil.test/git.test/acme/api", undefined],
  ["https://git.test/acme/api/extra", undefined],
  ["https://git.test/acme/a%2Fb", undefined],
  ["https://git.test/acme/...git", undefined],
  ["/git.test/acme/api", undefined],
])("the repository %s is at %s", (url, expected) => {
  const found = findRepoOnForge(FORGES, url);
  expect(found && `${found.forge.url} ${found.fullName}`).toBe(expected);
});

test.each([
  ["https://GitHub.com/Acme/", "Acme"],
  ["https://github.com/orgs/acme/repositories?type=all", "acme"],
  ["https://github.com/me?tab=repositories#top", "me"],
  ["https://git.test/org/acme/dashboard", "acme"],
  ["https://git.test/org", "org"],
  ["https://tools.test/git/acme", "acme"],
  ["https://git.test/acme/api", undefined],
  ["https://git.test/", undefined],
])("the page %s is that of %s", (url, owner) => {
  expect(findOwnerOnForge(FORGES, url)?.owner).toBe(owner);
});

test.each([
  ["https://git.test/acme/api", "https://x-access-token:a%40b%3Ac%2Fd@git.test/acme/api.git"],
  ["https://me:own@git.test/acme/api", undefined],
  ["git@git.test:acme/api.git", undefined],
  ["https://git.test:444/acme/api", undefined],
])("git reaches %s as %s", async (url, expected = url) => {
  const host = { home: locateHome("/nonexistent/home") };
  expect(await withForgeLogin(host, scanConfig({ forges: FORGES }), { url })).toEqual({ url: expected });
});

test("github.com has its API on another host than its pages", () => {
  expect(["https://github.com", "https://git.test"].map(apiUrlOf)).toEqual([
    "https://api.github.com",
    "https://git.test/api/v3",
  ]);
});
