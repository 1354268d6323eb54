import type { AddCommand } from "./action.ts";
import { completionCommand } from "./completion.ts";
import { approveFreshCommand, decideCommand, decisionsCommand, eventsCommand } from "./decisions.ts";
import { engineCommand, workerCommand } from "./engine.ts";
import { findingsCommand, suppressCommand } from "./findings.ts";
import { fixCommand, fixesCommand } from "./fixes.ts";
import { checkCommand, downCommand, initCommand, psCommand, rmCommand, upCommand } from "./fleet.ts";
import { agentsCommand, dashboardCommand, doctorCommand, gcCommand } from "./machine.ts";
import { interruptCommand, messagesCommand, sendCommand } from "./messages.ts";
import { cancelCommand, runsCommand, scanCommand, schedulesCommand } from "./scans.ts";
import { attachCommand, diffCommand, execCommand, forkCommand, logsCommand } from "./seat.ts";

/**
 * Every command, in the order of `--help`. To add one, write its function, list it here, and give it examples in
 * help.ts.
 */
export const commands: readonly AddCommand[] = [
  initCommand,
  checkCommand,
  upCommand,
  downCommand,
  rmCommand,
  psCommand,
  attachCommand,
  logsCommand,
  execCommand,
  sendCommand,
  messagesCommand,
  interruptCommand,
  diffCommand,
  forkCommand,
  decisionsCommand,
  approveFreshCommand,
  decideCommand,
  eventsCommand,
  scanCommand,
  runsCommand,
  cancelCommand,
  schedulesCommand,
  findingsCommand,
  suppressCommand,
  fixCommand,
  fixesCommand,
  dashboardCommand,
  agentsCommand,
  doctorCommand,
  gcCommand,
  engineCommand,
  workerCommand,
  completionCommand,
];
