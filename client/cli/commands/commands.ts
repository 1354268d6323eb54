import type { AddCommand } from "../action.ts";
import { agents } from "./agents.ts";
import { attach } from "./attach.ts";
import { cancel } from "./cancel.ts";
import { check } from "./check.ts";
import { completion } from "./completion.ts";
import { dashboard } from "./dashboard.ts";
import { approveFresh, decide } from "./decide.ts";
import { decisions } from "./decisions.ts";
import { diff } from "./diff.ts";
import { doctor } from "./doctor.ts";
import { down } from "./down.ts";
import { engine } from "./engine.ts";
import { events } from "./events.ts";
import { exec } from "./exec.ts";
import { findings } from "./findings.ts";
import { fork } from "./fork.ts";
import { gc } from "./gc.ts";
import { init } from "./init.ts";
import { interrupt } from "./interrupt.ts";
import { logs } from "./logs.ts";
import { messages } from "./messages.ts";
import { ps } from "./ps.ts";
import { rm } from "./rm.ts";
import { runs } from "./runs.ts";
import { scan } from "./scan.ts";
import { schedules } from "./schedules.ts";
import { send } from "./send.ts";
import { suppress } from "./suppress.ts";
import { up } from "./up.ts";
import { worker } from "./worker.ts";

/** In the order of `--help`. */
export const commands: readonly AddCommand[] = [
  init,
  check,
  up,
  down,
  rm,
  ps,
  attach,
  logs,
  exec,
  send,
  messages,
  interrupt,
  diff,
  fork,
  decisions,
  approveFresh,
  decide,
  events,
  scan,
  runs,
  cancel,
  schedules,
  findings,
  suppress,
  dashboard,
  agents,
  doctor,
  gc,
  engine,
  worker,
  completion,
];
