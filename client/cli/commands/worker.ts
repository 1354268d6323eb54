import { type AddCommand, action } from "../action.ts";
import { EXIT } from "../exit-code.ts";
import { print } from "../output.ts";

export const worker: AddCommand = (program) =>
  program
    .command("worker")
    .description("make this machine a host of a cluster, in the foreground")
    .option("--name <name>", "the host's name (default: its last, or the machine's)")
    .option("--label <label>", "for a session's host key to name; can be repeated", (label, labels: string[] = []) => [
      ...labels,
      label,
    ])
    .action(
      action<{ name?: string; label?: string[] }>(async ({ holdfast, options: { name, label: labels } }) => {
        const onReady = (host: string): void =>
          print(`The host ${host} is up. Ctrl-C ends its worker, and leaves its sandboxes running.`);
        await holdfast.worker({ name, labels, onReady });
        return EXIT.done;
      }),
    );
