import { expect, test } from "vitest";
import { locateHome } from "../../../../activities/home/index.ts";
import { toPublicConfig } from "../../../../activities/sessions/public-config.ts";
import { checkSecrets, withFixSessions } from "../../../../client/fleet/preflight.ts";
import { project, scan, seat } from "../project.ts";

const SECRETS = "secrets: { TOKEN: { env: T }, ALIAS: { env: T }, OWN: { env: O } }\n";
const FORGE = "{ type: gitea, url: https://git.test/, token: TOKEN }";
const withForges = (sessions: string, forges = FORGE) => project(`${sessions}${SECRETS}forges: [${forges}]\n`);
const withOrgs = (orgs: string) => withForges(scan("run: x", `orgs: [${orgs}]`));
const withUrl = (url: string) =>
  withForges(scan("run: x", "repos: [.]"), `{ type: github, url: "${url}", token: TOKEN }`);

test("orgs alone is a source of repositories, and a plugin sees neither the forges nor the fixer", async () => {
  const orgs = "orgs: [https://GIT.test/acme/, { url: https://git.test/me, forks: true }]";
  const { scans } = await withForges(scan("run: x", orgs, "fix: { run: y }")).load({ GH_TOKEN: "HIDDEN" });
  expect(scans).toMatchObject([
    {
      forges: [{ type: "gitea", url: "https://git.test", token: { name: "TOKEN", source: { env: "T" } } }],
      orgs: [
        { forge: "https://git.test", owner: "acme", archived: false, forks: false },
        { forge: "https://git.test", owner: "me", archived: false, forks: true },
      ],
    },
  ]);
  expect(JSON.stringify(scans.map(toPublicConfig))).not.toMatch(/TOKEN|HIDDEN/);
});

test.each([
  [() => withOrgs("https://other.test/acme"), "on no declared forge"],
  [() => withOrgs("https://git.test:444/acme"), "on no declared forge"],
  [() => withOrgs("acme"), "such as https://git.test/acme"],
  [() => withOrgs("https://git.test/acme/api"), "For one repository, use repos"],
  [() => withOrgs("https://me:HIDDEN@git.test/acme"), "with no login"],
  [() => withUrl("https://HIDDEN@git.test"), "with no login"],
  [() => withUrl("https://git.test?token=HIDDEN"), "no query"],
  [() => withUrl("HIDDEN"), "the forge's front page"],
  [() => withUrl("https://git.test/api/v3"), "not of its API"],
  [() => withUrl("https://api.github.com"), "expected https://github.com"],
  [() => withUrl("http://git.example.com"), "expected https"],
  [() => withUrl("http://127.0.0.1.example.com"), "expected https"],
  [() => withUrl("http://203.0.114.5"), "expected https"],
  [() => withForges(seat("run: x"), `${FORGE}, { type: github, url: "https://GIT.test:443", token: OWN }`), "already"],
  [() => withForges(seat("run: x"), "{ type: gitlab, url: https://git.test, token: TOKEN }"), "gitea or github"],
  [() => withForges(scan("run: x", "orgs: [https://git.test/a]"), FORGE.replace("TOKEN", "HIDDEN")), "not a value"],
])("bad forge or org %# gets one error, which quotes no token", async (fleet, fault) => {
  const errors = await fleet().errors();
  expect(errors).toEqual([expect.stringContaining(fault)]);
  expect(errors.join()).not.toContain("HIDDEN");
});

test.each([
  ["http://localhost:3000", 0],
  ["http://[::1]:3000", 0],
  ["http://10.1.2.3", 1],
  ["http://gitea:3000", 1],
])("%s is allowed, with %i warnings", async (url, count) => {
  expect((await withUrl(url).load()).warnings).toHaveLength(count);
});

test.each([
  seat("run: x", "secrets: [TOKEN]"),
  seat("run: x", "secrets: [ALIAS]"),
  `${seat("run: x")}defaults: { secrets: [TOKEN] }\n`,
  seat("run: x", "setup: [{ run: y, secrets: [TOKEN] }]"),
  seat("agent: claude", "mcp: { a: { command: y, secrets: [TOKEN] } }"),
  seat("agent: claude", `mcp: { a: { url: "https://a.test", headers: { A: "\${TOKEN}" } } }`),
  scan("run: x", "repos: [.]", "secrets: [TOKEN]"),
  scan("run: x", "repos: [.]", "fix: { run: y, verify: z, secrets: [TOKEN] }"),
  scan("run: x", "repos: [.]", "fix: { run: y, setup: [{ run: z, secrets: [TOKEN] }] }"),
])("no sandbox is given a forge's token: %j", async (sessions) => {
  expect(await withForges(sessions).errors()).toEqual([expect.stringContaining("Declare another secret")]);
});

test.each([
  [seat("run: x", "dir: keys"), true],
  [scan("run: x", "repos: [.]", "fix: { run: y, sandbox: { mounts: [keys/token] } }"), true],
  [seat("run: x", "dir: code"), false],
])("a token's file must be outside what a sandbox shares: %j", async (sessions, isRefused) => {
  const yaml = `${sessions}secrets: { TOKEN: { file: keys/token } }\nforges: [${FORGE}]\n`;
  const loading = project(yaml, { "keys/token": "value", "code/a": "" }).load();
  expect(await loading.then(() => "valid", String)).toContain(isRefused ? "Move the file elsewhere" : "valid");
});

test.each([
  ["orgs: [https://git.test/a]", {}, "T is not set"],
  ["orgs: [https://git.test/a]", { T: " " }, "it is empty"],
  ["orgs: [https://git.test/a]", { T: "two\nlines" }, "a line break"],
  ["orgs: [https://git.test/a]", { T: " value\n" }, "value"],
  ["repos: [https://git.test/a/b]", {}, "T is not set"],
  ["repos: [git@git.test:a/b]", {}, "nothing"],
  ["repos: [git@git.test:a/b]\n    fix: { run: y }", {}, "T is not set"],
  ["repos: [.]", { T: "value" }, "nothing"],
  ["repos_command: list", {}, "nothing"],
  ["repos_command: list", { T: "value" }, "value"],
])("before a scan with %j, the token in %j gives: %s", async (keys, env, expected) => {
  const fleet = withForges(scan("run: x", keys));
  const configs = withFixSessions((await fleet.load()).scans);
  const saved = checkSecrets({ home: locateHome(`${fleet.dir}/../state`) }, configs, env);
  expect(await saved.then((values) => [...values.values()].join() || "nothing", String)).toContain(expected);
});
