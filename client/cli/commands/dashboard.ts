import { once } from "node:events";
import { type AddCommand, action } from "../action.ts";
import { EXIT } from "../exit-code.ts";
import { print, printJson, warn } from "../output.ts";

export const dashboard: AddCommand = (program) =>
  program
    .command("dashboard")
    .description("serve a live page of decisions, seats, runs and findings")
    .option("--port <number>", "the port on 127.0.0.1 (default: any that is free)", Number)
    .action(
      action<{ port?: number }>(async ({ holdfast, options: { port }, json }) => {
        const stopped = Promise.race(["SIGINT", "SIGTERM"].map((signal) => once(process, signal)));
        const { close, ...served } = await holdfast.dashboard({ port });
        if (json) printJson(served);
        else print(served.url);
        warn("Keep this link to yourself: whoever has it can instruct your agents.\nCtrl-C stops only the dashboard.");
        await stopped;
        await close();
        return EXIT.done;
      }),
    );
