// Gitea, through its REST API.

import * as z from "zod";
import { Unreachable } from "../../workflows/contract/index.ts";
import type { Answer, ForgeApi } from "./api.ts";
import type { Forge, ForgeRepo, PullRequest } from "./forge.ts";
import {
  endlessListError,
  listChangedError,
  MAX_PAGES,
  publicOnlyError,
  readSettledList,
  restPull,
  restRepo,
  toForgeRepo,
  toOwnPullRequests,
  toPullRequest,
} from "./rest.ts";

/** Gitea's default limit. A server with a lower one cuts each page short in silence. */
const PAGE_SIZE = 50;
const JSON_HEADERS = { accept: "application/json", "content-type": "application/json" };

export const apiUrlOf = (forgeUrl: string): string => `${forgeUrl}/api/v1`;

export function createForge(api: ForgeApi): Forge {
  const send = (path: string, method = "GET", body?: object): Promise<Answer> =>
    api.send(api.apiUrl + path, { method, headers: JSON_HEADERS, body: JSON.stringify(body) });

  function parse<T>(action: string, schema: z.ZodType<T>, answer: Answer): T {
    if (answer.status >= 300) throw api.toError(action, answer);
    return api.parse(schema, answer.data);
  }

  /**
   * Counts the pages itself, since `Link` names the server's `ROOT_URL`, which may be another host. A short or empty
   * page is not the last: Gitea drops the repositories that the token cannot see only after it has cut the page.
   */
  async function* readPages<T>(
    action: string,
    path: string,
    schema: z.ZodType<T>,
  ): AsyncGenerator<{ items: T[]; total: number }> {
    for (let page = 1, count = 0; page <= MAX_PAGES; page++) {
      const answer = await send(`${path}${path.includes("?") ? "&" : "?"}limit=${PAGE_SIZE}&page=${page}`);
      const items = parse(action, z.array(schema), answer);
      const total = Number(answer.headers.get("x-total-count") ?? Number.POSITIVE_INFINITY);
      count += items.length;
      yield { items, total };
      const hasNext = /rel="next"/.test(answer.headers.get("link") ?? "");
      if (!hasNext && (items.length === 0 || count >= total)) return;
    }
    throw endlessListError(api);
  }

  /** Gitea lists the public repositories to a request whose token it has ignored. Only a known token lacks a scope. */
  async function checkToken(): Promise<void> {
    const answer = await send("/user");
    if (answer.status !== 403 || !answer.text.includes("scope"))
      parse("log in", z.object({ login: z.string() }), answer);
  }

  /** Gitea tells a token's scopes only when it refuses a request, so this makes one that Holdfast has no scope for. */
  async function refusePublicOnlyToken(): Promise<void> {
    const { status, text } = await send("/notifications/new");
    if (status === 403 && /public-only|limited to public/.test(text)) {
      throw publicOnlyError(api, "Make one with access to all repositories.");
    }
  }

  /** Reads all pull requests, because Gitea has no filter by branch that can be trusted. */
  async function listPulls(fullName: string, branch: string, state: "all" | "open"): Promise<PullRequest[]> {
    const action = `list the pull requests of ${fullName}`;
    const pulls = [];
    let lastTotal = 0;
    for await (const { items, total } of readPages(action, `/repos/${fullName}/pulls?state=${state}`, restPull)) {
      if (total < lastTotal) throw listChangedError(api);
      lastTotal = total;
      // Once the branch has been deleted, only `label` still names it.
      pulls.push(...items.filter(({ head }) => head.label === branch));
    }
    return toOwnPullRequests(pulls);
  }

  /**
   * Gitea refuses every request about pull requests while it takes a repository for empty. It does so until it has
   * worked through the first push in the background, which under load takes many seconds.
   */
  async function requireCommits(fullName: string): Promise<void> {
    const answer = await send(`/repos/${fullName}`);
    if (!parse(`read ${fullName}`, z.object({ empty: z.boolean() }), answer).empty) return;
    throw new Unreachable(
      `${api.forgeUrl}/${fullName}`,
      `${api.forgeUrl} has not yet registered the commits of ${fullName}.`,
    );
  }

  const toRepo = (repo: z.infer<typeof restRepo>): ForgeRepo => toForgeRepo(api, repo);

  return {
    checkToken,

    async listRepos(owner) {
      await checkToken();
      await refusePublicOnlyToken();
      const isUser = (await send(`/orgs/${owner}`)).status === 404;
      const path = `/${isUser ? "users" : "orgs"}/${owner}/repos`;
      return readSettledList(api, async () => {
        const pages: ForgeRepo[][] = [];
        for await (const { items } of readPages(`list ${owner}`, path, restRepo)) pages.push(items.map(toRepo));
        return pages;
      });
    },

    getRepo: async (fullName) => toRepo(parse(`read ${fullName}`, restRepo, await send(`/repos/${fullName}`))),

    async listPulls(fullName, branch) {
      await requireCommits(fullName);
      return listPulls(fullName, branch, "all");
    },

    async getPull(fullName, number) {
      const answer = await send(`/repos/${fullName}/pulls/${number}`);
      if (answer.status !== 404) return toPullRequest(parse(`read ${fullName}#${number}`, restPull, answer));
      // A private repository is also a 404 to a request whose token was ignored.
      await checkToken();
      return undefined;
    },

    async createPull(fullName, { title, body, head, base }) {
      const findOpen = async (): Promise<PullRequest | undefined> =>
        (await listPulls(fullName, head, "open")).find((pull) => pull.base === base);
      const earlier = await findOpen();
      if (earlier) return earlier;
      const answer = await send(`/repos/${fullName}/pulls`, "POST", { title, body, head, base });
      const raced = answer.status === 409 ? await findOpen() : undefined;
      return raced ?? toPullRequest(parse(`open a pull request in ${fullName}`, restPull, answer));
    },

    async updatePull(fullName, number, { title, body }) {
      const answer = await send(`/repos/${fullName}/pulls/${number}`, "PATCH", { title, body });
      parse(`update ${fullName}#${number}`, restPull, answer);
    },

    paceWrite: () => api.throttle.paced(async () => {}),
  };
}
