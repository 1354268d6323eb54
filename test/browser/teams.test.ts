import { expect, test } from "vitest";
import { eventually, testHome } from "../support/fleet.ts";
import { agentSeat } from "../support/presets.ts";
import { testBrowser } from "./chromium.ts";
import { overflows, press, see, serve } from "./page.ts";

const home = testHome();
const open = testBrowser();

const call = (tool: string, input: object): string => `CALL ${tool} ${JSON.stringify(input)}`;

test("a child's question is noticed in the tree and answered from a kept draft, and a budget is granted again", async () => {
  const lead = { ...agentSeat("team"), budget_usd: 1, team: { spawn: ["worker"] } };
  const fleet = await home.fleet({ roles: { worker: { ...agentSeat("team"), team: {} } }, seats: { lead } });
  await fleet.holdfast.up();
  const html = "<img src=x onerror=window.ran=1>";
  const prompt = ["Begin.", call("note", { text: html }), call("ask_human", { question: html }), "COST 2"].join("\n");
  await fleet.holdfast.send("lead", call("spawn", { role: "worker", name: "api", prompt }));

  const page = await open(`${(await serve(fleet)).url}#/seats`);
  await see(page, "Team: $2.01 · Budget: $2.01 of $1.00");
  await see(page.locator("tr.urgent:has(.child)"), html);
  await expect.poll(() => page.title()).toMatch(/^\(2\)/);

  await page.getByRole("link", { name: "api" }).click();
  await see(page.getByRole("article"), html);
  await page.getByRole("textbox", { name: "Answer" }).fill("The first.\nThen the second.");
  await page.reload();
  await press(page, "Send the answer");
  await see(page.getByRole("region", { name: "Queue" }), "Answer to its question");
  expect(await page.locator("main img").count()).toBe(0);

  await page.getByRole("link", { name: "lead" }).click();
  await press(page, "Grant the budget again");
  await eventually(() => expect(fleet.texts("api").at(-1)).toMatch(/The first\.\sThen the second\./));
  await see(page.getByRole("region", { name: "Conversation" }), "Reply from api");
  await see(page.getByRole("region", { name: "Team" }), "worker");
  await page.setViewportSize({ width: 360, height: 740 });
  expect(await overflows(page)).toBe(false);
});
