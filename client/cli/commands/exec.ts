import { type AddCommand, action } from "../action.ts";

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

export const exec: AddCommand = (program) =>
  program
    .command("exec")
    .description("run a command in a session's sandbox")
    .usage("[options] <name> -- <command...>")
    .argument("<name>", "a seat, SCAN/REPO or a session id")
    .argument("<command...>", "a program and its arguments, run without a shell")
    .option("--raw", "leave secrets and resume tokens in the output, to copy a file out whole")
    .action(
      action<{ raw?: boolean }, [string, string[]]>(async ({ holdfast, args: [name, argv], options: { raw } }) => {
        const { stdin, stdout } = process;
        const interrupt = new AbortController();
        for (const signal of SIGNALS) process.once(signal, () => interrupt.abort());
        stdout.prependOnceListener("error", () => interrupt.abort());

        const terminal = stdin.isTTY && stdout.isTTY ? { rows: stdout.rows, columns: stdout.columns } : undefined;
        // Raw only once the command reads, so that Ctrl-C still works while the session is looked up.
        if (terminal) stdin.once("resume", () => stdin.setRawMode(true));
        try {
          return await holdfast.exec(name, argv, { stdin, terminal, raw, signal: interrupt.signal });
        } finally {
          if (terminal) stdin.setRawMode(false);
        }
      }),
    );
