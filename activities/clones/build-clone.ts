// Builds a seat's clone on the host, before any sandbox has had it. The clone shares no file with its source.
//
// `git clone` is not used. `cloneLocal` or `cloneRemote` gathers a `ClonePlan` from a mirror, and `layOutClone` writes
// the repository's files from that plan. Each submodule is then cloned in the same way.

import { existsSync } from "node:fs";
import { appendFile, mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { messageOf } from "../../workflows/contract/index.ts";
import {
  assertValidRef,
  bindOwnRepository,
  commandLineUrl,
  copyObjects,
  formatGitConfig,
  formatRevisions,
  type Git,
  type GitSettings,
  hostEnvironment,
  initRepository,
  isSha256,
  type LocalRepository,
  nameRepos,
  nonEmptyLines,
  openLocalRepository,
  readGitFile,
  readUserGitSettings,
  resolveRef,
  rethrowUnlessEmpty,
  withMirror,
  withoutCredentials,
  withRequiredFilters,
} from "../git/index.ts";
import { listFolderNames, makePrivateDir, removeTree, reportIfSlow } from "../platform/index.ts";
import { copyLfsFiles, defaultLfsStore, findLfsStore, listLfsIds } from "./lfs.ts";
import {
  addToMirror,
  claimMirror,
  copyMirrorObjects,
  formatPackedRefs,
  readSharedRefs,
  type SharedRefs,
  submoduleMirrorPath,
  updateMirror,
  withSourceMirror,
} from "./mirror.ts";
import { LOCAL_ORIGIN, layOutOrigin, localSubmoduleUrl } from "./origin.ts";
import { type CloneOwner, type CloneRecord, gitForSeat, localPathOf, workingBranchOf } from "./record.ts";
import { isOnSameServer, listCheckedOutSubmodules, listSubmodules, resolveSubmoduleUrl } from "./submodules.ts";

/** One repository to clone: the seat's own, or a submodule. */
interface CloneTask {
  session: CloneOwner;
  folder: string;
  ref: string;
  /** The branch to create. A submodule has none. */
  branch?: string;
  /** Collects a sentence about each part that could not be fetched. */
  omissions: string[];
}

/** Names the commit that a clone began at. That commit is the source's or a parent's, and no work of the seat's. */
const BASE_REF = "refs/holdfast/base";

/** Fills `folder` with a whole clone on the seat's own branch. */
export async function buildClone(session: CloneOwner, folder: string, url: string, ref = "HEAD"): Promise<CloneRecord> {
  assertValidRef(ref);
  const task: CloneTask = { session, folder, ref, branch: workingBranchOf(session.ref), omissions: [] };
  const path = localPathOf(url);
  let base: string | undefined;
  let followed: string | undefined;
  await reportIfSlow(`It waits for git to fetch ${withoutCredentials(url)}.`, async () => {
    if (path === undefined) {
      followed = await cloneRemote(task, url);
      return;
    }
    const source = await openLocalRepository(gitForSeat(session, path), path);
    const mirror = await claimMirror(session, path);
    await withSourceMirror(mirror, source, async () => {
      await removeTree(folder);
      makePrivateDir(folder);
      const { commit = "", shared } = await cloneLocal(task, source, mirror.repository, LOCAL_ORIGIN);
      base = commit || undefined;
      followed = findFollowedBranch(ref, shared);
      await layOutOrigin(join(folder, ".git"), { isSha256: isSha256(commit), head: shared.head });
    });
  });
  return { source: path, base, followed, note: task.omissions.join("\n") || undefined };
}

/** Returns the branch that `ref` names, or nothing if it names a tag or a commit. */
const findFollowedBranch = (ref: string, shared: SharedRefs): string | undefined =>
  ref === "HEAD"
    ? shared.head
    : [ref.replace(/^refs\/heads\//, "")].find((name) => shared.refs.has(`refs/heads/${name}`));

const pickLineEndingSettings = (...layers: GitSettings[]): GitSettings =>
  new Map(layers.flatMap((layer) => [...layer].filter(([key]) => key === "core.autocrlf" || key === "core.eol")));

async function cloneLocal(
  task: CloneTask,
  source: LocalRepository,
  mirror: string,
  origin: string,
): Promise<ClonePlan> {
  const { session, folder, ref, branch } = task;
  const gitDir = join(folder, ".git");
  const [commit, shared, remotes, store, { global, local }] = await Promise.all([
    resolveRef(source, ref),
    readSharedRefs(bindOwnRepository(source.hostGit, mirror)),
    readRemotes(source),
    findLfsStore(source),
    readUserGitSettings(hostEnvironment(session.config), source.gitDir),
  ]);
  if (commit) await addToMirror(source, mirror, [commit]);
  const info = Object.fromEntries(
    ["exclude", "attributes"].map((name) => [name, readGitFile(join(source.commonDir, "info", name))]),
  );
  const followed = findFollowedBranch(ref, shared);
  const checkout = pickLineEndingSettings(global, local);
  const copy = (to: string): Promise<void> => copyMirrorObjects(mirror, to);
  const plan = { commit, copyObjects: copy, shared, followed, branch, origin, remotes, info, checkout };
  await layOutClone(folder, plan, source.hostGit);

  if (commit && listFolderNames(store).length > 0) {
    const oids = await listLfsIds(bindOwnRepository(source.hostGit, mirror), formatRevisions([commit]), ["--no-walk"]);
    await copyLfsFiles(oids, store, defaultLfsStore(gitDir));
  }
  await cloneSubmodules(task, remotes.get("origin") ?? source.path, async (inner, path) => {
    if (!listCheckedOutSubmodules(source.path).includes(path)) return undefined;
    const url = localSubmoduleUrl(origin, path);
    const submodule = await openLocalRepository(source.hostGit, join(source.path, path));
    await updateMirror(submodule, submoduleMirrorPath(mirror, path));
    await cloneLocal(inner, submodule, submoduleMirrorPath(mirror, path), url);
    return url;
  });
  // The user's settings are added last: they can name programs, and the host's git has run in the clone until now.
  const namesHostFile = ([key, value]: [string, string]): boolean => key.endsWith("file") && /^[/~]/.test(value);
  const settings = [...withRequiredFilters(local)].filter((setting) => !namesHostFile(setting));
  await appendFile(join(gitDir, "config"), formatGitConfig(settings));
  return plan;
}

/** Returns the URLs of the repository's remotes, without any credentials. */
async function readRemotes({ git }: LocalRepository): Promise<Map<string, string>> {
  const config = await git(["config", "--null", "--get-regexp", "^remote\\..+\\.url$"]).catch(() => "");
  const remotes = [...config.matchAll(/remote\.([^\n\0]+)\.url\n([^\0]*)/g)];
  return new Map(
    remotes.flatMap(([, name = "", url = ""]) => (url.includes("::") ? [] : [[name, commandLineUrl(url)]])),
  );
}

/** Returns the branch that was cloned, if the ref names one. */
async function cloneRemote(task: CloneTask, url: string): Promise<string | undefined> {
  const { session, folder, ref, branch } = task;
  const { config, host } = session;
  const git = gitForSeat(session, url);
  const [repo = { url, name: url, key: session.ref.sessionId }] = nameRepos([{ url, ref }]);
  const { global } = await readUserGitSettings(hostEnvironment(config), undefined, url);
  const common = { branch, origin: commandLineUrl(url), checkout: pickLineEndingSettings(global) };
  let followed: string | undefined;

  async function cloneMirror(mirror: string, fetchedRef: string): Promise<string | undefined> {
    const own = bindOwnRepository(git, mirror);
    const commit = (await own(["rev-parse", "--verify", `${fetchedRef}^{commit}`])).trim();
    // A submodule gets only its one commit. Whoever named it in `.gitmodules` must already know that much of it.
    const shared: SharedRefs = branch ? await readSharedRefs(own) : { refs: new Map() };
    const symref = branch ? await git("/", ["ls-remote", "--symref", "--", url, "HEAD"]) : "";
    shared.head = /^ref: refs\/heads\/(\S+)\tHEAD$/m.exec(symref)?.[1];
    await removeTree(folder);
    makePrivateDir(folder);
    const copy = async (to: string): Promise<void> =>
      copyObjects(await openLocalRepository(git, mirror), to, formatRevisions([commit, ...shared.refs.values()]));
    followed = findFollowedBranch(ref, shared);
    await layOutClone(folder, { ...common, commit, copyObjects: copy, shared, followed }, git);
    return commit;
  }
  const commit = await withMirror(host.home, repo, git, cloneMirror, { whole: branch !== undefined }).catch((error) =>
    rethrowUnlessEmpty(error, git, url),
  );
  if (commit === undefined) {
    await layOutClone(folder, { ...common, copyObjects: async () => {}, shared: { refs: new Map() } }, git);
    return undefined;
  }

  const gitDir = join(folder, ".git");
  const lfsFiles = await bindOwnRepository(git, gitDir, folder)(["ls-files", "--", ":(attr:filter=lfs)"]);
  if (nonEmptyLines(lfsFiles).length > 0) {
    await git(folder, ["lfs", "fetch", "origin", commit], { GIT_DIR: gitDir }).catch((error: unknown) => {
      task.omissions.push(`Its Git LFS files were not fetched. ${messageOf(error)}`);
    });
  }
  await cloneSubmodules(task, url, async () => undefined);
  return followed;
}

/** `cloneFromCheckout` clones a submodule from the user's checkout, if there is one, and returns its URL. */
async function cloneSubmodules(
  task: CloneTask,
  parentUrl: string,
  cloneFromCheckout: (inner: CloneTask, path: string) => Promise<string | undefined>,
): Promise<void> {
  const { session, folder, omissions } = task;
  if (!existsSync(join(folder, ".gitmodules"))) return;
  const gitDir = join(folder, ".git");
  const submodules = await listSubmodules(bindOwnRepository(gitForSeat(session, parentUrl), gitDir, folder));
  for (const { name, path, commit, url: writtenUrl } of submodules) {
    const inner: CloneTask = { session, folder: join(folder, path), ref: commit, omissions };
    const remote = resolveSubmoduleUrl(writtenUrl, parentUrl);
    let url: string | undefined;
    try {
      url = await cloneFromCheckout(inner, path);
      if (url === undefined && isOnSameServer(remote, parentUrl)) await cloneRemote(inner, remote);
      else if (url === undefined) throw new Error(`${commandLineUrl(remote)} is not on the repository's own server.`);
    } catch (error) {
      await removeTree(inner.folder);
      makePrivateDir(inner.folder);
      omissions.push(`Its submodule ${path} was not fetched. ${messageOf(error)}`);
    }
    await appendFile(
      join(gitDir, "config"),
      formatGitConfig([[`submodule.${name}.url`, url ?? commandLineUrl(remote)]]),
    );
  }
}

/** All that is needed to write a clone. */
interface ClonePlan {
  /** Absent if the source has no commit. */
  commit?: string;
  /** Copies into the new repository all that `commit` and the shared refs reach. */
  copyObjects(gitDir: string): Promise<void>;
  shared: SharedRefs;
  /** The source's branch that `commit` was taken from. */
  followed?: string;
  /** The branch to check out. Without one, HEAD is detached. */
  branch?: string;
  origin: string;
  /** The user's own remotes, by their names in the source. */
  remotes?: ReadonlyMap<string, string>;
  /** The settings that decide the bytes of a checked-out file. */
  checkout: GitSettings;
  /** The texts of files in `.git/info`, by name. */
  info?: Record<string, string>;
}

async function layOutClone(folder: string, plan: ClonePlan, git: Git): Promise<void> {
  const { commit, branch, shared } = plan;
  const gitDir = join(folder, ".git");
  await initRepository(gitDir, { bare: false, isSha256: isSha256(commit ?? "") });
  for (const name of ["hooks", "info"]) await mkdir(join(gitDir, name));
  for (const [name, text] of Object.entries(plan.info ?? {})) await writeFile(join(gitDir, "info", name), text);
  await writeFile(join(gitDir, "HEAD"), branch ? `ref: refs/heads/${branch}\n` : `${commit}\n`);
  await appendFile(join(gitDir, "config"), formatGitConfig(planConfig(plan)));
  if (!commit) return;

  await plan.copyObjects(gitDir);
  await writeFile(join(gitDir, "packed-refs"), formatPackedRefs(planRefs(plan, commit)));
  if (shared.head && shared.refs.has(`refs/heads/${shared.head}`)) {
    await mkdir(join(gitDir, "refs/remotes/origin"), { recursive: true });
    await writeFile(join(gitDir, "refs/remotes/origin/HEAD"), `ref: refs/remotes/origin/${shared.head}\n`);
  }
  const settings = [...plan.checkout].flatMap((setting) => ["-c", setting.join("=")]);
  await bindOwnRepository(git, gitDir, folder)([...settings, "read-tree", "--reset", "-u", "HEAD"]);
}

/** Returns the branches that also get a local copy, because people compare with them by their short names. */
const localBranches = ({ shared, followed }: ClonePlan): string[] =>
  [...new Set([followed, shared.head, "main", "master"])].filter(
    (name): name is string => shared.refs.has(`refs/heads/${name}`) && !/^holdfast(\/|$)/.test(name ?? ""),
  );

/** In the clone, `origin` is the user's repository. So the user's own `origin` gets another name. */
function remoteName(name: string, { remotes }: ClonePlan): string {
  if (name !== "origin") return name;
  return remotes?.has("upstream") ? "user-origin" : "upstream";
}

function planRefs(plan: ClonePlan, commit: string): Map<string, string> {
  const refs = new Map([[BASE_REF, commit]]);
  for (const [name, id] of plan.shared.refs) {
    const [, kind, short = ""] = /^refs\/(\w+)\/(.+)/.exec(name) ?? [];
    const [remote = "", ...rest] = short.split("/");
    if (kind === "tags") refs.set(name, id);
    else if (kind === "heads") refs.set(`refs/remotes/origin/${short}`, id);
    else refs.set(["refs/remotes", remoteName(remote, plan), ...rest].join("/"), id);
  }
  for (const name of localBranches(plan)) refs.set(`refs/heads/${name}`, refs.get(`refs/remotes/origin/${name}`) ?? "");
  if (plan.branch) refs.set(`refs/heads/${plan.branch}`, commit);
  return refs;
}

function planConfig(plan: ClonePlan): [string, string][] {
  const { branch, followed, shared, origin, remotes = new Map<string, string>() } = plan;
  const remote = (name: string, url: string): [string, string][] => [
    [`remote.${name}.url`, url],
    [`remote.${name}.fetch`, `+refs/heads/*:refs/remotes/${name}/*`],
  ];
  const upstream = (name: string, of: string): [string, string][] => [
    [`branch.${name}.remote`, "origin"],
    [`branch.${name}.merge`, `refs/heads/${of}`],
  ];
  const compared = followed ?? shared.head;
  return [
    ...remote("origin", origin),
    ["remote.origin.prune", "true"],
    ...[...remotes].flatMap(([name, url]): [string, string][] => [
      ...remote(remoteName(name, plan), url),
      // The seat may have no login for this remote, and `git fetch --all` would fail.
      [`remote.${remoteName(name, plan)}.skipFetchAll`, "true"],
    ]),
    ...localBranches(plan).flatMap((name) => upstream(name, name)),
    ...(branch && followed ? upstream(branch, followed) : []),
    ...(branch && compared ? [["holdfast.source", `refs/remotes/origin/${compared}`] satisfies [string, string]] : []),
  ];
}
