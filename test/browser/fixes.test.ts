import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { testHome } from "../support/fleet.ts";
import { startGitea } from "../support/gitea.ts";
import { commitFiles, writeFiles } from "../support/repositories.ts";
import { PRINT_REPORT } from "../support/shell-scanner.ts";
import { testBrowser } from "./chromium.ts";
import { go, overflows, press, see, serve } from "./page.ts";

const home = testHome();
const open = testBrowser();

const HTML = `<img/src=x/onerror=window.ran=1><script>window.ran=1</script>${"x".repeat(200)}`;

test("a patch is read as text and published by a click, and its run, its fix and its finding lead to the pull request", async () => {
  const gitea = await startGitea();
  onTestFinished(gitea.stop);
  const fleet = await home.fleet({});
  const repos = { api: "", huge: "seq 9000 > numbers; echo : > test/a.test.js", web: "touch broken" };
  for (const [name, script] of Object.entries(repos)) {
    const folder = join(home.scratch, name);
    commitFiles(folder, {
      todo: "tidy up\n",
      "test/a.test.js": "check()\n",
      "fix.sh": `${script}\n: > todo; echo '${HTML}' > page.html\n`,
    });
    await gitea.createRepo(`acme/${name}`);
    await gitea.push(folder, `acme/${name}`);
  }
  writeFiles(fleet.dir, { token: gitea.token });
  const fix = { run: "sh fix.sh", verify: "test ! -e broken", attempts: 1 };
  fleet.write({
    secrets: { FORGE_TOKEN: { file: "./token" } },
    forges: [{ type: "gitea", url: gitea.url, token: "FORGE_TOKEN" }],
    scans: {
      lint: { run: PRINT_REPORT, repos: Object.keys(repos).map((name) => `${gitea.url}/acme/${name}.git`), fix },
    },
  });
  await fleet.holdfast.scan("lint");
  await fleet.holdfast.fix("lint");

  const page = await open((await serve(fleet)).url, { viewport: { width: 360, height: 740 } });
  const [api, huge] = ["api", "huge"].map((name) => page.getByRole("article", { name: `lint/${name}@fix` }));
  await see(api, "test ! -e broken");
  await see(api, `+${HTML}`);
  await see(huge, "so it is cut");
  await see(huge.getByRole("region", { name: "Cautions" }), "test/a.test.js");
  expect(await api.locator(".removed").allTextContents()).toEqual(["-tidy up\n"]);
  expect(await page.locator("main :is(img, script)").count()).toBe(0);
  expect(await overflows(page)).toBe(false);

  await press(api, "Publish");
  const url = await api.getByRole("link", { name: "Pull request" }).getAttribute("href");
  expect(await gitea.api("GET", "/repos/acme/api/pulls")).toMatchObject([{ html_url: url }]);

  // The session ends with the answer, and its page gives way to that of the fix.
  await huge.getByRole("link", { name: "lint/huge@fix" }).click();
  await see(page, "Timeline");
  await press(page, "Discard");
  await see(page.locator(".heading"), "Discarded");

  await go(page, "Runs");
  await page.getByRole("row", { name: /· fix/ }).getByRole("link").click();
  expect(await page.getByRole("link", { name: "#1" }).getAttribute("href")).toBe(url);
  await page
    .getByRole("row", { name: /Rejected/ })
    .getByRole("link")
    .click();
  await see(page, "This patch has not passed verification.");
  await see(page, `+${HTML}`);

  await go(page, "Findings");
  expect(await page.getByRole("link", { name: "Pull request" }).getAttribute("href")).toBe(url);
  expect(await page.locator(".gaps").count()).toBe(0);
});
