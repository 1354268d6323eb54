import { expect, test } from "vitest";
import { TEAM_TOOLS } from "../../../workflows/contract/index.ts";
import { eventually, testHome } from "../../support/fleet.ts";
import { agentSeat } from "../../support/presets.ts";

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
