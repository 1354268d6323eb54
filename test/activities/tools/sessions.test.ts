import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { TEAM_TOOLS } from "../../../workflows/contract/index.ts";
import { eventually, testHome } from "../../support/fleet.ts";
import { agentSeat } from "../../support/presets.ts";
import { allProcesses, signal } from "../../support/processes.ts";

const home = testHome();

test("a seat calls team tools as itself, and only a seat with a team has them", async () => {
  const fleet = await home.fleet(
    {
      secrets: { TOKEN: { env: "TOKEN" } },
      roles: { worker: agentSeat("team", { dir: "." }) },
      seats: {
        lead: agentSeat("team", {
          dir: ".",
          secrets: ["TOKEN"],
          sandbox: { network: "none" },
          team: { spawn: ["worker"] },
        }),
      },
    },
    { TOKEN: "a-secret-value" },
  );
  await fleet.holdfast.up();
  const script = [
    "CALL tools/list",
    'CALL note {"text":"I know a-secret-\\u0007value","from":"other"}',
    `CALL spawn ${JSON.stringify({ role: "worker", name: "w", prompt: 'RUN echo "$HOLDFAST_INSTRUCTIONS" >told\nCALL list' })}`,
  ];
  await fleet.holdfast.send("lead", script.join("\n"), { wait: true });
  const [listed, ...calls] = fleet.calls("lead");
  expect(JSON.parse(listed?.text ?? "").map(({ name }: { name: string }) => name)).toEqual(TEAM_TOOLS);
  expect(calls).toMatchObject([{ isError: false }, { isError: false }]);
  await fleet.until("lead", { progress: { text: "I know [redacted]" } });
  await eventually(() => expect(fleet.texts("lead").at(-1)).toContain("list failed: There is no server."));
  expect(fleet.lines("told").join()).toMatch(/seat "w" .* role "worker".* parent is the seat "lead".* depth is 1/);
});

const PLUGIN = `import { appendFileSync } from "node:fs";
export default function (holdfast) {
  const add = (name, handler) => holdfast.registerAgentTool(name, { description: "A tool." }, handler);
  add("whoami", (input, session) => ({ caller: session.name }));
  add("throws", () => { throw new Error("no luck"); });
  add("exits", () => process.exit(3));
  add("leaks", () => "\\u001b[31ma-secret-value" + "x".repeat(300_000));
  add("hangs", () => {
    appendFileSync("handlers", process.pid + "\\n");
    return new Promise(() => {});
  });
}`;

async function startWithPlugin() {
  const fleet = await home.fleet(
    {
      plugins: ["./plugin.mjs"],
      secrets: { TOKEN: { env: "TOKEN" } },
      seats: { a: agentSeat("team", { secrets: ["TOKEN"] }) },
    },
    { TOKEN: "a-secret-value" },
  );
  writeFileSync(join(fleet.dir, "plugin.mjs"), PLUGIN);
  await fleet.holdfast.up();
  return fleet;
}

test("a plugin's tool knows its caller, and its faults reach only the model", async () => {
  const fleet = await startWithPlugin();
  const { workerPid } = await fleet.holdfast.engine.status();
  const script = ["throws", "exits", "leaks", 'whoami {"name":"b","session":{"name":"b"}}', "list"];
  await fleet.holdfast.send("a", script.map((call) => `CALL ${call}`).join("\n"), { wait: true });
  expect(fleet.calls("a")).toMatchObject([
    { isError: true, text: expect.stringMatching(/^The tool failed: .*no luck/) },
    { isError: true, text: "The tool failed: it ended its process, with exit code 3" },
    { isError: false, text: expect.stringMatching(/^\[redacted\]x+\n.* cut after 100000 characters\.$/) },
    { isError: false, text: '{"caller":"a"}' },
    { isError: true, text: expect.stringContaining("There is no such tool") },
  ]);
  expect(await fleet.holdfast.engine.status()).toMatchObject({ workerPid });
});

test("a plugin's tool that hangs ends with the worker or the seat, and is not run again", async () => {
  const fleet = await startWithPlugin();
  const running = () => allProcesses().filter(({ pid }) => fleet.lines("handlers").includes(String(pid)));
  await fleet.holdfast.send("a", "CALL hangs\nCALL hangs");
  await eventually(() => expect(running()).toHaveLength(1));
  signal([(await fleet.holdfast.engine.status()).workerPid]);

  await eventually(() => expect(fleet.lines("handlers")).toHaveLength(2));
  expect(fleet.calls("a")).toMatchObject([{ isError: true, text: expect.stringContaining("It was not run again") }]);
  await fleet.holdfast.down();
  await eventually(() => expect(running()).toEqual([]));
});
