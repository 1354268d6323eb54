import { existsSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { digest } from "../host/digest.ts";
import { namesIn } from "../host/folder.ts";
import { type Home, makePrivateDir } from "../host/home.ts";
import { decodeRecord, encodeRecord } from "../host/record.ts";
import { isBootAlive } from "../sandbox/boot-pipe.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import { sessionPaths } from "../sandbox/session-paths.ts";
import { mendAnchor } from "./login-anchor.ts";

const ANCHOR = "anchor";
const CHECK_EVERY_MS = 1000;
/** A boot is noted just before it starts. */
const STARTING_MS = 120_000;

interface Sharer {
  file: string;
  boot: string;
}

const loginsIn = (home: Home): string => join(home.root, "logins");

/** The user's own login files that a new boot shares, which are kept live from now on. Not the rest of their folder. */
export function loginFiles({ host, ref, agent, config, backend }: Sandbox): string[] {
  const userFolder = config.options?.loginFolder;
  if (!agent.app || userFolder === undefined) return [];
  const files = agent.app.login.files.map((name) => join(userFolder, name)).filter(existsSync);
  for (const file of backend.containsProcesses ? files : []) {
    const folder = join(loginsIn(host.home), digest(file));
    makePrivateDir(folder);
    writeFileSync(join(folder, ref.sessionId), encodeRecord({ file, boot: ref.boot ?? "" } satisfies Sharer));
    mendAnchor(file, join(folder, ANCHOR));
  }
  return files;
}

/** Keeps each shared login live for as long as a sandbox has it, and then lets go of it. */
export function keepLoginsLive(home: Home): void {
  setInterval(() => {
    for (const name of namesIn(loginsIn(home))) {
      try {
        keepLive(home, join(loginsIn(home), name));
      } catch (error) {
        console.error(`A shared login could not be kept up to date: ${(error as Error).message}`);
      }
    }
  }, CHECK_EVERY_MS).unref();
}

function keepLive(home: Home, folder: string): void {
  for (const sessionId of namesIn(folder).filter((name) => name !== ANCHOR)) {
    const note = join(folder, sessionId);
    // It is empty where the worker died while writing it, before the boot began.
    const { size, mtimeMs } = statSync(note);
    const sharer = size > 0 && decodeRecord<Sharer>(readFileSync(note), note);
    const isStarting = Date.now() - mtimeMs < STARTING_MS;
    if (sharer && (isStarting || isBootAlive(sessionPaths(home, sessionId), sharer.boot))) {
      mendAnchor(sharer.file, join(folder, ANCHOR));
      return;
    }
    rmSync(note);
  }
  rmSync(folder, { recursive: true });
}
