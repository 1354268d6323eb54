import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { memoryOf, onStage, timed } from "../stage.mjs";

const report = (count) => ({
  version: "2.1.0",
  runs: [
    {
      tool: { driver: { name: "bench" } },
      results: Array.from({ length: count }, (_, n) => ({ ruleId: `rule-${n % 50}`, message: { text: `Fault ${n}` } })),
    },
  ],
});

function writeScan({ dir, write }, repositories, findings) {
  for (let n = 0; n < repositories; n++) {
    mkdirSync(join(dir, `repos/r${n}`), { recursive: true });
    writeFileSync(join(dir, `repos/r${n}/report.json`), JSON.stringify(report(findings)));
  }
  write({ scans: { lint: { run: "cat report.json", repos: ["./repos/*"] } } });
}

const KINDS = [
  { items: "seats", count: 1000, prepare: (stage, count) => stage.writeSeats(count), command: ["up"] },
  {
    items: "repositories",
    count: 3000,
    prepare: (stage, count) => writeScan(stage, count, 1),
    command: ["scan", "lint"],
  },
  {
    items: "findings",
    count: 100_000,
    prepare: (stage, count) => writeScan(stage, 1, count),
    command: ["scan", "lint"],
  },
];

/** What each item adds at the full count, beside what it adds at a tenth. */
export async function* scale() {
  for (const kind of KINDS) {
    const [tenth, whole] = [await addedByEach(kind, kind.count / 10), await addedByEach(kind, kind.count)];
    const work = `${kind.count} ${kind.items}`;
    yield { work: `${work}, time each`, value: whole.time, baseline: tenth.time, target: 1.3, unit: "µs" };
    yield { work: `${work}, memory each`, value: whole.memory, baseline: tenth.memory, target: 1.3, unit: "kB" };
  }
}

async function addedByEach({ prepare, command }, count) {
  let added;
  await onStage(async (stage) => {
    prepare(stage, count);
    await stage.cli("engine", "start");
    const before = memoryOf(stage.processes());
    const ms = await timed(() => stage.cli(...command, "--json"));
    added = { time: (ms * 1000) / count, memory: ((memoryOf(stage.processes()) - before) * 1000) / count };
  });
  return added;
}
