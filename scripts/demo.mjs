// A tour of the example fleets, using the built command. The demo checks every claim that it prints.
import { constants } from "node:os";
import colors from "picocolors";
import { createScratchHome, echo } from "./demo/scratch-home.mjs";

const interrupt = new AbortController();
for (const name of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(name, () => interrupt.abort(name));
for (const stream of [process.stdout, process.stderr]) stream.on("error", () => interrupt.abort("SIGPIPE"));

const scratchHome = createScratchHome(interrupt.signal);
const { show, read, until } = scratchHome;
const NOTE = `The door code is ${1000 + Math.floor(Math.random() * 9000)}`;

try {
  await scanRealCode();
  await surviveKill();
  await askBeforeStartingFresh();
  await fixAndVerify();
  await leaveNothing();
} catch (error) {
  const { aborted, reason } = interrupt.signal;
  console.error(aborted ? "\nInterrupted. Clearing up." : `\nThe demo failed: ${error.message}`);
  process.exitCode = aborted ? 128 + constants.signals[reason] : 1;
} finally {
  await scratchHome.close();
}

async function scanRealCode() {
  heading("1. Scan real code with oxlint, each repository in a sandbox of its own");
  await show("scan", "lint");
  const findings = JSON.parse(await read("findings", "--json"));
  confirm(findings.length > 0, `The scan's ${findings.length} findings are kept for the next run to compare with.`);
}

async function surviveKill() {
  heading("2. Start a seat, tell it something, and kill it");
  await show("up");
  await show("send", "notes", NOTE, "--wait");
  await killSeat();
  await waitForSeat({ state: "running", lastLaunch: "resumed" });
  await show("ps");
  confirm((await askWhatItRemembers()).includes(NOTE), "It came back by itself, with the same conversation.");
  const setupLog = await show("exec", "notes", "--", "sh", "-c", "cat ~/setup.log");
  confirm(setupLog.trim() === "setup ran", "Its setup step ran only once.");
}

async function askBeforeStartingFresh() {
  heading("3. Delete the conversation, and kill the seat again");
  await show("exec", "notes", "--", "sh", "-c", "rm -r ~/.notes");
  await killSeat();
  const { decision, pid } = await waitForSeat({ state: "awaiting-decision" });
  await show("decisions");
  confirm(decision.reason === "conversation-gone" && pid === null, "Nothing runs until a person decides.");
  await show("approve-fresh", "notes");
  await waitForSeat({ state: "running", lastLaunch: "fresh" });
  confirm(!(await askWhatItRemembers()).includes(NOTE), "It runs again, with a new conversation.");
  await show("rm", "notes", "--yes");
}

async function fixAndVerify() {
  heading("4. Fix a finding with `oxlint --fix`, and verify the patch in clean sandboxes");
  await scratchHome.enterCopyOf("examples/fix", "shop");
  await show("scan", "lint");
  await show("fix", "lint");
  const [{ id, outcome, fixed, verified }] = JSON.parse(await read("fixes", "--json"));
  confirm(outcome === "verified" && fixed.length === 1, "With the patch, the finding is gone and nothing is new.");
  confirm(verified.command === "node --test", "The repository's tests pass with it.");
  const patch = await show("fixes", id, "--patch");
  confirm(patch.includes("startsWith('HALF')"), "With no forge to open a pull request on, the verified patch is kept.");
}

async function leaveNothing() {
  heading("5. Clear up");
  await show("engine", "stop");
  await until("every process has ended", () => scratchHome.processes().length === 0);
  await scratchHome.close();
  console.log(colors.green("✓ No process is left, and the throw-away home is deleted."));
}

async function killSeat() {
  const { pid } = await waitForSeat({ state: "running" });
  echo(["kill", "-9", String(pid)]);
  process.kill(pid, "SIGKILL");
}

function askWhatItRemembers() {
  return show("send", "notes", "What do you remember?", "--wait");
}

function waitForSeat(fields) {
  return until(`the seat is ${Object.values(fields).join(" and ")}`, async () => {
    const seat = JSON.parse(await read("ps", "--json")).find(({ name }) => name === "notes");
    return Object.entries(fields).every(([key, value]) => seat?.[key] === value) && seat;
  });
}

function heading(text) {
  console.log(`\n${colors.bold(text)}\n`);
}

function confirm(holds, claim) {
  if (!holds) throw new Error(`this does not hold: ${claim}`);
  console.log(colors.green(`✓ ${claim}`));
}
