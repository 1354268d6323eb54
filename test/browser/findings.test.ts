import { join } from "node:path";
import type { Page } from "playwright-core";
import { expect, onTestFinished, test } from "vitest";
import { connect } from "../../client/index.ts";
import { testHome } from "../support/fleet.ts";
import { serveOverHttp } from "../support/git-servers.ts";
import { commitFiles, git } from "../support/repositories.ts";
import { testBrowser } from "./chromium.ts";
import { go, overflows, press, see, serve } from "./page.ts";

const home = testHome();
const open = testBrowser();

const HELP = "## Why\nA shell reads `$(…)`\nas code.\n\n```sh\n<img src=x>\n```";
const RULES = [
  {
    id: "shell",
    shortDescription: { text: "Command injection" },
    help: { text: HELP },
    helpUri: "https://rules.example/shell",
    properties: { "security-severity": "9.8", tags: ["external/cwe/cwe-78"] },
  },
  { id: "hash", helpUri: "javascript:alert(1)", properties: { "security-severity": "5.0" } },
  { id: "style", properties: { "security-severity": "1.0" } },
];

/** A repository for the scanner `cat report.sarif`, with a finding for each `RULE PATH` on that file's first line. */
function filesWith(hits: string[], run: object = {}): Record<string, string> {
  const results = hits.map((hit) => {
    const [ruleId, uri] = hit.split(" ");
    const physicalLocation = { artifactLocation: { uri }, region: { startLine: 1 } };
    return { ruleId, message: { text: hit }, locations: [{ physicalLocation }] };
  });
  const runs = [{ tool: { driver: { name: "auditor", rules: RULES } }, results, ...run }];
  const sources = hits.map((hit) => [hit.split(" ")[1], `code of ${hit.split(" ")[1]}\n`]);
  return { ...Object.fromEntries(sources), "report.sarif": JSON.stringify({ version: "2.1.0", runs }) };
}

const audit = (repos: string[], keys: object = {}): object => ({
  scans: { audit: { run: "cat report.sarif", repos, ...keys } },
});

const listed = (page: Page, messages: string[]): Promise<void> =>
  expect.poll(() => page.locator(".finding .message").allInnerTexts()).toEqual(messages);

const rowOf = (page: Page, message: string) => page.locator(".finding", { hasText: message });

test("findings are filtered as by the flags, show their help and links, and are suppressed several at once", async () => {
  const fleet = await home.fleet({});
  const commit = commitFiles(join(fleet.dir, "api"), filesWith(["style src/a", "hash src/b", "shell src/c"]));
  commitFiles(join(fleet.dir, "web"), filesWith(["style lib/d", "hash lib/e", "style vendor/f"]));
  const forge = `http://${(await serveOverHttp(join(fleet.dir, "api"))).address}/acme/api`;
  fleet.write(audit([`${forge}.git`, "./web"], { ignore: [{ path: "vendor", reason: "Not ours" }] }));
  await fleet.holdfast.scan("audit");
  const { url } = await serve(fleet);
  const page = await open(`${url}#/findings`);
  const all = ["shell src/c", "hash src/b", "hash lib/e", "style src/a", "style lib/d"];
  await listed(page, all);

  const worst = rowOf(page, "shell src/c");
  await worst.getByText("shell src/c").click();
  expect(await worst.innerText()).toMatch(/Critical.*Command injection.*auditor.*CWE-78/s);
  const help = worst.getByRole("region", { name: "Help" }).locator("> *");
  expect(await help.allInnerTexts()).toEqual(["Why", "A shell reads $(…) as code.", "<img src=x>"]);
  const outside = page.locator("main a:not([href^='#'])");
  expect(await outside.evaluateAll((links) => links.map((link) => link.getAttribute("href")))).toEqual([
    `${forge}/blob/${commit}/src/c#L1`,
    "https://rules.example/shell",
    `${forge}/blob/${commit}/src/b#L1`,
    `${forge}/blob/${commit}/src/a#L1`,
  ]);
  await page.context().route(`${forge}/**`, (route) => route.fulfill({ body: "The file" }));
  const [sent] = await Promise.all([
    page.context().waitForEvent("request", (request) => request.url().startsWith(forge)),
    worst.getByRole("link", { name: "Open the line" }).click(),
  ]);
  expect(Object.keys(await sent.allHeaders())).not.toContain("referer");
  await page.bringToFront();

  await rowOf(page, "hash lib/e").getByRole("link", { name: "hash" }).click();
  await listed(page, ["hash src/b", "hash lib/e"]);
  await rowOf(page, "hash lib/e").getByRole("link", { name: "web" }).click();
  await listed(page, ["hash lib/e"]);
  expect(page.url()).toMatch(/#\/findings\?rule=hash&repo=web$/);
  for (const name of ["hash", "web"]) await press(page, `Not only ${name}`);
  await page.getByLabel("Severity").selectOption("medium");
  await page.getByLabel("Path").fill("src/*");
  await page.keyboard.press("Enter");
  await listed(page, ["shell src/c", "hash src/b"]);
  await page.getByLabel("Group by").selectOption("rule");
  await page.getByRole("link", { name: "shell" }).click();
  await listed(page, ["shell src/c"]);

  const follow = (query: string) => page.evaluate(`location.hash = "#/findings?${query}"`);
  await follow("rule=sh*&rule=style&repo=api&since=3d");
  await listed(page, ["shell src/c", "style src/a"]);
  await follow("since=1ms");
  await see(page, "No findings match");
  await follow("since=lately");
  await see(page, 'and got "lately"');
  for (const [query, cause] of Object.entries({
    "severity=HIGH": 'critical, got "HIGH"',
    "run=nosuch": "no run nosuch",
  })) {
    await follow("");
    await listed(page, all);
    await follow(query);
    await see(page, cause);
    await listed(page, []);
  }
  await page.getByRole("link", { name: "Clear the filters" }).click();
  await listed(page, all);
  await follow("group-by=repo");
  await expect
    .poll(async () => (await page.locator("tbody tr").allInnerTexts()).map((row) => row.split(/\s+/).join(" ")))
    .toEqual(["api audit Critical 3 3 3", "web audit Medium 2 2 2"]);

  await follow("");
  await listed(page, all);
  await page.getByRole("link", { name: "0 open, 5 new, 0 fixed" }).waitFor();
  await rowOf(page, "hash src/b").locator("summary").focus();
  for (const key of ["x", "j", "x", "s"]) await page.keyboard.press(key);
  await page.keyboard.type("Only a checksum");
  const selection = page.getByRole("region", { name: "Selection" });
  await selection.getByLabel("Until").fill("2999-03-01");
  const trend = page.waitForResponse((answer) => answer.url().includes("/trend") && answer.status() === 200);
  await press(selection, "Suppress 2");
  expect(await (await trend).json(), "the trend's next answer").toMatchObject([{ runs: [{ open: 0, new: 3 }] }]);
  await listed(page, ["shell src/c", "style src/a", "style lib/d"]);
  await page.getByRole("link", { name: "0 open, 3 new, 0 fixed" }).waitFor();

  const focused = (): Promise<string> => page.locator("summary:focus .message").innerText();
  await page.keyboard.press("j");
  expect(await focused()).toBe("style src/a");
  await page.keyboard.press("s");
  await page.keyboard.type("A matter of taste\n");
  await listed(page, ["shell src/c", "style lib/d"]);
  await page.keyboard.press("j");
  expect(await focused()).toBe("style lib/d");

  await press(page, "Suppressed 4");
  const [{ by }] = await fleet.holdfast.findings({ statuses: ["suppressed"], rules: ["hash"] });
  await see(rowOf(page, "hash src/b"), `By ${by} until 2999-03-01: Only a checksum`);
  const ignored = rowOf(page, "style vendor/f");
  await ignored.getByText("By the fleet file's ignore: Not ours").click();
  await see(ignored, "edit scans.audit.ignore");
  expect(await ignored.locator("button, input").count()).toBe(0);
  await page.setViewportSize({ width: 360, height: 740 });
  await page.getByLabel("Select all on this page").check();
  expect(await overflows(page)).toBe(false);
  await press(page, "Stop suppressing 3");
  await listed(page, ["style vendor/f"]);
  expect(await fleet.holdfast.findings()).toHaveLength(5);
});

test("with no fleet file too, what a run missed is named, and what it found new or fixed is a list", async () => {
  const fleet = await home.fleet(audit(["./api", "./broken", "./cut", "./gone"]));
  const commit = (repo: string, files: Record<string, string>): string => commitFiles(join(fleet.dir, repo), files);
  commit("api", filesWith(["hash old", "hash kept"]));
  commit("gone", filesWith(["shell left"]));
  for (const repo of ["broken", "cut"]) commit(repo, filesWith([]));
  await fleet.holdfast.scan("audit");
  git(join(fleet.dir, "api"), "rm", "old");
  commit("api", filesWith(["hash kept", "style added"]));
  commit("broken", { "report.sarif": "{" });
  commit("cut", filesWith(["style seen"], { invocations: [{ executionSuccessful: false }] }));
  fleet.write(audit(["./api", "./broken", "./cut"]));
  await fleet.holdfast.scan("audit");

  const holdfast = await connect({ env: fleet.env });
  onTestFinished(holdfast.close);
  const page = await open(`${(await serve({ holdfast })).url}#/runs?q=failed`);
  await see(page, "Incomplete");
  expect(await page.locator("tbody tr").allInnerTexts()).toEqual([
    expect.stringMatching(/1 scanned, 1 partial, 1 failed\s+1 left the list/),
  ]);
  await page.getByRole("link", { name: "audit" }).click();
  const gaps = page.getByRole("region", { name: "Gaps" });
  const named = /failed to scan: broken.*partial report: cut.*has left the list: gone/s;
  expect(await gaps.innerText()).toMatch(named);

  await page.getByRole("link", { name: "1 fixed", exact: true }).click();
  await listed(page, ["hash old"]);
  await press(page, "New 2");
  await listed(page, ["style added", "style seen"]);
  await page.goBack();
  await page.getByRole("link", { name: "api" }).click();
  await listed(page, ["hash kept", "style added"]);
  await press(page, "Not only api");
  await listed(page, ["hash kept", "style added", "style seen"]);
  expect(await gaps.innerText()).toMatch(named);

  await page.getByLabel("Select all on this page").check();
  await page.keyboard.press("s");
  await page.keyboard.type("Later\n");
  await see(page, "No open findings are known");
  expect(await fleet.holdfast.findings()).toEqual([]);
  await gaps.getByRole("link", { name: "gone" }).click();
  await listed(page, ["shell left"]);

  const other = await home.fleet(audit(["./mute"]));
  commitFiles(join(other.dir, "mute"), { "report.sarif": "" });
  await other.holdfast.scan("audit");
  await page.getByLabel("Fleet").selectOption(other.name);
  await see(gaps, "failed to scan: mute");
  await see(page, "No open findings are known");
});

test("a gate's page names what its change silenced, the settings that it changed, and what was not analysed", async () => {
  const fleet = await home.fleet({
    scans: { lint: { scanner: "oxlint", repos: ["./api"], ignore: [{ path: "vendor", reason: "Not ours" }] } },
  });
  const api = join(fleet.dir, "api");
  commitFiles(api, { "vendor/old.js": "debugger;\n" });
  commitFiles(api, { "a.js": "debugger;\n", "b.js": "export const run = (code) => eval(code);\n" });
  commitFiles(api, {
    "a.js": "debugger; // oxlint-disable-line no-debugger\n",
    ".oxlintrc.json": JSON.stringify({ rules: { "no-eval": "off" } }),
    "c.js": "function broken( {\n",
    "vendor/added.js": "\nif (globalThis.stop) debugger;\n",
  });
  await fleet.holdfast.scan("lint", { ref: "HEAD", base: "HEAD~1" });
  const page = await open((await serve(fleet)).url);
  await go(page, "Runs");
  await see(page.locator("tbody"), "Incomplete");
  await page.getByRole("link", { name: "lint" }).click();
  const silenced = page.getByRole("region", { name: "Silenced" });
  await see(silenced, /a\.js:1 eslint\(no-debugger\).*An ignore comment/);
  await see(silenced, /b\.js:1 eslint\(no-eval\).*A change to \.oxlintrc\.json/);
  await see(silenced, /vendor\/added\.js:2.*Not ours/);
  expect(await silenced.innerText()).not.toContain("old.js");
  await see(silenced, "Settings changed in api: .oxlintrc.json");
  await see(page.getByRole("region", { name: "Gaps" }), "has files that were not analysed: api");
  await see(page.locator("tbody"), "c.js");

  await page.getByRole("link", { name: "api" }).click();
  await press(page, "Suppressed 4");
  await page.getByText("An ignore comment").click();
  await see(page, "undo that change in the repository");
  expect(await page.locator(".finding :is(button, input)").count()).toBe(0);
});
