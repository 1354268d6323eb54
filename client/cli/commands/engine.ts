import type { DatabaseChange, EngineStatus, EngineUnit, Holdfast } from "../../index.ts";
import { type AddCommand, action } from "../action.ts";
import { EXIT } from "../exit-code.ts";
import { print, printJson } from "../output.ts";

export const engine: AddCommand = (program) => {
  const parent = program
    .command("engine")
    .description("start, stop or install the server and worker")
    .helpCommand("help [command]", "show a command's flags");
  const verb = <T>(
    name: string,
    description: string,
    work: (engine: Holdfast["engine"], options: { metrics?: string }) => Promise<T>,
    inWords: (result: T) => string,
  ) =>
    parent
      .command(name)
      .description(description)
      .action(
        action(async ({ holdfast, options, json }) => {
          const result = await work(holdfast.engine, options);
          if (json) printJson(result);
          else print(inWords(result));
          return EXIT.done;
        }),
      );

  verb(
    "start",
    "start the engine; seats that were lost come back",
    (it, options) => it.start(options),
    describe,
  ).option("--metrics <address>", "from now on, serve Prometheus metrics at PORT or HOST:PORT; or off");
  verb("stop", "stop the engine; sandboxes go on running", (it) => it.stop(), describe);
  verb("status", "show the engine's address and processes", (it) => it.status(), describe);
  verb("upgrade", "move to the temporal on PATH, after a check and a backup", (it) => it.upgrade(), describeUpgrade);
  verb("reset", "set Temporal's database aside, and begin a new one", (it) => it.reset(), describeReset);
  verb("install", "start the engine at boot, by a systemd user unit", (it) => it.install(), describeUnit);
  verb("uninstall", "remove that unit; what runs goes on", (it) => it.uninstall(), describeUnit);
};

function describeUnit({ unit, file, installed, lingering }: EngineUnit): string {
  if (!installed) return "No unit starts the engine any longer. What runs was left running.";
  return [
    `Wrote and enabled the unit:\n  ${file}`,
    "To start it now:",
    "  systemctl --user daemon-reload",
    `  systemctl --user start ${unit}`,
    ...(lingering
      ? []
      : ["It runs only while you are logged in. To have it run from boot:", "  loginctl enable-linger"]),
  ].join("\n");
}

function describeUpgrade({ from, to, backup }: DatabaseChange): string {
  if (from === to) return `The home already keeps to Temporal ${to}.`;
  return `The home now keeps to Temporal ${to}.${backup ? `\n  The database as it was is in ${backup}` : ""}`;
}

function describeReset({ backup }: DatabaseChange): string {
  if (!backup) return "There is no database to set aside.";
  return `The database was set aside in ${backup}\n  To resume seats and schedules, run in each fleet's folder: holdfast up`;
}

function describe(status: EngineStatus): string {
  if (!status.openBecause) return describeParts(status);
  const open = `The server is open to every local user (${status.openBecause}). For the cure, run: holdfast doctor`;
  return `${describeParts(status)}\n  ${open}`;
}

function describeParts(status: EngineStatus): string {
  const { running, address, supervisorPid, serverPid, workerPid, trouble, stopsWhenIdle, temporalVersion } = status;
  if (!supervisorPid && !serverPid && !workerPid) return "The engine is stopped.";
  const pids = `supervisor ${supervisorPid ?? "down"}, server ${serverPid ?? "down"}, worker ${workerPid ?? "down"}`;
  if (trouble) {
    const cure = "For the cure, run: holdfast doctor";
    return `The engine has taken no work since ${trouble.since}.\n  ${trouble.cause}\n  Processes: ${pids}\n  ${cure}`;
  }
  if (!running) return `The engine runs in part (${pids}).\n  Run: holdfast engine start`;
  return [
    `The engine runs at ${address}.`,
    `  Processes: ${pids}`,
    `  Temporal:  ${temporalVersion}`,
    ...(stopsWhenIdle ? ["  It stops once it has had nothing to do for ten minutes."] : []),
  ].join("\n");
}
