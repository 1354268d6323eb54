// The commands that run Holdfast's own processes: engine and worker.

import type { DatabaseChange, EngineStatus, EngineUnit, Holdfast } from "../../index.ts";
import { print, printJson } from "../output/print.ts";
import { type AddCommand, action, EXIT } from "./action.ts";

export const engineCommand: AddCommand = (program) => {
  const parent = program
    .command("engine")
    .description("start, stop or install the server and worker")
    .helpCommand("help [command]", "show a command's flags");
  const addSubcommand = <T>(
    name: string,
    description: string,
    run: (engine: Holdfast["engine"], options: { metrics?: string }) => Promise<T>,
    describeResult: (result: T) => string,
  ) =>
    parent
      .command(name)
      .description(description)
      .action(
        action(async ({ holdfast, options, json }) => {
          const result = await run(holdfast.engine, options);
          if (json) printJson(result);
          else print(describeResult(result));
          return EXIT.done;
        }),
      );

  addSubcommand(
    "start",
    "start the engine, and recover lost seats",
    (control, options) => control.start(options),
    describeEngine,
  ).option("--metrics <address>", "from now on, serve Prometheus metrics at PORT or HOST:PORT; or off");
  addSubcommand("stop", "stop the engine; sandboxes keep running", (control) => control.stop(), describeEngine);
  addSubcommand("status", "show the engine's address and processes", (control) => control.status(), describeEngine);
  addSubcommand(
    "upgrade",
    "switch to the temporal on PATH, after a check and a backup",
    (control) => control.upgrade(),
    describeUpgrade,
  );
  addSubcommand(
    "reset",
    "set Temporal's database aside, and begin a new one",
    (control) => control.reset(),
    describeReset,
  );
  addSubcommand(
    "install",
    "start the engine at boot, by a systemd user unit",
    (control) => control.install(),
    describeUnit,
  );
  addSubcommand(
    "uninstall",
    "remove the systemd unit; nothing is stopped",
    (control) => control.uninstall(),
    describeUnit,
  );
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
  return `The database was set aside in ${backup}\n  To resume seats and schedules, run in each fleet's folder: holdfast up\n  To be asked again about a patch that awaited a decision: holdfast fix SCAN`;
}

function describeEngine(status: EngineStatus): string {
  if (!status.openBecause) return describeProcesses(status);
  const open = `The server is open to every local user (${status.openBecause}). For the cure, run: holdfast doctor`;
  return `${describeProcesses(status)}\n  ${open}`;
}

function describeProcesses(status: EngineStatus): string {
  const { running, address, supervisorPid, serverPid, workerPid, trouble, stopsWhenIdle, temporalVersion } = status;
  if (!supervisorPid && !serverPid && !workerPid) return "The engine is stopped.";
  const pids = `supervisor ${supervisorPid ?? "down"}, server ${serverPid ?? "down"}, worker ${workerPid ?? "down"}`;
  if (trouble) {
    const hint = "For the cure, run: holdfast doctor";
    return `The engine has taken no work since ${trouble.since}.\n  ${trouble.cause}\n  Processes: ${pids}\n  ${hint}`;
  }
  if (!running) return `The engine runs in part (${pids}).\n  Run: holdfast engine start`;
  return [
    `The engine runs at ${address}.`,
    `  Processes: ${pids}`,
    `  Temporal:  ${temporalVersion}`,
    ...(stopsWhenIdle ? ["  It stops once it has had nothing to do for ten minutes."] : []),
  ].join("\n");
}

export const workerCommand: AddCommand = (program) =>
  program
    .command("worker")
    .description("make this machine a host of a cluster, in the foreground")
    .option("--name <name>", "the host's name (default: its last, or the machine's)")
    .option(
      "--label <label>",
      "a label that `host` in the fleet file can name; can be repeated",
      (label, labels: string[] = []) => [...labels, label],
    )
    .action(
      action<{ name?: string; label?: string[] }>(async ({ holdfast, options: { name, label: labels } }) => {
        const onReady = (host: string): void =>
          print(`The host ${host} is up. Ctrl-C ends its worker, and leaves its sandboxes running.`);
        await holdfast.worker({ name, labels, onReady });
        return EXIT.done;
      }),
    );
