// See test/bench/dashboard. One seat is real. The others are open workflows with a copy of its view, and no sandbox.
import { randomUUID } from "node:crypto";
import { mkdirSync, mkdtempSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type KeptFinding, LEVELS } from "../../activities/findings/finding.ts";
import { saveFindings } from "../../activities/findings/repo-findings.ts";
import { digest } from "../../activities/host/digest.ts";
import { removeTree } from "../../activities/host/folder.ts";
import { openLink } from "../../client/engine/link.ts";
import { connect } from "../../client/index.ts";
import { getSeat } from "../../client/sessions/list.ts";
import { seatWorkflowId } from "../../workflows/contract/names.ts";
import { VIEW_MEMO } from "../../workflows/contract/session.ts";

const [SEATS, REPOS, FINDINGS_EACH] = [1000, 200, 500];

const scratch = mkdtempSync(join(tmpdir(), "holdfast-bench-"));
const [home, file] = [join(scratch, "home"), join(scratch, "fleet", "holdfast.yaml")];
mkdirSync(join(scratch, "fleet"));
writeFileSync(file, "fleet: bench\nseats: { real: { run: sleep 3600 } }\n");
const holdfast = await connect({ home, file, startEngine: true });
const link = await openLink({ home });
const interrupted = new Promise((resolve) => process.once("SIGINT", resolve));
try {
  await Promise.race([addSeats().then(addFindings).then(measure), interrupted]);
} finally {
  await holdfast.down(["real"]).finally(holdfast.engine.stop);
  await removeTree(scratch);
}
process.exit();

async function addSeats(): Promise<void> {
  await holdfast.up();
  const view = await getSeat(link, "bench", "real");
  const names = Array.from({ length: SEATS - 1 }, (_, n) => `seat-${n}`).values();
  const add = async (): Promise<void> => {
    for (const name of names) {
      const memo = { [VIEW_MEMO]: { ...view, name, sessionId: randomUUID() } };
      const options = { workflowId: seatWorkflowId("bench", name), taskQueue: "nobody", memo };
      await link.use((client) => client.workflow.start("seat", options));
    }
  };
  await Promise.all(Array.from({ length: 8 }, add));
}

async function addFindings(): Promise<void> {
  for (let index = 0; index < REPOS; index++) {
    const repo = `repo-${index}`;
    const findings = Array.from({ length: FINDINGS_EACH }, (_, n): KeptFinding => {
      const place = { path: `src/module-${n % 40}/index.ts`, line: n + 1, column: 1 };
      const what = { rule: `rule-${n % 25}`, level: LEVELS[n % 3], message: `The variable item${n} is never used.` };
      return { id: digest(`${repo} ${n}`).slice(0, 16), ...place, ...what, status: "open", since: "2026-01-01T00:00Z" };
    });
    const counts = { total: findings.length, new: 0, fixed: 0 };
    const last = { repo, sessionId: repo, commit: null, basis: null, counts };
    await saveFindings(link.host.store, { fleet: "bench", scan: "lint", key: repo }, { ...last, findings });
  }
}

async function measure(): Promise<void> {
  const { url, token } = await holdfast.dashboard();
  const paths = [
    "seats",
    "seats?page=9",
    "seats?q=seat-42",
    "findings",
    "findings?page=900",
    "findings?q=item42+module",
  ];
  for (const path of paths) {
    const begun = performance.now();
    const response = await fetch(new URL(`api/${path}`, url), { headers: { Authorization: `Bearer ${token}` } });
    const body = await response.text();
    const ms = Math.round(performance.now() - begun);
    console.log(`${path}: ${ms} ms, ${body.length} bytes, ${JSON.parse(body).total} rows match`);
  }
}
