// The two deliberate changes to a home's database: `engine upgrade` and `engine reset`.
import { existsSync } from "node:fs";
import { link, rm } from "node:fs/promises";
import { basename, join } from "node:path";
import {
  copyDatabase,
  databasePath,
  faultMarker,
  hasDatabase,
  removeDatabase,
} from "../../activities/host/database.ts";
import type { Home } from "../../activities/host/home.ts";
import { stopsWhenIdle } from "../../activities/host/idle-stop.ts";
import type { EnsureOptions } from "../../activities/host/programs/ensure-program.ts";
import { identifyTemporal, pinnedTemporal, pinTemporal } from "../../activities/host/programs/pinned-temporal.ts";
import { HoldfastError } from "../../workflows/contract/errors.ts";
import { checkDatabase } from "./check-database.ts";
import { RESET_CURE } from "./failure.ts";
import { openEmbeddedHome, startEngine, whileStopped } from "./lifecycle.ts";
import { isAnyPartAlive } from "./status.ts";
import { currentTemporal } from "./temporal-version.ts";

export interface DatabaseChange {
  /** The version of the Temporal server before, and now. */
  from: string | null;
  to: string;
  /** The folder that has the database as it was, unless there was none or nothing changed. */
  backup: string | null;
}

/** Moves the home to the user's Temporal. That runs only on a copy of the database until it has passed the check. */
export async function upgradeTemporal(home: Home, options: EnsureOptions): Promise<DatabaseChange> {
  const { env = process.env, onProgress } = options;
  await openEmbeddedHome(home, env);
  const next = await currentTemporal(options);
  const pinned = pinnedTemporal(home);
  const from = pinned?.version ?? null;
  if (pinned && from === next.version && (await identifyTemporal(pinned.program, env))) {
    return { from, to: from, backup: null };
  }
  return withEngineRestarted(home, options, async () => {
    onProgress?.(`Checking that Temporal ${next.version} can use this home's database`);
    const fault = hasDatabase(home) ? await checkDatabase(home, next, env) : undefined;
    if (fault !== undefined) {
      throw new HoldfastError(
        "engine-failed",
        `Temporal ${next.version} cannot use ${databasePath(home)}: ${fault}\n` +
          `  Nothing was changed${from ? `, and the home keeps to ${from}` : ""}.\n${RESET_CURE}`,
      );
    }
    const backup = await backUp(home);
    await pinTemporal(home, next, env);
    return { from, to: next.version, backup };
  });
}

/** Sets the database aside. The next one is made by the user's Temporal. */
export async function resetDatabase(home: Home, options: EnsureOptions): Promise<DatabaseChange> {
  const { env = process.env } = options;
  await openEmbeddedHome(home, env);
  const next = await currentTemporal(options);
  return withEngineRestarted(home, options, async () => {
    const from = pinnedTemporal(home)?.version ?? null;
    const backup = await backUp(home);
    await removeDatabase(home);
    await rm(faultMarker(home), { force: true });
    await pinTemporal(home, next, env);
    return { from, to: next.version, backup };
  });
}

/** An engine that ran before `work` runs again after it, whether or not that failed. */
async function withEngineRestarted<T>(home: Home, options: EnsureOptions, work: () => Promise<T>): Promise<T> {
  const [wasRunning, stay] = [isAnyPartAlive(home), !stopsWhenIdle(home)];
  const restart = async (): Promise<unknown> => wasRunning && startEngine(home, { ...options, stay });
  const result = await whileStopped(home, work).catch(async (error: unknown) => {
    // The first fault is the one to tell. The next command meets the other.
    await restart().catch(() => {});
    throw error;
  });
  await restart();
  return result;
}

async function backUp(home: Home): Promise<string | null> {
  if (!existsSync(databasePath(home))) return null;
  const folder = join(home.engine, "backups", new Date().toISOString().replaceAll(":", ""));
  await copyDatabase(home, folder);
  // The program that fits it, which a home whose program was lost goes without.
  const program = pinnedTemporal(home)?.program;
  if (program) await link(program, join(folder, basename(program))).catch(() => {});
  return folder;
}
