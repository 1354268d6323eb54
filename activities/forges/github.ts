// GitHub and GitHub Enterprise Server, through Octokit. Octokit never holds the token: its requests go through api.ts.

import { AsyncResource } from "node:async_hooks";
import { Octokit } from "@octokit/core";
import { paginateRest } from "@octokit/plugin-paginate-rest";
import { throttling } from "@octokit/plugin-throttling";
import * as z from "zod";
import { HoldfastError, Unreachable } from "../../workflows/contract/index.ts";
import { currentAbortSignal, isRecord } from "../platform/index.ts";
import { type ApiRequest, type ForgeApi, forgeError } from "./api.ts";
import type { Forge, ForgeRepo, PullRequest } from "./forge.ts";
import {
  endlessListError,
  MAX_PAGES,
  publicOnlyError,
  readSettledList,
  restPull,
  restRepo,
  toForgeRepo,
  toOwnPullRequests,
  toPullRequest,
} from "./rest.ts";

const Client = Octokit.plugin(paginateRest, throttling);

const PAGE_SIZE = 100;
/** An app's token also gets `X-OAuth-Scopes`, but empty, since it has permissions instead. */
const TOKEN_WITH_SCOPES = /^gh[po]_/;

export const apiUrlOf = (forgeUrl: string): string =>
  forgeUrl === "https://github.com" ? "https://api.github.com" : `${forgeUrl}/api/v3`;

export function createForge(api: ForgeApi): Forge {
  /** Returns the scopes of a token that has scopes, and whether the token is that of an app's installation. */
  async function inspectToken(): Promise<{ scopes?: string[]; isInstallation: boolean }> {
    const user = await withOctokit(api, "log in", (octokit) => octokit.request("GET /user"), [403, 404]);
    const written = user?.headers["x-oauth-scopes"];
    const hasScopes = written || (written === "" && api.tokenMatches(TOKEN_WITH_SCOPES));
    return { scopes: hasScopes ? written?.split(/,\s*/) : undefined, isInstallation: !user };
  }

  async function readPages(octokit: InstanceType<typeof Client>, route: string, query: object): Promise<unknown[]> {
    const pages: unknown[] = [];
    for await (const { data, headers } of octokit.paginate.iterator(route, { ...query, per_page: PAGE_SIZE })) {
      if (String(headers["x-github-sso"]).startsWith("partial-results")) {
        throw forgeError(
          `${api.forgeUrl} gave only a part of a list.\n  Authorize the token ${api.tokenName} for single sign-on.`,
        );
      }
      if (pages.push(data) > MAX_PAGES) throw endlessListError(api);
    }
    return pages;
  }

  const toRepo = (data: unknown): ForgeRepo => toForgeRepo(api, api.parse(restRepo, data));
  const toPull = (data: unknown): PullRequest => toPullRequest(api.parse(restPull, data));

  async function getRepo(fullName: string): Promise<ForgeRepo> {
    const answer = await withOctokit(api, `read ${fullName}`, (octokit) =>
      octokit.request("GET /repos/{owner}/{repo}", splitName(fullName)),
    );
    return toRepo(answer?.data);
  }

  /** `fullName` must be current: the filter by branch names the owner, and follows no transfer. */
  async function listPulls(fullName: string, branch: string, state: "all" | "open"): Promise<PullRequest[]> {
    const { owner, repo } = splitName(fullName);
    const pages = await withOctokit(api, `list the pull requests of ${fullName}`, (octokit) =>
      readPages(octokit, "GET /repos/{owner}/{repo}/pulls", { owner, repo, state, head: `${owner}:${branch}` }),
    );
    const pulls = api.parse(z.array(z.array(restPull)), pages).flat();
    return toOwnPullRequests(pulls.filter(({ head }) => head.ref === branch));
  }

  return {
    checkToken: async () => void (await inspectToken()),

    async listRepos(owner) {
      const { scopes, isInstallation } = await inspectToken();
      if (scopes && !scopes.includes("repo")) throw publicOnlyError(api, "Give it the scope repo.");
      const action = `list ${owner}`;
      const list = (route: string, query: object): Promise<ForgeRepo[]> =>
        readSettledList(api, async () => {
          const pages = await withOctokit(api, action, (octokit) => readPages(octokit, route, query));
          return api.parse(z.array(z.array(z.unknown())), pages).map((page) => page.map(toRepo));
        });
      const sort = "full_name";
      const ofOrg = "GET /orgs/{org}/repos";
      const isOrg = await withOctokit(
        api,
        action,
        (octokit) => octokit.request(ofOrg, { org: owner, per_page: 1 }),
        [404],
      );
      if (isOrg) return list(ofOrg, { org: owner, type: "all", sort });

      // A user's own list has only the public repositories. The private ones are among those of the token.
      const ofUser = await list("GET /users/{username}/repos", { username: owner, type: "owner", sort });
      const ofToken = await (isInstallation
        ? list("GET /installation/repositories", {})
        : list("GET /user/repos", { affiliation: "owner,collaborator", sort }));
      const owned = ofToken.filter(({ fullName }) => splitName(fullName).owner.toLowerCase() === owner.toLowerCase());
      return [...new Map([...ofUser, ...owned].map((repo) => [repo.fullName, repo])).values()];
    },

    getRepo,

    listPulls: async (fullName, branch) => listPulls((await getRepo(fullName)).fullName, branch, "all"),

    async getPull(fullName, number) {
      const pull = { ...splitName(fullName), pull_number: number };
      const answer = await withOctokit(
        api,
        `read ${fullName}#${number}`,
        (octokit) => octokit.request("GET /repos/{owner}/{repo}/pulls/{pull_number}", pull),
        [404],
      );
      if (answer) return toPull(answer.data);
      // A private repository is also a 404 to a request whose token was dropped on the way.
      await inspectToken();
      return undefined;
    },

    async createPull(knownName, { title, body, head, base }) {
      const { fullName } = await getRepo(knownName);
      const findOpen = async (): Promise<PullRequest | undefined> =>
        (await listPulls(fullName, head, "open")).find((pull) => pull.base === base);
      const earlier = await findOpen();
      if (earlier) return earlier;
      try {
        const answer = await withOctokit(api, `open a pull request in ${fullName}`, (octokit) =>
          octokit.request("POST /repos/{owner}/{repo}/pulls", { ...splitName(fullName), title, body, head, base }),
        );
        return toPull(answer?.data);
      } catch (error) {
        // GitHub refuses a second pull request with the same status as any invalid one.
        const raced = error instanceof HoldfastError && error.code === "repository-failed" && (await findOpen());
        if (raced) return raced;
        throw error;
      }
    },

    async updatePull(fullName, number, { title, body }) {
      const update = { ...splitName(fullName), pull_number: number, title, body };
      await withOctokit(api, `update ${fullName}#${number}`, (octokit) =>
        octokit.request("PATCH /repos/{owner}/{repo}/pulls/{pull_number}", update),
      );
    },

    paceWrite: () => api.throttle.paced(async () => {}),
  };
}

function splitName(fullName: string): { owner: string; repo: string } {
  const [owner = "", repo = ""] = fullName.split("/");
  return { owner, repo };
}

/** Runs `work`, and translates Octokit's errors. Returns undefined after one of the `tolerated` statuses. */
async function withOctokit<T>(
  api: ForgeApi,
  action: string,
  work: (octokit: InstanceType<typeof Client>) => Promise<T>,
  tolerated: readonly number[] = [],
): Promise<T | undefined> {
  let limitMs: number | undefined;
  // The plugin recognizes GitHub's limits. It must not retry, since its wait could be neither shown nor cancelled.
  const onLimit = (seconds: number): boolean => {
    limitMs = seconds * 1000;
    return false;
  };

  async function fetch(url: string, { method, headers, body }: ApiRequest): Promise<Response> {
    const answer = await api.send(url, { method, headers, body });
    // The paging plugin would take a 409, or an empty body, for the end of a list.
    if (answer.status === 409 || (answer.status >= 300 && answer.status < 400)) throw api.toError(action, answer);
    if (answer.status < 300) api.parse(z.union([z.array(z.unknown()), z.object({})]), answer.data);
    return Object.defineProperty(new Response(answer.text, answer), "url", { value: url });
  }

  const octokit = new Client({
    baseUrl: api.apiUrl,
    userAgent: "holdfast",
    // The plugin's queue is shared, and would run a request in the context of whichever activity came before.
    request: { fetch: AsyncResource.bind(fetch) },
    throttle: { id: api.apiUrl, onRateLimit: onLimit, onSecondaryRateLimit: onLimit },
  });
  try {
    return await work(octokit);
  } catch (error) {
    currentAbortSignal()?.throwIfAborted();
    const { cause, response } = error as Error & { response?: { status: number; data: unknown } };
    if (!response) throw cause ?? error;
    if (limitMs !== undefined) {
      await api.throttle.pause(limitMs);
      throw new Unreachable(new URL(api.forgeUrl).host, `Cannot ${action}: ${api.forgeUrl} has a rate limit in force.`);
    }
    if (tolerated.includes(response.status)) return undefined;
    throw api.toError(action, { status: response.status, data: { message: describeRefusal(response.data) } });
  }
}

/** A 422 says only "Validation Failed", and has its reasons in `errors`. */
function describeRefusal(data: unknown): string {
  if (!isRecord(data)) return "";
  const reasons = [data, ...(Array.isArray(data.errors) ? data.errors.filter(isRecord) : [])];
  return reasons.map(({ message, field, code }) => message ?? [field, code].join(" ")).join(": ");
}
