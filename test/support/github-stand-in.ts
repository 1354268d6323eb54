// A stand-in for GitHub on loopback, with its API below /api/v3 and git over HTTP. Every request to the API and every
// answer is checked against GitHub's description of it. What the description cannot say follows GitHub's guides.

import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { execa } from "execa";
import { checkAnswer, checkRequest, sampleOf } from "./github-openapi.ts";
import { commitFiles, git } from "./repositories.ts";
import type { TestForge } from "./test-forge.ts";

const USER = "holder";

interface Repo {
  id: number;
  /** The current name comes first. */
  names: string[];
  isPublic: boolean;
  archived: boolean;
  fork: boolean;
  pulls: Pull[];
}

interface Pull {
  number: number;
  title: string;
  body: string | null;
  state: "open" | "closed" | "merged";
  source: Repo;
  head: string;
  base: string;
}

interface Call {
  url: URL;
  /** Those of the path and of the query. */
  parameters: Record<string, string>;
  body: { title: string; body: string; head: string; base: string };
  token?: string;
  /** Set if the path names a repository. */
  repo: Repo;
}

type Reply = [status: number, body: unknown, headers?: Record<string, string>];

export interface GitHubStandIn extends TestForge {
  installationToken: string;
  /** Each way in which a request or an answer has differed from the description. */
  violations: string[];
  /** These replace the next answers. */
  nextReplies: Reply[];
}

const NOT_FOUND: Reply = [404, { message: "Not Found" }];

export async function startGitHubStandIn(): Promise<GitHubStandIn> {
  const root = mkdtempSync(join(tmpdir(), "holdfast-github-"));
  const [token = "", publicOnlyToken = "", installationToken = ""] = ["ghp", "ghp", "ghs"].map(
    (prefix) => `${prefix}_dummy${randomUUID().replaceAll("-", "")}`,
  );
  const scopes = new Map([
    [token, "repo"],
    [publicOnlyToken, "public_repo"],
    [installationToken, ""],
  ]);
  const repos = new Set<Repo>();
  const violations: string[] = [];
  const nextReplies: Reply[] = [];
  let lastId = 0;

  const nameOf = (repo: Repo): string => repo.names[0] ?? "";
  const ownerOf = (repo: Repo): string => nameOf(repo).split("/")[0] ?? "";
  const folderOf = ({ id }: Repo): string => join(root, String(id));
  const find = (fullName: string): Repo =>
    [...repos].find(({ names }) => names.includes(fullName.toLowerCase())) as Repo;
  const maySee = (repo: Repo, given?: string): boolean =>
    repo.isPublic || given === token || given === installationToken;
  const visible = (call: Call, owner?: string): Repo[] =>
    [...repos]
      .filter((repo) => maySee(repo, call.token) && (owner?.toLowerCase() ?? ownerOf(repo)) === ownerOf(repo))
      .sort((a, b) => nameOf(a).localeCompare(nameOf(b)));

  function addRepo(fullName: string, fields: Partial<Repo>): Repo {
    const repo = {
      id: ++lastId,
      names: [fullName],
      isPublic: false,
      archived: false,
      fork: false,
      pulls: [],
      ...fields,
    };
    repos.add(repo);
    return repo;
  }

  function addPull(repo: Repo, { title, body, head: written, base }: Call["body"]): Pull {
    const [head = "", owner] = written.split(":").reverse();
    const source = owner ? find(nameOf(repo).replace(ownerOf(repo), owner)) : repo;
    const pull: Pull = { number: repo.pulls.length + 1, title, body: body || null, state: "open", source, head, base };
    repo.pulls.push(pull);
    return pull;
  }

  const showRepo = (schema: string, repo: Repo): object => ({
    ...sampleOf(schema),
    ...{ id: repo.id, full_name: nameOf(repo), default_branch: "main", clone_url: `${url}/${nameOf(repo)}.git` },
    ...{ private: !repo.isPublic, archived: repo.archived, fork: repo.fork },
  });

  function showPull(schema: string, repo: Repo, { number, title, body, state, ...pull }: Pull): object {
    const sample = sampleOf(schema);
    const showBranch = (side: string, of: Repo, ref: string): object => ({
      ...sample[side],
      ...{ ref, label: `${ownerOf(of)}:${ref}`, repo: showRepo("repository", of) },
    });
    return {
      ...sample,
      ...{ number, title, body, html_url: `${url}/${nameOf(repo)}/pull/${number}` },
      ...{ state: state === "open" ? state : "closed", merged_at: state === "merged" ? sample.created_at : null },
      ...{ head: showBranch("head", pull.source, pull.head), base: showBranch("base", repo, pull.base) },
    };
  }

  function page({ url, parameters }: Call, items: object[], wrap = (some: object[]): unknown => some): Reply {
    const [size, number] = [Math.min(Number(parameters.per_page ?? 30), 100), Number(parameters.page ?? 1)];
    url.searchParams.set("page", String(number + 1));
    const headers = number * size < items.length ? { link: `<${url}>; rel="next"` } : undefined;
    return [200, wrap(items.slice((number - 1) * size, number * size)), headers];
  }

  const pageOfRepos = (call: Call, schema: string, list: Repo[], wrap?: (some: object[]) => unknown): Reply =>
    page(
      call,
      list.map((repo) => showRepo(schema, repo)),
      wrap,
    );
  const asUser = (call: Call, reply: Reply): Reply => {
    if (call.token === installationToken) return [403, { message: "Resource not accessible by integration" }];
    return call.token ? reply : [401, { message: "Requires authentication" }];
  };
  const invalid = (error: object): Reply => [
    422,
    { message: "Validation Failed", documentation_url: "", errors: [{ resource: "PullRequest", ...error }] },
  ];

  const routes: Record<string, (call: Call) => Reply> = {
    "GET /user": (call) => asUser(call, [200, { ...sampleOf("public-user"), login: USER }]),
    "GET /user/repos": (call) => asUser(call, pageOfRepos(call, "repository", visible(call))),
    "GET /installation/repositories": (call) =>
      pageOfRepos(call, "repository", visible(call), (repositories) => ({ total_count: repos.size, repositories })),
    "GET /orgs/{org}/repos": (call) => {
      const org = call.parameters.org?.toLowerCase();
      const exists = org !== USER && [...repos].some((repo) => ownerOf(repo) === org);
      return exists ? pageOfRepos(call, "minimal-repository", visible(call, org)) : NOT_FOUND;
    },
    "GET /users/{username}/repos": (call) =>
      call.parameters.username?.toLowerCase() === USER
        ? pageOfRepos(call, "minimal-repository", visible({ ...call, token: undefined }, USER))
        : NOT_FOUND,
    "GET /repos/{owner}/{repo}": ({ repo }) => [200, showRepo("full-repository", repo)],
    "GET /repos/{owner}/{repo}/pulls": (call) => {
      const { state = "open", head } = call.parameters;
      const pulls = call.repo.pulls.filter(
        (pull) => ["all", pull.state].includes(state) && (!head || head === `${ownerOf(pull.source)}:${pull.head}`),
      );
      return page(call, pulls.map((pull) => showPull("pull-request-simple", call.repo, pull)).reverse());
    },
    "POST /repos/{owner}/{repo}/pulls": ({ repo, body }) => {
      if (repo.archived) return [403, { message: "Repository was archived so is read-only." }];
      if (!git(folderOf(repo), "branch", "--list", body.head)) return invalid({ field: "head", code: "invalid" });
      const isSame = ({ state, source, head, base }: Pull): boolean =>
        state === "open" && source === repo && head === body.head && base === body.base;
      if (repo.pulls.some(isSame)) return invalid({ code: "custom", message: "A pull request already exists." });
      return [201, showPull("pull-request", repo, addPull(repo, body))];
    },
    "GET /repos/{owner}/{repo}/pulls/{pull_number}": ({ repo, parameters }) => {
      const pull = repo.pulls[Number(parameters.pull_number) - 1];
      return pull ? [200, showPull("pull-request", repo, pull)] : NOT_FOUND;
    },
    "PATCH /repos/{owner}/{repo}/pulls/{pull_number}": ({ repo, parameters, body }) => {
      const pull = repo.pulls[Number(parameters.pull_number) - 1];
      return pull ? [200, showPull("pull-request", repo, Object.assign(pull, body))] : NOT_FOUND;
    },
  };

  function dispatch(route: string, call: Omit<Call, "repo">): Reply {
    if (call.token !== undefined && !scopes.has(call.token)) return [401, { message: "Bad credentials" }];
    const fullName = call.parameters.repo && `${call.parameters.owner}/${call.parameters.repo}`;
    const repo = find(fullName ?? "");
    if (fullName && !(repo && maySee(repo, call.token))) return NOT_FOUND;
    if (fullName && fullName.toLowerCase() !== nameOf(repo)) {
      const location = call.url.href.replace(fullName, nameOf(repo));
      return [route.startsWith("GET") ? 301 : 307, { message: "Moved Permanently" }, { location }];
    }
    return routes[route]?.({ ...call, repo }) ?? NOT_FOUND;
  }

  async function serveApi(request: IncomingMessage, response: ServerResponse, url: URL): Promise<void> {
    const asked = `${request.method} ${url.pathname.slice("/api/v3".length)}`;
    const match = (route: string) => new RegExp(`^${route.replace(/\{(\w+)\}/g, "(?<$1>[^/]+)")}$`).exec(asked);
    const route = Object.keys(routes).find(match);
    if (!route) throw new Error(`The stand-in has no ${asked}.`);
    const parameters = { ...match(route)?.groups, ...Object.fromEntries(url.searchParams) };
    const sent = await text(request);
    const body = sent ? JSON.parse(sent) : undefined;
    checkRequest(route, parameters, body);
    if (!request.headers["user-agent"]) throw new Error("GitHub requires a User-Agent.");
    const given = request.headers.authorization?.replace(/^(token|bearer) /i, "");
    const [status, data, headers] = nextReplies.shift() ?? dispatch(route, { url, parameters, body, token: given });
    checkAnswer(route, status, data);
    if (given && scopes.has(given)) response.setHeader("x-oauth-scopes", scopes.get(given) ?? "");
    response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(data));
  }

  async function serveGit(request: IncomingMessage, response: ServerResponse, url: URL): Promise<void> {
    const [, fullName = "", path] = /^\/([^/]+\/[^/]+?)(?:\.git)?(\/.*)$/.exec(url.pathname) ?? [];
    const repo = find(fullName);
    const given = atob(request.headers.authorization?.slice("Basic ".length) ?? "").split(":")[1];
    if (!repo || !maySee({ ...repo, isPublic: repo.isPublic && !url.href.includes("receive-pack") }, given)) {
      return void response.writeHead(401, { "www-authenticate": 'Basic realm="GitHub"' }).end();
    }
    const env = {
      ...{ GIT_CONFIG_GLOBAL: "/dev/null", GIT_PROJECT_ROOT: folderOf(repo), GIT_HTTP_EXPORT_ALL: "1" },
      ...{ REMOTE_USER: USER, REQUEST_METHOD: request.method, PATH_INFO: path, QUERY_STRING: url.search.slice(1) },
      ...{ CONTENT_TYPE: request.headers["content-type"], HTTP_CONTENT_ENCODING: request.headers["content-encoding"] },
    };
    const options = { env, input: request, encoding: "latin1", stripFinalNewline: false } as const;
    const { stdout } = await execa("git", ["http-backend"], options);
    response.setHeader("content-type", /^Content-Type: (.*)/m.exec(stdout)?.[1] ?? "");
    response.end(stdout.slice(stdout.indexOf("\r\n\r\n") + 4), "latin1");
  }

  const server = createServer((request, response) => {
    const url = new URL(`http://${request.headers.host}${request.url}`);
    (url.pathname.startsWith("/api/v3/") ? serveApi : serveGit)(request, response, url).catch((error) => {
      violations.push(String(error));
      response.writeHead(400).end();
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;

  return {
    ...{ url, user: USER, token, publicOnlyToken, installationToken, violations, nextReplies },
    async createRepo(fullName, { isPublic = false } = {}) {
      const folder = folderOf(addRepo(fullName, { isPublic }));
      commitFiles(folder, { "README.md": fullName });
      git(folder, "config", "receive.denyCurrentBranch", "updateInstead");
    },
    archive: async (fullName) => void Object.assign(find(fullName), { archived: true }),
    rename: async (fullName, name) => void find(fullName).names.unshift(fullName.replace(/[^/]+$/, name)),
    deleteRepo: async (fullName) => void repos.delete(find(fullName)),
    async fork(fullName, owner) {
      const fork = addRepo(fullName.replace(/^[^/]+/, owner), { fork: true, isPublic: find(fullName).isPublic });
      git(root, "clone", "--quiet", folderOf(find(fullName)), folderOf(fork));
    },
    async createBranch(fullName, branch) {
      const folder = folderOf(find(fullName));
      git(folder, "branch", branch, git(folder, "commit-tree", "-p", "main", "-m", branch, "main^{tree}"));
    },
    deleteBranch: async (fullName, branch) => void git(folderOf(find(fullName)), "branch", "-D", branch),
    openPull: async (fullName, head) =>
      void addPull(find(fullName), { title: "By a person", body: "", head, base: "main" }),
    endPull: async (fullName, number, state) => void Object.assign(find(fullName).pulls[number - 1] ?? {}, { state }),
    async stop() {
      server.close().closeAllConnections();
      rmSync(root, { recursive: true });
    },
  };
}
