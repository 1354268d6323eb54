import { spawn } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, mkdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import type { App, Command, Report } from "../apps/app.ts";

/** Runs the app on one prompt, turns its output into status lines and a readable log, and gives the exit code. */
export async function runHeadless(app: App, command: Command, prompt: string): Promise<number> {
  const [program = "", ...args] = command.argv;
  const cwd = command.elsewhere ? emptyFolder() : process.cwd();
  const aside = command.elsewhere ? `\n\nYou start outside the repository. Work in ${process.cwd()}.` : "";
  const child = spawn(program, args, {
    cwd,
    env: { ...process.env, ...command.env, PWD: cwd },
    stdio: ["pipe", "pipe", "inherit"],
  });
  // An app that fails before it has read its prompt says why itself.
  child.stdin.on("error", () => {}).end(prompt + aside);
  const seen = new Set<Report["event"]>();
  const report = (each: Report): void => {
    // An app that tries again has put its error behind it.
    if (each.event === "turn-start") seen.clear();
    seen.add(each.event);
    // Not to standard output: a scan reads that as its report.
    if (each.event === "text") console.error(each.text);
    else appendFileSync(process.env.HOLDFAST_STATUS_FILE ?? "", `${JSON.stringify(each)}\n`);
    if (each.event === "error") console.error(each.message);
  };
  createInterface(child.stdout).on("line", (line) => reportsIn(app, line).forEach(report));

  const [code, signal] = await once(child, "close").catch((error: NodeJS.ErrnoException) => {
    if (error.code !== "ENOENT") throw error;
    throw new Error(`${program} is not on the sandbox's PATH. Install it: npm install --global ${app.package}`);
  });
  // The job must end as the app did, or a kill would pass for a failure of the scan.
  if (signal) process.kill(process.pid, signal);
  if (code === 0 && !seen.has("turn-end") && !seen.has("error")) {
    report({ event: "error", message: `${app.name} ended before it had finished its turn.` });
  }
  return code || (seen.has("error") ? 1 : 0);
}

/** The same at each launch, since apps file a conversation under its directory. */
function emptyFolder(): string {
  const folder = join(dirname(process.env.HOLDFAST_STATUS_FILE ?? ""), "start");
  mkdirSync(folder, { recursive: true });
  return folder;
}

function reportsIn(app: App, line: string): Report[] {
  try {
    return app.translate(JSON.parse(line));
  } catch {
    return [{ event: "text", text: line }];
  }
}
