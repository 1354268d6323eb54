// Temporal's development server never migrates its database, so a home keeps the very program that made it, as
// `engine/bin/temporal-VERSION`. That is a link to a copy in the user's cache, which all homes of one version share.
import { execFile, spawn } from "node:child_process";
import { closeSync, constants, existsSync, openSync, realpathSync } from "node:fs";
import { chmod, copyFile, link, mkdtemp, open, rename, rm, symlink } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { hasCode } from "../atomic-file.ts";
import { namesIn } from "../folder.ts";
import { type Home, makePrivateDir } from "../home.ts";
import { killGroup } from "../kill-group.ts";
import { withLock } from "../lock.ts";
import { allPids, descriptorsOf } from "../process-table.ts";
import { waitUntil } from "../wait-until.ts";
import { cacheHome } from "./find-program.ts";

const PREFIX = "temporal-";
const run = promisify(execFile);

export interface Temporal {
  program: string;
  /** The server's. Some builds of the CLI give 0.0.0-DEV as their own. */
  version: string;
}

const pinFolder = (home: Home): string => join(home.engine, "bin");
const cacheFolder = (env: NodeJS.ProcessEnv): string => join(cacheHome(env), "holdfast", "temporal-versions");

const versionsIn = (folder: string): Temporal[] =>
  namesIn(folder)
    .filter((name) => name.startsWith(PREFIX))
    .map((name) => ({ program: join(folder, name), version: name.slice(PREFIX.length) }));

export const pinnedTemporal = (home: Home): Temporal | undefined => versionsIn(pinFolder(home))[0];

/** Every version that a home of this user has run. */
export const cachedTemporals = (env: NodeJS.ProcessEnv): Temporal[] => versionsIn(cacheFolder(env));

/** Asks the program. Gives nothing where it does not run, or is not Temporal's CLI. */
export async function identifyTemporal(program: string, env: NodeJS.ProcessEnv): Promise<Temporal | undefined> {
  const answer = await run(program, ["--version"], { env, timeout: 60_000 }).catch(() => undefined);
  const version = /\(server v?(\d[\w.+-]*)/i.exec(answer?.stdout ?? "")?.[1];
  return version ? { program, version } : undefined;
}

/** Makes this the home's version. What later happens to `temporal.program` no longer matters. */
export async function pinTemporal(home: Home, temporal: Temporal, env: NodeJS.ProcessEnv): Promise<void> {
  const [cached, pin] = [cacheFolder(env), pinFolder(home)].map((folder) =>
    join(folder, PREFIX + temporal.version),
  ) as [string, string];
  try {
    await withLock(join(cacheFolder(env), ".lock"), async () => {
      const isCached =
        temporal.program === cached || (await identifyTemporal(cached, env))?.version === temporal.version;
      if (!isCached) await copyProgram(temporal.program, cached, env);
    });
    // A hard link outlasts a cache that is cleared, and goes into the home's backups.
    await publish(pin, (draft) => link(cached, draft).catch(() => symlink(cached, draft)));
  } catch (error) {
    if (!hasCode(error, "EACCES", "EROFS", "ENOTDIR")) throw error;
    await copyProgram(temporal.program, pin, env);
  }
  for (const { program } of versionsIn(pinFolder(home))) if (program !== pin) await rm(program, { force: true });
}

/** Callers take turns, so the draft has one name, and one that was killed leaves none for good. */
async function publish(path: string, make: (draft: string) => Promise<void>): Promise<void> {
  makePrivateDir(dirname(path));
  const draft = join(dirname(path), ".draft");
  try {
    await rm(draft, { force: true });
    await make(draft);
    await rename(draft, path);
  } finally {
    await rm(draft, { force: true });
  }
}

/** Never a hard link: an upgrade that writes into the same file would change that too. */
function copyProgram(program: string, target: string, env: NodeJS.ProcessEnv): Promise<void> {
  return publish(target, async (draft) => {
    await withRealProgram(program, env, (real) => copyFile(real, draft, constants.COPYFILE_FICLONE));
    await chmod(draft, 0o700);
    const copy = await open(draft);
    await copy.sync().finally(() => copy.close());
  });
}

/**
 * The `temporal` on PATH may be a version manager's shim, and a copy of that would pin nothing. So it is given a named
 * pipe as its settings file, and the process that reads the pipe is the real one.
 */
async function withRealProgram(
  program: string,
  env: NodeJS.ProcessEnv,
  use: (real: string) => Promise<void>,
): Promise<void> {
  const folder = realpathSync(await mkdtemp(join(tmpdir(), "holdfast-")));
  const pipe = join(folder, "settings");
  await run("/bin/sh", ["-c", 'PATH=$PATH:/usr/bin:/bin mkfifo "$0"', pipe]);
  const writer = openSync(pipe, constants.O_RDWR);
  const child = spawn(program, ["env", "list", "--env-file", pipe], { env, detached: true, stdio: "ignore" });
  try {
    const isReader = (pid: number): boolean => pid !== process.pid && descriptorsOf(pid, pipe).length > 0;
    const reader = await waitUntil(() => child.exitCode !== null || allPids().find(isReader), 60_000);
    const real = `/proc/${reader}/exe`;
    await use(existsSync(real) ? real : program);
  } finally {
    killGroup(child.pid);
    closeSync(writer);
    await rm(folder, { recursive: true, force: true });
  }
}
