import { expect, test } from "vitest";
import { eventually, sharedHome } from "../../support/fleet.ts";
import { agentSeat } from "../../support/presets.ts";

const home = sharedHome();

const call = (tool: string, input: object): string => `CALL ${tool} ${JSON.stringify(input)}`;

test.concurrent("a question beside a permission is answered once, with the whole text", async () => {
  const fleet = await home.fleet({ seats: { lead: { ...agentSeat("team"), team: {} } } });
  await fleet.holdfast.up();
  const asked = await fleet.cli(["send", "lead", call("ask_human", { question: "Which one?" }), "--wait"]);
  expect(asked).toMatchObject({ exitCode: 0, stdout: expect.stringContaining("ask_human ok") });
  await fleet.holdfast.send("lead", "use ls");
  await fleet.until("lead", { decision: { reason: "permission" }, otherDecisions: [{ reason: "question" }] });
  expect((await fleet.cli(["decisions"])).stdout).toMatch(/│ Which one\?\n.*--note TEXT[\s\S]*decide lead allow/);

  const answer = (note: string) => fleet.cli(["decide", "lead", "answer", "--note", note]);
  const text = `The first.\n${"And more. ".repeat(200)}\nThe end.`;
  expect(await answer(" ")).toMatchObject({ exitCode: 2 });
  expect(await answer(text)).toMatchObject({ exitCode: 0, stdout: "lead gets your answer as a message." });
  expect(await answer(text)).toMatchObject({ exitCode: 0, stdout: expect.stringContaining("already decided") });
  expect(await answer(`${text}!`)).toMatchObject({ exitCode: 1, stdout: expect.stringContaining("was not sent") });
  await fleet.holdfast.decide({ name: "lead", choice: "allow" });
  await eventually(() => expect(fleet.texts("lead").at(-1)?.replaceAll("\r", "\n")).toContain(text));
});

test.concurrent("ps shows a team, and a used-up budget ends the wait for a child's reply", async () => {
  const lead = { ...agentSeat("team"), budget_usd: 1, team: { spawn: ["worker"] } };
  const fleet = await home.fleet({ roles: { worker: { ...agentSeat("team"), team: {} } }, seats: { lead } });
  await fleet.holdfast.up();
  const prompt = `Begin.\n${call("note", { text: "Half done" })}\nCOST 2`;
  await fleet.holdfast.send("lead", call("spawn", { role: "worker", name: "api", prompt }), { wait: true });
  await fleet.until("lead", { state: "awaiting-decision", queued: 1 });
  await fleet.until("api", { heldBy: "lead" });
  expect((await fleet.cli(["ps"])).stdout).toMatch(
    /^lead +- +\$0\.01 +\$2\.01 +\$2\.01\/\$1\.00 +-\n {2}api +worker +\$2\.00 .* Half done$/m,
  );
  expect((await fleet.cli(["messages", "lead"])).stdout).toContain("reply from api, queued");
  expect(await fleet.cli(["send", "api", "hello", "--wait"])).toMatchObject({
    exitCode: 3,
    stderr: expect.stringContaining("the budget of lead is used up"),
  });
  expect((await fleet.cli(["decide", "lead", "stop"])).stdout).toBe("lead stops, and so do its descendants.");
  expect(await fleet.status("lead")).toMatchObject({ state: "stopped" });
});
