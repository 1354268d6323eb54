import { join } from "node:path";
import type { Delivery } from "../../workflows/contract/activities.ts";
import { isAppCommand } from "../../workflows/contract/session.ts";
import { plainText } from "../host/plain-text.ts";
import { placeInInbox } from "../sandbox/inbox.ts";
import type { JobSpec } from "../sandbox/jobs/start-job.ts";
import { tmuxFor } from "../sandbox/runner.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import { loadMessage, messageKey, saveMessage } from "../store/messages.ts";

const REPEAT_NOTICE = "This message may be a repeat: you were cut off while it was being delivered.";

/** The job that types a message into the agent's terminal. */
export async function deliveryJob(sandbox: Sandbox, key: string, delivery: Delivery): Promise<JobSpec> {
  const { paths, inside, agent } = sandbox;
  const body = await bodyOf(sandbox, delivery.text);
  if (delivery.keepAs)
    await saveMessage(sandbox.host, sandbox.ref.sessionId, messageKey(delivery.keepAs), { text: body });
  const notices = [...delivery.notices, ...(delivery.repeat && !isAppCommand(body) ? [REPEAT_NOTICE] : [])];
  // An app that reads lines would take a notice on a line of its own for the message.
  const parts = [...notices.map((notice) => `[Holdfast] ${notice}`), body];
  // An escape sequence could end the paste early, and have the rest taken for keys.
  const text = plainText(parts.join(body.trimEnd().includes("\n") ? "\n" : " ")).replace(/\n+$/, "");
  placeInInbox(paths, `${key}.text`, text + (agent.app?.pasteEnding ?? ""));

  // A command starts no turn, and a second Enter would answer the menu that it opened.
  const confirms = agent.traits.reportsTurns && !isAppCommand(text);
  const mode = delivery.now ? "steer" : confirms ? "confirm" : agent.app ? "command" : "blind";
  const pause = mode === "confirm" && text.length < 500 && !text.includes("\n") ? 0.05 : 0.6 + text.length / 100_000;
  return {
    argv: [
      ...["/bin/sh", join(inside.inbox, "deliver.sh"), await tmuxFor(sandbox), inside.run, delivery.to],
      ...[
        join(inside.inbox, `${key}.text`),
        String(delivery.offset),
        mode,
        pause.toFixed(2),
        agent.app?.stashKey ?? "",
        agent.app ? "draws" : "",
      ],
    ],
    env: { PATH: `/usr/bin:/bin:${sandbox.spec.path}`, LC_ALL: "C.UTF-8" },
  };
}

async function bodyOf({ host, ref, config }: Sandbox, text: Delivery["text"]): Promise<string> {
  const stored = async (key: string): Promise<string> => (await loadMessage(host, ref.sessionId, key)).text;
  if ("message" in text) return stored(text.message);
  if ("again" in text) return (await Promise.all(text.again.map(messageKey).map(stored))).join("\n\n");
  if ("heartbeat" in text) return (config.kind === "seat" && config.heartbeat?.prompt) || "";
  return "prompt" in text ? (config.prompt ?? "") : text.literal;
}
