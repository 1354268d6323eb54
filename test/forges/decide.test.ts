import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { sharedHome } from "../support/fleet.ts";
import { startGitea } from "../support/gitea.ts";
import { commitFiles } from "../support/repositories.ts";
import { PRINT_REPORT } from "../support/shell-scanner.ts";

const { fleet: newFleet } = sharedHome();

test("the command shows the decision publish, answers it, and prints the pull request", async () => {
  const gitea = await startGitea();
  onTestFinished(() => gitea.stop());
  const { holdfast, cli, dir } = await newFleet(
    {
      secrets: { TOKEN: { env: "TOKEN" } },
      forges: [{ type: "gitea", url: gitea.url, token: "TOKEN" }],
      scans: { lint: { run: PRINT_REPORT, orgs: [`${gitea.url}/acme`], fix: { run: "sed -i /easy/d todo" } } },
    },
    { TOKEN: gitea.token },
  );
  await gitea.createRepo("acme/api");
  commitFiles(join(dir, "api"), { todo: "easy\n" });
  await gitea.push(join(dir, "api"), "acme/api");
  await holdfast.scan("lint");
  await expect(holdfast.fix("lint", { repos: ["typo"] })).rejects.toThrow("It has scanned: api");

  const asked = await cli(["fix", "lint"]);
  expect(asked).toMatchObject({ exitCode: 3, stdout: expect.stringContaining("holdfast decide lint/api@fix publish") });
  expect((await cli(["decisions"])).stdout).toMatch(/No tests were run.*│ -easy\n {2}Read the whole patch/s);
  await expect(holdfast.exec("lint/api@fix", ["true"])).rejects.toThrow("its sandbox is deleted");
  const passedOver = await holdfast.fix("lint");
  expect(passedOver.repos, "the second run shows the first one's fix").toEqual(await holdfast.fixes());

  const pullRequest = `${gitea.url}/acme/api/pulls/1`;
  const published = { exitCode: 0, stdout: expect.stringContaining(`Published: ${pullRequest}`) };
  expect(await cli(["decide", "lint/api", "publish"])).toMatchObject(published);
  expect(await cli(["decide", "lint/api", "publish"]), "a repeated answer").toMatchObject(published);
  expect(await holdfast.decide({ name: "lint/api@fix", choice: "discard" })).toMatchObject({ choice: "publish" });
  expect((await holdfast.fixRun(passedOver.runId ?? "")).repos).toMatchObject([{ outcome: "published", pullRequest }]);
  expect(await holdfast.findings()).toMatchObject([{ status: "new", pullRequest }]);
});
