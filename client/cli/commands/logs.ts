import { type AddCommand, action } from "../action.ts";
import { EXIT } from "../exit-code.ts";
import { print } from "../output.ts";

export const logs: AddCommand = (program) =>
  program
    .command("logs")
    .description("show what a session's setup and agent printed")
    .argument("<name>", "a seat, SCAN/REPO or a session id")
    .option("--follow", "go on with new output")
    .action(
      action<{ follow?: boolean }, [string]>(async ({ holdfast, args: [name], options: { follow }, json }) => {
        let isEmpty = true;
        for await (const text of holdfast.logs(name, { follow })) {
          print(json ? JSON.stringify({ name, text }) : text.replace(/\n$/, ""));
          isEmpty = false;
        }
        if (json && isEmpty) print(JSON.stringify({ name, text: "" }));
        return EXIT.done;
      }),
    );
