import type { ConfigRef, SessionConfig } from "../../workflows/contract/config.ts";
import { HoldfastError } from "../../workflows/contract/errors.ts";
import { withWorkersPath } from "../cluster/member.ts";
import { digest } from "../host/digest.ts";
import type { Host } from "../host/host.ts";
import { openRecord, sealRecord } from "./sealed-records.ts";

/** Stands while `gc` knows of nothing that uses the configuration. */
export const unusedMark = (ref: ConfigRef): string => `gc/unused/${ref}`;

/** Configurations are sealed: they hold commands, and whatever people put in `env` and in URLs. */
export async function saveConfig({ store, sealer }: Host, config: SessionConfig): Promise<ConfigRef> {
  const ref = digest(config);
  await store.remove(unusedMark(ref));
  if (!(await store.get(`configs/${ref}`))) await store.put(`configs/${ref}`, sealRecord(sealer, config));
  return ref;
}

export async function loadConfig<T extends SessionConfig>(host: Host, ref: ConfigRef): Promise<T> {
  const { store, sealer } = host;
  const sealed = await store.get(`configs/${ref}`);
  if (!sealed)
    throw new HoldfastError("not-found", `The store has lost configuration ${ref}. Run: holdfast up --restart`);
  const config = openRecord<T>(sealer, sealed, `Configuration ${ref}`);
  return host.inCluster ? withWorkersPath(host.home, config) : config;
}
