import { allProcesses, type Process } from "../support/processes.ts";
import { HOME } from "./fleet.ts";

export const variable = ({ env }: Process, name: string): string | undefined =>
  env.find((pair) => pair.startsWith(`${name}=`))?.slice(name.length + 1);

/** The processes of agents, scanners and plain commands: only their jobs are given the secret. */
export const agents = (): Process[] =>
  allProcesses().filter((each) => variable(each, "CANARY") && variable(each, "HOLDFAST_JOB")?.includes("/agent-"));

/** Each sandbox's outermost process, and those of bubblewrap below it. */
export const sandboxes = (): Process[] =>
  allProcesses().filter(
    (each) =>
      variable(each, "HOLDFAST_BOOT") && (each.argv[1]?.endsWith("/boot.sh") || each.argv[0]?.endsWith("bwrap")),
  );

/** The engine and the sandboxes, with all that runs in them. */
export const everything = (): Process[] =>
  allProcesses().filter(
    (each) =>
      each.pid !== process.pid && (variable(each, "HOLDFAST_BOOT") || each.argv.some((arg) => arg.includes(HOME.root))),
  );
