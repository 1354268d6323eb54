import type { EngineStatus } from "../../index.ts";
import { type AddCommand, action } from "../action.ts";
import { EXIT } from "../exit-code.ts";
import { print, printJson } from "../output.ts";

const VERBS = [
  ["start", "start the engine; seats that were lost come back"],
  ["stop", "stop the engine; sandboxes go on running"],
  ["status", "show the engine's address and processes"],
] as const;

export const engine: AddCommand = (program) => {
  const parent = program.command("engine").description("start, stop or inspect the server and worker");
  for (const [verb, description] of VERBS) {
    parent
      .command(verb)
      .description(description)
      .action(
        action(async ({ holdfast, json }) => {
          const status = await holdfast.engine[verb]();
          if (json) printJson(status);
          else print(describe(status));
          return EXIT.done;
        }),
      );
  }
};

function describe({ running, address, supervisorPid, serverPid, workerPid }: EngineStatus): string {
  if (!supervisorPid && !serverPid && !workerPid) return "The engine is stopped.";
  const pids = `supervisor ${supervisorPid ?? "down"}, server ${serverPid ?? "down"}, worker ${workerPid ?? "down"}`;
  return running
    ? `The engine runs at ${address} (${pids}).`
    : `The engine runs in part (${pids}). Run: holdfast engine start`;
}
