// A forge as its users work it, so that one suite can set up the same state on each kind.

import { eventually } from "./fleet.ts";
import { type Gitea, startGitea } from "./gitea.ts";

export interface TestForge {
  url: string;
  /** The user whose tokens these are. */
  user: string;
  token: string;
  publicOnlyToken: string;
  /** Creates a repository with a commit on `main`, and its organisation. `isEmpty` allows leaving the commit out. */
  createRepo(fullName: string, options?: { isPublic?: boolean; isEmpty?: boolean }): Promise<void>;
  archive(fullName: string): Promise<void>;
  rename(fullName: string, name: string): Promise<void>;
  deleteRepo(fullName: string): Promise<void>;
  /** The fork has the same name, and belongs to this organisation. */
  fork(fullName: string, owner: string): Promise<void>;
  /** The branch gets a commit of its own. */
  createBranch(fullName: string, branch: string): Promise<void>;
  deleteBranch(fullName: string, branch: string): Promise<void>;
  /** `head` is a branch, or `OWNER:BRANCH` of a fork. */
  openPull(fullName: string, head: string): Promise<void>;
  endPull(fullName: string, number: number, state: "closed" | "merged"): Promise<void>;
  stop(): Promise<void>;
}

const USER = "holder";
const PASSWORD = "dummy-password";
/** These are the scopes that docs/forges.md asks for. */
const SCOPES = ["write:repository", "read:organization", "read:user"];

/** Starts Gitea, with the token of a user who is no administrator. */
export async function startGiteaForge(): Promise<TestForge & { gitea: Gitea }> {
  const gitea = await startGitea();
  const { api, url } = gitea;
  const account = { username: USER, email: "holder@example.com", password: PASSWORD, must_change_password: false };
  await api("POST", "/admin/users", account);
  const owners = new Set([USER]);
  let files = 0;

  async function createToken(scopes: string[]): Promise<string> {
    const response = await fetch(`${url}/api/v1/users/${USER}/tokens`, {
      method: "POST",
      headers: { authorization: `Basic ${btoa(`${USER}:${PASSWORD}`)}`, "content-type": "application/json" },
      body: JSON.stringify({ name: scopes.join(), scopes }),
    });
    return ((await response.json()) as { sha1: string }).sha1;
  }

  async function ensureOwner(username: string): Promise<void> {
    if (!owners.has(username)) await api("POST", `/admin/users/${USER}/orgs`, { username });
    owners.add(username);
  }

  return {
    gitea,
    url,
    user: USER,
    token: await createToken(SCOPES),
    publicOnlyToken: await createToken(["public-only", ...SCOPES]),
    async createRepo(fullName, { isPublic = false, isEmpty = false } = {}) {
      const [owner = "", name] = fullName.split("/");
      await ensureOwner(owner);
      const repo = { name, private: !isPublic, default_branch: "main", auto_init: !isEmpty, readme: "Default" };
      await api("POST", `/admin/users/${owner}/repos`, repo);
    },
    archive: (fullName) => api("PATCH", `/repos/${fullName}`, { archived: true }),
    rename: (fullName, name) => api("PATCH", `/repos/${fullName}`, { name }),
    deleteRepo: (fullName) => api("DELETE", `/repos/${fullName}`),
    async fork(fullName, organization) {
      await ensureOwner(organization);
      await api("POST", `/repos/${fullName}/forks`, { organization });
    },
    createBranch: (fullName, branch) =>
      api("POST", `/repos/${fullName}/contents/file-${++files}`, { content: btoa("text"), new_branch: branch }),
    deleteBranch: (fullName, branch) => api("DELETE", `/repos/${fullName}/branches/${branch}`),
    openPull: (fullName, head) => api("POST", `/repos/${fullName}/pulls`, { title: "By a person", head, base: "main" }),
    async endPull(fullName, number, state) {
      const path = `/repos/${fullName}/pulls/${number}`;
      // Gitea refuses a merge until it has checked for conflicts in the background.
      if (state === "merged") await eventually(() => api("POST", `${path}/merge`, { Do: "merge" }));
      else await api("PATCH", path, { state });
    },
    stop: gitea.stop,
  };
}
