import { expect, test } from "vitest";
import { createForgeApi } from "../../activities/forges/api.ts";
import { createForge } from "../../activities/forges/gitea.ts";
import { createThrottle } from "../../activities/forges/throttle.ts";
import { startGitea } from "../support/gitea.ts";

test("Gitea lists repositories, and opens a pull request once", async ({ onTestFinished }) => {
  const gitea = await startGitea();
  onTestFinished(() => gitea.stop());
  await gitea.createRepo("acme/api");
  await gitea.api("POST", "/repos/acme/api/contents/a", { content: "YQ==" });
  await gitea.api("POST", "/repos/acme/api/contents/b", { content: "YQ==", new_branch: "holdfast/lint" });
  const throttle = createThrottle(gitea.url, { load: async () => 0, save: async () => {} }, 0);
  const options = { forgeUrl: gitea.url, apiUrl: `${gitea.url}/api/v1`, token: gitea.token, tokenName: "T", throttle };
  const forge = createForge(createForgeApi(options));
  expect(await forge.listRepos("acme")).toEqual([await forge.getRepo("acme/api")]);
  const wanted = { title: "t", body: "b", head: "holdfast/lint", base: "main" };
  const pull = await forge.createPull("acme/api", wanted);
  expect(await forge.createPull("acme/api", wanted)).toEqual(pull);
  await forge.updatePull("acme/api", 1, { title: "u", body: "c" });
  await gitea.api("PATCH", "/repos/acme/api/pulls/1", { state: "closed" });
  await gitea.api("DELETE", "/repos/acme/api/branches/holdfast/lint");
  expect(await forge.listPulls("acme/api", "holdfast/lint")).toEqual([
    { ...pull, title: "u", body: "c", state: "closed" },
  ]);
  expect(await forge.getPull("acme/api", 2)).toBeUndefined();
});
