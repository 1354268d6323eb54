// Release 0.1.0 recorded neither what its sandboxes could write nor what was approved. Both follow from the
// configurations that it stored: a file counts as approved unless it has changed since the fleet's last `up` or `scan`.

import { statSync } from "node:fs";
import { join } from "node:path";
import { globSync } from "tinyglobby";
import type { SessionConfig } from "../../workflows/contract/config.ts";
import { namesIn } from "../host/folder.ts";
import type { Host } from "../host/host.ts";
import { loadReceivers } from "../notify/receivers.ts";
import { getSealed } from "../store/sealed-records.ts";
import { putRecord } from "../store/store.ts";
import { reviewEntries, saveApprovals } from "./approvals.ts";
import { addCommand, addModule } from "./command-files.ts";
import { NamedFiles } from "./named-files.ts";
import { addSecretSource } from "./secret-files.ts";
import { loadExposure, recordWriter } from "./writers.ts";

const DONE = "earlier-fleets";

/** Does its work once for each store. Doing it again would change nothing. */
export async function adoptEarlierFleets(host: Host): Promise<void> {
  const { store } = host;
  if ((await store.list(DONE)).includes(host.sealer.keyId)) return;
  const fleets = new Map<string, { configs: SessionConfig[]; usedAt: number }>();
  for (const key of (await store.list("configs")).map((ref) => `configs/${ref}`)) {
    const config = await getSealed<SessionConfig>(host, key).catch(unlessOfOtherKey);
    if (!config?.protectedPaths) continue;
    await recordWriter(host, config);
    const { configs = [], usedAt = 0 } = fleets.get(config.fleet) ?? {};
    fleets.set(config.fleet, { configs: [...configs, config], usedAt: Math.max(usedAt, storedAt(host, key)) });
  }
  for (const [fleet, { configs, usedAt }] of fleets) {
    const { entries } = await filesOf(host, fleet, configs);
    const reviews = await reviewEntries(host, entries, await loadExposure(host));
    const kept = reviews.filter(
      ({ entry, approval, status }) => !approval && (status === "trusted" || entry.changedAt <= usedAt),
    );
    await saveApprovals(
      host,
      kept.map((review) => ({ ...review, status: "trusted" })),
    );
  }
  await putRecord(store, `${DONE}/${host.sealer.keyId}`, {});
}

function unlessOfOtherKey(error: { code?: string }): undefined {
  if (error.code !== "missing-key" && error.code !== "unsupported-format") throw error;
}

/** A bucket gives no time. There it is the time of this host's oldest sandbox, before which none could write. */
function storedAt({ store, home }: Host, key: string): number {
  const stats = statSync(store.locate?.(key) ?? "", { throwIfNoEntry: false });
  if (stats) return stats.mtimeMs;
  const born = namesIn(home.sessions).map((name) => statSync(join(home.sessions, name), { throwIfNoEntry: false }));
  return born.reduce((oldest, each) => Math.min(oldest, each?.birthtimeMs || oldest), Date.now());
}

async function filesOf(host: Host, fleet: string, configs: readonly SessionConfig[]): Promise<NamedFiles> {
  const files = new NamedFiles();
  const notify = await loadReceivers(host, fleet).catch(() => undefined);
  for (const { secretSources, callerEnv } of [...configs, ...(notify ? [notify] : [])]) {
    for (const source of Object.values(secretSources)) addSecretSource(files, source, { ...process.env, ...callerEnv });
  }
  for (const { receiver } of notify?.receivers ?? []) {
    if (!("command" in receiver)) continue;
    addCommand(files, { argv: receiver.command, cwd: receiver.cwd, env: { ...process.env, ...notify?.callerEnv } });
  }
  for (const config of configs) {
    for (const path of config.plugins?.files ?? []) addModule(files, path);
    if (config.kind !== "scan" || !config.reposCommand) continue;
    addCommand(files, { argv: config.reposCommand, cwd: config.baseDir, env: { ...process.env, ...config.callerEnv } });
  }
  for (const path of new Set(configs.flatMap(({ protectedPaths = [] }) => protectedPaths))) {
    // A folder is one of skills.
    const below = files.add(path).file
      ? []
      : globSync("**", { cwd: path, absolute: true, dot: true, ignore: ["**/.git"] });
    for (const each of below) files.add(each);
  }
  return files;
}
