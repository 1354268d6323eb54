import type { SendOptions, Sent } from "../../index.ts";
import { type AddCommand, action } from "../action.ts";
import { EXIT } from "../exit-code.ts";
import { print, printJson } from "../output.ts";
import { readStandardInput } from "../standard-input.ts";

export const send: AddCommand = (program) =>
  program
    .command("send")
    .description("queue a message, delivered between turns")
    .argument("<seat>", "the seat to tell")
    .argument("<text>", "the message, or - to read it from standard input")
    .option("--now", "steer the running turn")
    .option("--id <key>", "deliver once, however often it is sent with this key")
    .option("--wait", "wait for the end of the turn")
    .action(
      action<SendOptions, [string, string]>(async ({ holdfast, args: [seat, text], options, json }) => {
        const sent = await holdfast.send(seat, text === "-" ? await readStandardInput() : text, options);
        if (json) printJson(sent);
        else print(describe(sent));
        if (!options.wait || sent.status === "answered" || !isStuck(sent)) return EXIT.done;
        return sent.state === "awaiting-decision" ? EXIT.decision : EXIT.failed;
      }),
    );

const isStuck = ({ state }: Sent): boolean => ["stopped", "failed", "awaiting-decision"].includes(state);

function describe(sent: Sent): string {
  const { name, status, state } = sent;
  if (status === "answered") return `${name} has ended its turn. To read it: holdfast logs ${name}`;
  const done = status === "queued" ? `Queued for ${name}` : `Delivered to ${name}`;
  if (!isStuck(sent)) return `${done}.`;
  return state === "awaiting-decision"
    ? `${done}, which awaits a decision. See: holdfast decisions`
    : `${done}, which is not running. To start it: holdfast up ${name}`;
}
