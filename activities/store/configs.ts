// What the store keeps of fleet files: each session's configuration, its redacted copy, and the path of each fleet's
// file.

import {
  type ConfigRef,
  HoldfastError,
  parseConfigRef,
  type SessionConfig,
  type SessionEvent,
} from "../../workflows/contract/index.ts";
import { isDamage, throwIfDamaged, withWorkerPath } from "../home/index.ts";
import { digest } from "../platform/index.ts";
import type { Store } from "./drivers/store.ts";
import type { Host } from "./host.ts";
import { storeKeys } from "./keys.ts";
import {
  getRecord,
  inspectSealed,
  putRecord,
  recordEncryptionKey,
  reportMissingRecord,
  sealRecord,
} from "./records.ts";

/**
 * Stores a configuration under its digest, and replaces a damaged copy. Configurations are sealed, since they hold
 * commands and whatever people put in `env` and in URLs.
 */
export async function saveConfig(host: Host, config: SessionConfig): Promise<ConfigRef> {
  const ref = digest(config);
  try {
    return await saveAs(host, ref, config);
  } catch (error) {
    if (!(error instanceof HoldfastError && error.code === "missing-key")) throw error;
    // Another key sealed the existing copy. That copy stays, and this key's copy gets a name of its own.
    return saveAs(host, host.sealer.fingerprint(ref), config, { isOwn: true });
  }
}

async function saveAs(host: Host, ref: ConfigRef, config: SessionConfig, { isOwn = false } = {}): Promise<ConfigRef> {
  const { store, sealer } = host;
  await store.remove(storeKeys.unusedConfig(ref));
  const stored = await inspectSealed(host, storeKeys.config(ref)).catch((error) =>
    isOwn ? undefined : Promise.reject(error),
  );
  // A stored configuration with another digest is a substitute that `replaceLostConfig` wrote.
  if (!stored || isDamage(stored) || digest(stored) !== digest(config)) {
    await Promise.all([recordEncryptionKey(host), store.put(storeKeys.config(ref), sealRecord(sealer, config))]);
  }
  return ref;
}

/**
 * A session keeps referring to the configuration that it began with. If that is lost, `config` is stored in its place.
 */
export async function replaceLostConfig(host: Host, ref: ConfigRef, config: SessionConfig): Promise<void> {
  const stored = await inspectSealed(host, storeKeys.config(ref));
  if (!stored || isDamage(stored)) await host.store.put(storeKeys.config(ref), sealRecord(host.sealer, config));
}

/** Throws `damaged-record` if the configuration is missing or damaged. */
export async function loadConfig<T extends SessionConfig>(host: Host, ref: ConfigRef): Promise<T> {
  const { stored, part } = parseConfigRef(ref);
  const key = storeKeys.config(stored);
  const whole = throwIfDamaged((await inspectSealed<T>(host, key)) ?? (await reportMissingRecord(host.store, key)));
  const config = part && whole.kind === "scan" ? (whole.fix?.[part] as T) : whole;
  return host.inCluster ? withWorkerPath(host.home, config) : config;
}

/** Adds the redacted configuration to a `session:config` event, which only names it because it may be very large. */
export async function withRedactedConfig(store: Store, event: SessionEvent): Promise<SessionEvent> {
  if (event.type !== "session:config") return event;
  const kept = await getRecord<{ config: object }>(
    store,
    storeKeys.redactedConfig(event.fleet, String(event.definition)),
  );
  return { ...event, config: kept?.config ?? null };
}

/** Returns the file that a fleet was last brought up from. */
export async function loadFleetFilePath(store: Store, fleet: string): Promise<string | undefined> {
  return (await getRecord<{ file: string }>(store, storeKeys.fleet(fleet)))?.file;
}

export function saveFleetFilePath(store: Store, fleet: string, file: string): Promise<void> {
  return putRecord(store, storeKeys.fleet(fleet), { file });
}
