import { rm } from "node:fs/promises";
import { join } from "node:path";
import { replaceFile } from "./atomic-file.ts";
import type { Home } from "./home.ts";
import { encodeRecord, readRecord } from "./record.ts";
import type { RecordKind } from "./record-kinds.ts";

export interface MetricsAddress {
  host: string;
  port: number;
}

const KIND: RecordKind = {
  at: "engine/metrics.json",
  fields: { host: "string", port: "number" },
  cost: "No metrics are served. Run: holdfast engine start --metrics PORT",
};

const fileOf = (home: Home): string => join(home.root, KIND.at);

/** Where the worker is to serve metrics. It is kept in the home, so that it holds whoever starts the engine next. */
export const loadMetricsAddress = (home: Home): MetricsAddress | undefined => readRecord(fileOf(home), KIND);

export function saveMetricsAddress(home: Home, address: MetricsAddress | undefined): Promise<void> {
  return address ? replaceFile(fileOf(home), encodeRecord(address)) : rm(fileOf(home), { force: true });
}

export const metricsUrl = ({ host, port }: MetricsAddress): string =>
  `http://${host.includes(":") ? `[${host}]` : host}:${port}/metrics`;
