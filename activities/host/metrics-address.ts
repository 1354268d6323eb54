import { rm } from "node:fs/promises";
import { join } from "node:path";
import { readIfPresent, replaceFile } from "./atomic-file.ts";
import type { Home } from "./home.ts";
import { decodeRecord, encodeRecord } from "./record.ts";

export interface MetricsAddress {
  host: string;
  port: number;
}

const fileOf = (home: Home): string => join(home.engine, "metrics.json");

/** Where the worker is to serve metrics. It is kept in the home, so that it holds whoever starts the engine next. */
export async function loadMetricsAddress(home: Home): Promise<MetricsAddress | undefined> {
  const data = await readIfPresent(fileOf(home));
  return data && decodeRecord<MetricsAddress>(data, fileOf(home));
}

export function saveMetricsAddress(home: Home, address: MetricsAddress | undefined): Promise<void> {
  return address ? replaceFile(fileOf(home), encodeRecord(address)) : rm(fileOf(home), { force: true });
}

export const metricsUrl = ({ host, port }: MetricsAddress): string =>
  `http://${host.includes(":") ? `[${host}]` : host}:${port}/metrics`;
