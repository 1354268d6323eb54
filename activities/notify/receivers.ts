import { isDeepStrictEqual } from "node:util";
import type { NotificationType, NotifyConfig } from "../../workflows/contract/notifications.ts";
import type { Host } from "../host/host.ts";
import { openRecord, sealRecord } from "../store/sealed-records.ts";
import { getRecord, putRecord, type Store } from "../store/store.ts";

/** A receiver whose last notification did not arrive. */
export interface FailingReceiver {
  fleet: string;
  /** Its place in the fleet file's `notify`, from 1. */
  receiver: number;
  since: string;
  type: NotificationType;
  name: string;
  error: string;
}

const configKey = (fleet: string): string => `notify/${fleet}/receivers`;
const faultsKey = (fleet: string): string => `notify/${fleet}/failing`;

export async function loadReceivers({ store, sealer }: Host, fleet: string): Promise<NotifyConfig | undefined> {
  const sealed = await store.get(configKey(fleet));
  return sealed && openRecord<NotifyConfig>(sealer, sealed, `The notify list of ${fleet}`);
}

export async function saveReceivers(host: Host, fleet: string, config: NotifyConfig): Promise<void> {
  if (config.receivers.length === 0) return host.store.remove(`notify/${fleet}`);
  const before = await loadReceivers(host, fleet).catch(() => undefined);
  await host.store.put(configKey(fleet), sealRecord(host.sealer, config));
  const after = await loadReceivers(host, fleet);
  if (!isDeepStrictEqual(before?.receivers, after?.receivers)) await host.store.remove(faultsKey(fleet));
}

export async function noteFailure(store: Store, failing: FailingReceiver): Promise<void> {
  const key = `${faultsKey(failing.fleet)}/${failing.receiver}`;
  const { since } = (await getRecord<FailingReceiver>(store, key)) ?? failing;
  await putRecord(store, key, { ...failing, since });
}

export const noteSuccess = (store: Store, fleet: string, receiver: number): Promise<void> =>
  store.remove(`${faultsKey(fleet)}/${receiver}`);

export async function failingReceivers(store: Store, only?: string): Promise<FailingReceiver[]> {
  const failing: FailingReceiver[] = [];
  for (const fleet of only === undefined ? await store.list("notify") : [only]) {
    for (const receiver of await store.list(faultsKey(fleet))) {
      const record = await getRecord<FailingReceiver>(store, `${faultsKey(fleet)}/${receiver}`);
      if (record) failing.push(record);
    }
  }
  return failing;
}
