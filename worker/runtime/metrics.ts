// The worker's Prometheus endpoint.

import { once } from "node:events";
import { createServer } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { loadMetricsAddress, metricsUrl } from "../../activities/home/index.ts";
import { listFailingReceivers } from "../../activities/notify/index.ts";
import { installedBuild } from "../../activities/platform/index.ts";
import { listRunIds, loadRun, type RunRecord, recountOutcomes } from "../../activities/scans/index.ts";
import type { Store } from "../../activities/store/index.ts";
import type { Link } from "../../client/engine/link.ts";
import { listSessions } from "../../client/engine/list-sessions.ts";
import { sessionStatusOf } from "../../client/engine/session-status.ts";
import { messageOf, openDecisionsOf } from "../../workflows/contract/index.ts";

const POLL_INTERVAL_MS = 1000;

const { version } = installedBuild();

interface Gauge {
  name: string;
  help: string;
  samples: [labels: Record<string, string>, value: number][];
}

/**
 * Serves metrics at the address that the home records, and follows changes to it. A port that is taken is retried, and
 * does not stop the worker.
 */
export async function serveMetrics(link: Link): Promise<never> {
  let measuring: Promise<string> | undefined;
  const server = createServer((request, response) => {
    if (request.url?.split("?")[0] !== "/metrics") return void response.writeHead(404).end();
    measuring ??= collectGauges(link)
      .then(formatGauges)
      .finally(() => {
        measuring = undefined;
      });
    measuring.then(
      (text) => response.writeHead(200, { "Content-Type": "text/plain; version=0.0.4; charset=utf-8" }).end(text),
      () => response.writeHead(503).end(),
    );
  });

  let servedUrl: string | undefined;
  for (let lastError = ""; ; await sleep(POLL_INTERVAL_MS)) {
    try {
      const address = loadMetricsAddress(link.host.home);
      const url = address && metricsUrl(address);
      if (url === servedUrl) continue;
      servedUrl = undefined;
      if (server.listening) server.close().closeAllConnections();
      if (address) await once(server.listen(address), "listening");
      servedUrl = url;
    } catch (error) {
      if (messageOf(error) !== lastError) console.error(`Metrics are not served: ${messageOf(error)}`);
      lastError = messageOf(error);
    }
  }
}

const gauge = (name: string, help: string, samples: Gauge["samples"]): Gauge => ({ name, help, samples });
const toEpochSeconds = (timestamp: string | null): number => Date.parse(timestamp ?? "") / 1000;

/** Reads every value anew for each request, so that none is lost or reset when the worker dies. */
async function collectGauges(link: Link): Promise<Gauge[]> {
  const { home, store } = link.host;
  const sessions = (await listSessions(link)).map((session) => sessionStatusOf(home, session));
  const seats = sessions.filter(({ kind }) => kind === "seat");
  const decisions = sessions.flatMap(openDecisionsOf);
  const runs = await loadLastRuns(store);
  return [
    gauge("build_info", "The worker's version.", [[{ version }, 1]]),
    gauge(
      "sessions",
      "Open sessions.",
      sessions.map(({ fleet, kind, state }) => [{ fleet, kind, state }, 1]),
    ),
    gauge(
      "seat_restarts",
      "A seat's restarts, as ps shows them.",
      seats.map(({ fleet, name, restarts }) => [{ fleet, name }, restarts]),
    ),
    gauge(
      "seat_queued_messages",
      "Messages that wait for a seat.",
      seats.map(({ fleet, name, queued }) => [{ fleet, name }, queued]),
    ),
    gauge(
      "decision_waiting_seconds",
      "How long a session has awaited a decision.",
      decisions.map(({ fleet, name, reason, since }) => [
        { fleet, name, reason },
        Math.round(Date.now() / 1000 - toEpochSeconds(since)),
      ]),
    ),
    gauge(
      "last_run_end_timestamp_seconds",
      "When a scan's last run ended, and how.",
      runs.map(({ fleet, scan, state, endedAt }) => [{ fleet, scan, state }, toEpochSeconds(endedAt)]),
    ),
    gauge(
      "last_run_repositories",
      "The repositories of a scan's last run, by outcome.",
      runs.flatMap(({ fleet, scan, outcomes = {} }) =>
        Object.entries(outcomes).map(([outcome, count]): Gauge["samples"][number] => [{ fleet, scan, outcome }, count]),
      ),
    ),
    gauge(
      "receiver_failing",
      "A receiver that did not take its last notification.",
      (await listFailingReceivers(link.host)).map(({ fleet, receiver }) => [{ fleet, receiver: String(receiver) }, 1]),
    ),
  ];
}

async function loadLastRuns(store: Store): Promise<RunRecord[]> {
  const last = new Map<string, RunRecord>();
  for (const runId of await listRunIds(store)) {
    const run = await loadRun(store, runId);
    if (run?.endedAt && !run.gate && !run.fix) last.set(`${run.fleet}/${run.scan}`, run);
  }
  return Promise.all([...last.values()].map((run) => recountOutcomes(store, run)));
}

/** Renders Prometheus's text format. Samples with the same labels are added up. */
function formatGauges(gauges: readonly Gauge[]): string {
  const lines = gauges.flatMap(({ name, help, samples }) => {
    const sums = new Map<string, number>();
    for (const [labels, value] of samples) {
      const pairs = Object.entries(labels).map(([label, text]) => `${label}=${JSON.stringify(text)}`);
      const series = `holdfast_${name}{${pairs.join(",")}}`;
      sums.set(series, (sums.get(series) ?? 0) + value);
    }
    return [
      `# HELP holdfast_${name} ${help}`,
      `# TYPE holdfast_${name} gauge`,
      ...[...sums].map((sum) => sum.join(" ")),
    ];
  });
  return `${lines.join("\n")}\n`;
}
