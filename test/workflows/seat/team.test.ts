// Real seats of a team, whose engine loses what it knows.
import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { eventually, testHome } from "../../support/fleet.ts";
import { agentSeat } from "../../support/presets.ts";

const { home, fleet: newFleet } = testHome();

const spawn = (name: string, prompt: string) => `CALL spawn ${JSON.stringify({ role: "worker", name, prompt })}`;

test("without Temporal's database each reply comes once, and a child without a record says that its reply is lost", async () => {
  const fleet = await newFleet({
    roles: { worker: agentSeat("team", { dir: "." }) },
    seats: { lead: agentSeat("team", { dir: ".", team: { spawn: ["worker"] } }) },
  });
  const heard = () => fleet.texts("lead").slice(1);
  await fleet.holdfast.up();
  const script = [
    spawn("early", "\nSAY early is done\nCOST 1"),
    spawn("late", "WAIT\nSAY late is done"),
    spawn("bare", "WAIT\nSAY lost"),
  ];
  await fleet.holdfast.send("lead", script.join("\n"), { wait: true });
  await eventually(() => expect(heard()).toHaveLength(1));
  for (const name of ["late", "bare"])
    await eventually(async () => expect(await fleet.events(name, "message:delivered")).toHaveLength(1));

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
  expect((await fleet.holdfast.ps()).map(({ name, parent }) => [name, parent]).sort()).toEqual([
    ["bare", "lead"],
    ["early", "lead"],
    ["late", "lead"],
    ["lead", null],
  ]);
  expect((await fleet.status("lead")).teamUsage?.costUsd).toBeGreaterThan(1);
});
