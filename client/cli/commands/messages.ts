// The commands for a seat's conversation: send, messages and interrupt.

import { Option } from "commander";
import { stripControls } from "../../../activities/platform/index.ts";
import { HoldfastError } from "../../../workflows/contract/index.ts";
import type { Interrupted, Message, SendOptions, Sent } from "../../index.ts";
import { isStuck } from "../../sessions/predicates.ts";
import { describeUsage, formatLocalTime } from "../output/format.ts";
import { colors, indent, print, printJson, warn } from "../output/print.ts";
import { type AddCommand, action, EXIT, readStandardInput } from "./action.ts";

type SendFlags = Omit<SendOptions, "timeoutMs"> & { timeout?: string };

export const sendCommand: AddCommand = (program) =>
  program
    .command("send")
    .description("queue a message, delivered between turns")
    .argument("<seat>", "the seat that gets the message")
    .argument("<text>", "the message, or - to read it from standard input")
    .option("--now", "steer the running turn")
    .option("--id <key>", "deliver once, however often it is sent with this key")
    .option("--wait", "wait for the turn, and print its reply")
    .option("--timeout <duration>", "wait at most this long, such as 90s or 2h")
    .option("--until <command>", "wait, and run this after each turn; if it fails, send the agent its output")
    .option("--max-turns <count>", "with --until, give up after this many turns (default: 10)", Number)
    .action(
      action<SendFlags, [string, string]>(async ({ holdfast, args: [seat, text], options, json }) => {
        const timeoutMs = options.timeout === undefined ? undefined : await parseTimeout(options.timeout);
        const message = text === "-" ? await readStandardInput() : text;
        const sent = await holdfast.send(seat, message, {
          ...options,
          timeoutMs,
          // Piped text is often another agent's reply, and must not run as a command.
          literal: text === "-",
        });
        const hasWaited = sent.timedOut !== undefined;
        const { exitCode, remark } = explainSent(sent);
        if (json) printJson(sent);
        else if (!hasWaited) print(remark ?? "");
        else if (sent.status === "answered" && sent.reply) print(sent.reply.replace(/\n$/, ""));
        if (hasWaited && remark) warn(remark);
        return hasWaited || sent.status === "withdrawn" ? exitCode : EXIT.done;
      }),
    );

async function parseTimeout(text: string): Promise<number> {
  const { data, error } = (await import("../../config/schema/duration.ts")).timeLimit.safeParse(text);
  if (data === undefined)
    throw new HoldfastError("usage", `--timeout takes ${error.issues[0]?.message}, so nothing was sent.`);
  return data;
}

/** Returns the exit code for a sent message, and what to tell the user about it. */
function explainSent(sent: Sent): { exitCode: number; remark?: string } {
  const { id, name, status, state, outcome, failure, check, heldBy } = sent;
  const failed = (remark: string): { exitCode: number; remark: string } => ({ exitCode: EXIT.failed, remark });
  if (status === "withdrawn")
    return failed(failure?.message ?? `The message ${id} was withdrawn. To send it anew, give it another id.`);
  if (outcome === "interrupted" || outcome === "skipped") return failed(`${name}'s turn was ${outcome}.`);
  if (check?.result === "cancelled") return failed("The check was called off.");
  if (check?.result === "failed")
    return failed(`The check still fails after turn ${check.turns}.\n${indent(check.output)}`.trimEnd());
  if (status === "answered" && check?.result !== "retrying")
    return { exitCode: EXIT.done, remark: remarkOnReply(sent) };

  const done = status === "queued" ? `Queued for ${name}` : `Delivered to ${name}`;
  if (sent.timedOut) {
    const late = check && status !== "queued" ? "its check has not passed" : "not answered";
    return failed(`${done}, and ${late} in time. It goes on: holdfast messages ${name}`);
  }
  const isHeld = heldBy !== undefined && (status === "queued" || sent.timedOut === false);
  if (isHeld && (state === "awaiting-decision" || !isStuck(sent))) {
    const remark = `${done}, whose queue is held: the budget of ${heldBy} is used up. See: holdfast decisions`;
    return { exitCode: EXIT.decision, remark };
  }
  if (!isStuck(sent)) return { exitCode: EXIT.done, remark: `${done}.` };
  const cause = failure ? `Its turn failed (${failure.kind}): ${failure.message}\n` : "";
  return state === "awaiting-decision"
    ? { exitCode: EXIT.decision, remark: `${cause}${done}, which awaits a decision. See: holdfast decisions` }
    : failed(`${cause}${done}, which is not running. To start it: holdfast up ${name}`);
}

function remarkOnReply({ name, outcome, reply, truncated }: Sent): string | undefined {
  if (outcome === null) return `${name} got it from Holdfast 0.1.0, which kept neither its outcome nor its reply.`;
  if (truncated) return "The reply is cut short.";
  return reply ? undefined : `${name} has ended its turn with no reply.`;
}

export const messagesCommand: AddCommand = (program) =>
  program
    .command("messages")
    .description("list a seat's messages, with their replies")
    .argument("<seat>", "the seat whose messages to list")
    .option("--last <count>", "only this many past messages, and the queue", Number)
    .addOption(new Option("--withdraw <id>", "remove this message from the queue").conflicts("last"))
    .action(
      action<{ last?: number; withdraw?: string }, [string]>(async ({ holdfast, args: [seat], options, json }) => {
        if (options.withdraw !== undefined) {
          const withdrawn = await holdfast.withdraw(seat, options.withdraw);
          if (json) printJson(withdrawn);
          else print(`Withdrawn. ${seat} will not get it.`);
          return EXIT.done;
        }
        const all = await holdfast.messages(seat, options);
        if (json) printJson(all);
        else print(all.map(describeMessage).join("\n\n") || `${seat} has had no messages.`);
        return EXIT.done;
      }),
    );

function describeMessage(message: Message): string {
  const { id, kind, from, text, reply, failure, check, usage } = message;
  const at = message.deliveredAt ?? message.endedAt;
  const unfinished = message.outcome === "failed" ? "cut off and still to be continued" : "in progress";
  const progress = message.pending ? unfinished : (message.outcome ?? message.status);
  const facts = [
    kind !== "message" && (from ? `${kind} from ${from}` : kind),
    progress,
    at && formatLocalTime(at),
    usage && describeUsage(usage),
  ];
  const body = [
    text?.trimEnd().replace(/^/gm, "> "),
    reply?.trimEnd(),
    message.truncated && "The reply is cut short.",
    failure && `${failure.kind}: ${failure.message}`,
    check && `Its check after turn ${check.turns}: ${check.result}`,
  ];
  const heading = `${stripControls(id).replace(/\s+/g, " ")}  ${colors.dim(facts.filter(Boolean).join(", "))}`;
  return [heading, ...body.flatMap((part) => (part ? [indent(part)] : []))].join("\n");
}

export const interruptCommand: AddCommand = (program) =>
  program
    .command("interrupt")
    .description("end a seat's turn, and continue with its queue")
    .argument("<seat>", "the seat to interrupt")
    .action(
      action<object, [string]>(async ({ holdfast, args: [seat], json }) => {
        const interrupted = await holdfast.interrupt(seat);
        if (json) printJson(interrupted);
        else print(describeInterrupt(interrupted));
        return interrupted.result === "ignored" ? EXIT.failed : EXIT.done;
      }),
    );

function describeInterrupt({ name, result, state }: Interrupted): string {
  if (result === "interrupted") return `${name} was interrupted. What it was doing will not be continued.`;
  if (result === "ignored") {
    return `${name} works on. It cannot resume, so it was not restarted. To end it anyway: holdfast down ${name}`;
  }
  return state === "awaiting-decision"
    ? `${name} awaits a decision, so nothing was changed. See: holdfast decisions`
    : `${name} is in no turn, so nothing was changed.`;
}
