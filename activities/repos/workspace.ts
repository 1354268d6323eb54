import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { readdir, rename, rm } from "node:fs/promises";
import { join } from "node:path";
import type { ScanConfig } from "../../workflows/contract/config.ts";
import { HoldfastError } from "../../workflows/contract/errors.ts";
import { replaceFile } from "../host/atomic-file.ts";
import { type Home, makePrivateDir } from "../host/home.ts";
import type { Host } from "../host/host.ts";
import { encodeRecord, readRecord } from "../host/record.ts";
import { HOME_RECORDS } from "../host/record-kinds.ts";
import { sessionPaths } from "../sandbox/session-paths.ts";
import { cloneInto } from "./clone.ts";
import { copyFolder } from "./copy-folder.ts";
import { isGitRepository } from "./current-commit.ts";
import { gitFor } from "./git.ts";
import { describeLeftOut } from "./left-out.ts";
import type { Repo } from "./repo-names.ts";
import { webAddressOf } from "./web-address.ts";

export interface Workspace {
  /** Null for a plain folder, and for a repository with no commit. */
  commit: string | null;
  empty: boolean;
  /** What part of the repository is not in it. */
  note?: string;
  /** The repository's page on its forge. */
  web?: string;
}

type Places = Pick<Host, "home" | "keptApart">;

const receiptOf = (home: Home, sessionId: string): string => join(sessionPaths(home, sessionId).root, "checkout");

/** What the session's workspace was filled with, if it has been. */
export async function filledWith(home: Home, sessionId: string): Promise<Workspace | undefined> {
  return readRecord(receiptOf(home, sessionId), HOME_RECORDS.checkout);
}

/** Fills a session's workspace, once: it appears whole or not at all, and a repeat leaves it as it is. */
export async function fillWorkspace(
  host: Places,
  sessionId: string,
  repo: Repo,
  config: ScanConfig,
): Promise<Workspace> {
  const { home } = host;
  const paths = sessionPaths(home, sessionId);
  const refuseIfEnded = async (): Promise<void> => {
    if (!existsSync(paths.tombstone)) return;
    await rm(paths.root, { recursive: true, force: true });
    throw new HoldfastError("not-running", `Session ${sessionId} has ended, so nothing was checked out.`);
  };

  await refuseIfEnded();
  const earlier = await filledWith(home, sessionId);
  if (earlier && existsSync(paths.workspace)) return earlier;

  // A killed worker's git may still be writing, so no two attempts share a draft.
  const draft = join(paths.root, `checkout-${randomUUID()}`);
  try {
    makePrivateDir(draft);
    const commit = await fill(draft, host, repo, config);
    const note = commit ? await describeLeftOut(draft, gitFor(repo.url, config)) : undefined;
    const workspace = {
      commit,
      note,
      web: webAddressOf(repo.url),
      empty: (await readdir(draft)).every((name) => name === ".git"),
    };
    makePrivateDir(paths.sandbox);
    await rm(paths.workspace, { recursive: true, force: true });
    await rename(draft, paths.workspace);
    await replaceFile(receiptOf(home, sessionId), encodeRecord(workspace));
    return workspace;
  } finally {
    await rm(draft, { recursive: true, force: true });
    await refuseIfEnded();
  }
}

async function fill(
  folder: string,
  { home, keptApart = [] }: Places,
  repo: Repo,
  config: ScanConfig,
): Promise<string | null> {
  if (isGitRepository(repo.url)) return (await cloneInto(folder, repo, gitFor(repo.url, config), home)) ?? null;
  if (!existsSync(repo.url)) {
    throw new HoldfastError(
      "repository-failed",
      `${repo.url} does not exist. Correct the scan's list of repositories.`,
    );
  }
  if (repo.ref !== undefined) {
    throw new HoldfastError("repository-failed", `${repo.url} is not a git repository. Remove its ref, "${repo.ref}".`);
  }
  const secretFiles = Object.values(config.secretSources).flatMap((source) => ("file" in source ? [source.file] : []));
  await copyFolder(repo.url, folder, [home.root, ...keptApart, ...secretFiles]);
  return null;
}
