// Runs inside a sandbox, between Holdfast and a built-in agent:
//   bridge terminal APP ORDER         prepares the home, and prints the shell command that becomes the app
//   bridge headless APP ORDER PROMPT  prepares the home, and runs the app on the prompt
//   bridge exists APP TOKEN                prints present, gone or unknown

import { dirname, join } from "node:path";
import { quote } from "../../host/shell-word.ts";
import type { App, Command, Order, Place } from "../apps/app.ts";
import { findApp } from "../apps/apps.ts";
import { unpackBriefing } from "./briefing.ts";
import { runHeadless } from "./headless.ts";
import { inboxFile } from "./hook.ts";
import { shareLogin } from "./share-login.ts";

const { env } = process;
const place: Place = { home: env.HOME ?? "", workspace: process.cwd(), env };

async function prepare(app: App, { inUserHome, loginFolder, ...order }: Order, headless: boolean): Promise<Command> {
  const keepSettings = inUserHome || Boolean(app.login.movedTo?.(env));
  const login = keepSettings ? {} : shareLogin(app.login, place.home, loginFolder && env.HOLDFAST_LOGIN);
  const scratch = join(dirname(env.HOLDFAST_STATUS_FILE ?? ""), app.name);
  // A scanned repository must not choose what a server's command, such as npx, runs.
  const briefing = unpackBriefing(join(scratch, "briefing"), headless ? place.home : place.workspace);
  const command = await app.launch({ ...order, ...place, headless, keepSettings, scratch, briefing });
  return { ...command, env: { ...login, ...command.env } };
}

async function main([verb, name = "", subject = "", prompt = ""]: string[]): Promise<void> {
  const app = findApp(name);
  if (!app) throw new Error(`There is no built-in agent named ${name}.`);
  if (verb === "exists") return console.log(await app.exists(subject, place));

  const command = await prepare(app, JSON.parse(subject), verb === "headless");
  if (verb === "headless") process.exit(await runHeadless(app, command, prompt));
  if (command.look) console.log(`(look() { ${command.look}\n}; . ${quote(inboxFile("watch.sh"))}) >/dev/null 2>&1 &`);
  for (const [variable, value] of Object.entries(command.env ?? {})) console.log(`export ${variable}=${quote(value)}`);
  console.log(`exec ${command.argv.map(quote).join(" ")}`);
}

main(process.argv.slice(2)).catch((error: Error) => {
  console.error(`holdfast: ${error.message}`);
  process.exitCode = 1;
});
