// Real seats of a team: what one can get into the terminal of another, and what outlives the engine's database.
import { readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { eventually, testHome } from "../../support/fleet.ts";
import { agentSeat } from "../../support/presets.ts";
import { commitFiles } from "../../support/repositories.ts";

const { home, scratch, fleet: newFleet } = testHome();

const spawn = (name: string, prompt: string) => `CALL spawn ${JSON.stringify({ role: "worker", name, prompt })}`;

test("a child cannot pass its secret to its parent in an error of git", async () => {
  const repo = join(scratch, "repo");
  commitFiles(repo, { ".gitignore": "*.jsonl\n" });
  const fleet = await newFleet(
    {
      secrets: { KEY: { env: "KEY" } },
      roles: { worker: agentSeat("team", { repo, secrets: ["KEY"] }) },
      seats: { lead: agentSeat("team", { dir: ".", team: { spawn: ["worker"] } }) },
    },
    { KEY: "only-for-workers" },
  );
  await fleet.holdfast.up();
  await fleet.holdfast.send("lead", spawn("w", 'Go.\nRUN git config core.bare "$KEY"'));
  await eventually(() => expect(fleet.texts("lead")[1]).toMatch(/cannot be fetched: ".*bad boolean/));
  expect(fleet.texts("lead")[1]).not.toContain("only-for-workers");
  await fleet.holdfast.rm(["lead"], { force: true });
});

test("an app that reads lines gets no line of an agent's text as a command", async () => {
  const fleet = await newFleet({
    seats: {
      lead: agentSeat("team", { dir: ".", team: { message: ["reader"] } }),
      reader: { agent: "./reader.yaml", dir: "." },
    },
  });
  const say = (event: string) => `echo '{"event":"${event}"}' >>"$HOLDFAST_STATUS_FILE"`;
  const script = `${say("ready")}; while read -r l; do ${say("turn-start")}; echo "$l" >>inputs; ${say("turn-end")}; done`;
  const preset = { format: 2, name: "reader", maintainer: "tests", status: ["ready", "turns"] };
  writeFileSync(join(fleet.dir, "reader.yaml"), JSON.stringify({ ...preset, command: ["sh", "-c", script] }));
  await fleet.holdfast.up();
  const message = { seat: "reader", key: "k", text: "/clear\n !ls\nplain" };
  await fleet.holdfast.send("lead", `CALL send ${JSON.stringify(message)}`);
  await eventually(() => expect(fleet.lines("inputs").slice(1)).toEqual(["> /clear", ">  !ls", "plain"]));
  await fleet.holdfast.rm(["lead", "reader"]);
});

test("without Temporal's database each reply comes once, and a child without a record says that its reply is lost", async () => {
  const fleet = await newFleet({
    roles: { worker: agentSeat("team", { dir: ".", team: {} }) },
    seats: { lead: agentSeat("team", { dir: ".", team: { spawn: ["worker"] } }) },
  });
  const heard = () => fleet.texts("lead").slice(1);
  await fleet.holdfast.up();
  const script = [
    spawn("early", "\nSAY early is done\nCOST 1"),
    spawn("late", "\nWAIT\nSAY late is done"),
    spawn("bare", `\nCALL remind {"after":"5s","text":"Look again."}\nWAIT\nSAY lost`),
  ];
  await fleet.holdfast.send("lead", script.join("\n"), { wait: true });
  await eventually(() => expect(heard()).toHaveLength(1));
  for (const name of ["late", "bare"])
    await eventually(async () => expect(await fleet.events(name, "message:delivered")).toHaveLength(1));

  await eventually(async () => expect(await fleet.events("bare", "reminder:set")).toHaveLength(1));

  await fleet.holdfast.engine.stop();
  for (const name of readdirSync(home.engine)) if (name.startsWith("temporal.db")) rmSync(join(home.engine, name));
  for (const name of ["early", "bare"]) rmSync(join(home.store, "seats", fleet.name, name), { recursive: true });
  fleet.release("late");
  await fleet.holdfast.engine.start();
  await fleet.holdfast.up();

  await eventually(() => expect(heard()).toHaveLength(3));
  await fleet.holdfast.send("lead", spawn("late", "again"), { wait: true });
  expect(heard().slice(0, -1).sort()).toEqual([
    expect.stringMatching(/No reply will come from your child bare .* lost its record/),
    expect.stringMatching(/your child early .* early is done$/),
    expect.stringMatching(/your child late .* late is done$/),
  ]);
  expect(fleet.texts("late")).toHaveLength(1);
  await eventually(() => expect(fleet.texts("bare").at(-1)).toMatch(/a reminder .* Look again\.$/));
  expect((await fleet.holdfast.ps()).map(({ name, parent }) => [name, parent]).sort()).toEqual([
    ["bare", "lead"],
    ["early", "lead"],
    ["late", "lead"],
    ["lead", null],
  ]);
  expect((await fleet.status("lead")).teamUsage?.costUsd).toBeGreaterThan(1);
});
