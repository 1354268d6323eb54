// All that is sent to a live agent: a message, a key press, the answer to a permission request, and the result of the
// check of `send --until`. Messages and keys are typed into the agent's tmux pane by deliver.sh and press.sh. Those run
// as jobs, so that a retried activity adopts the job and never types twice.

import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { type Delivery, isAppCommand, type KeyPress } from "../../workflows/contract/index.ts";
import type { Agent } from "../agents/index.ts";
import { type SessionPaths, sessionPaths } from "../home/index.ts";
import { makePrivateDir, stripControls } from "../platform/index.ts";
import {
  type JobSpec,
  lastOutput,
  placeInInbox,
  readJobState,
  resolveTmux,
  type Sandbox,
  scriptPath,
} from "../sandbox/index.ts";
import { type Host, loadMessage, messageKey, saveMessage } from "../store/index.ts";
import type { SessionContext } from "./context.ts";

const REPEAT_NOTICE = "This message may be a repeat: you were cut off while it was being delivered.";
const GIVEN_UP_NOTICE =
  "What you have left unanswered or unfinished above was called off. Take it up only if the following asks for it.";
/** Several apps quit on these words, as they do on `/quit`. */
const QUIT_WORD = /^\s*(exit|quit|:w?q!?)\s*$/i;

const KEY_PRESS_TIMEOUT_MS = 10_000;
/** How much of a failed check's output the agent is shown. */
const MAX_CHECK_OUTPUT = { lines: 200, characters: 16_000 };

/** Returns the job that types a message into the agent's terminal. */
export async function buildDeliveryJob(session: SessionContext, key: string, delivery: Delivery): Promise<JobSpec> {
  const { host, ref, paths, agent, sandbox } = session;
  const { app } = agent;
  const body = await loadBody(session, delivery.text);
  if (delivery.keepAs) await saveMessage(host, ref.sessionId, messageKey(delivery.keepAs), { text: body });
  const text = composeText(agent, delivery, body);
  // A final space keeps Enter from accepting a suggestion after `@name` or `$`, and from starting a line after `\`.
  placeInInbox(paths, `${key}.text`, text + (app?.pasteEnding ?? (app && !isAppCommand(text) ? " " : "")));

  // An app's command starts no turn that could confirm it, and a second Enter would answer the menu that it opened.
  const canConfirm = agent.traits.reportsTurns && !isAppCommand(text);
  const mode = delivery.now ? "steer" : canConfirm ? "confirm" : app ? "command" : "blind";
  const isShortLine = text.length < 500 && !text.includes("\n");
  const enterDelaySeconds = mode === "confirm" && isShortLine ? 0.05 : 0.6 + text.length / 100_000;
  return {
    argv: [
      ...(await buildPaneCommand(sandbox, "deliver.sh", delivery.to)),
      join(sandbox.inside.inbox, `${key}.text`),
      String(delivery.offset),
      mode,
      enterDelaySeconds.toFixed(2),
      app?.stashKey ?? "",
      app ? "draws" : "",
      app?.clearKey ?? "",
    ],
    env: { PATH: scriptSearchPath(sandbox), LC_ALL: "C.UTF-8" },
  };
}

async function loadBody({ host, ref, config }: SessionContext, text: Delivery["text"]): Promise<string> {
  const loadText = async (key: string): Promise<string> => (await loadMessage(host, ref.sessionId, key)).text;
  if ("message" in text) return loadText(text.message);
  if ("again" in text) return (await Promise.all(text.again.map(messageKey).map(loadText))).join("\n\n");
  if ("heartbeat" in text) return (config.kind === "seat" && config.heartbeat?.prompt) || "";
  return "prompt" in text ? (config.prompt ?? "") : text.literal;
}

/** Puts Holdfast's notices before the body, and makes the whole safe to paste. */
function composeText({ app }: Agent, delivery: Delivery, body: string): string {
  const notices = [
    ...delivery.notices,
    // Each built-in app would hand the model the old message together with this one, as if both were still wanted.
    ...(delivery.followsGivenUp && app ? [GIVEN_UP_NOTICE] : []),
    ...(delivery.repeat && !isAppCommand(body) ? [REPEAT_NOTICE] : []),
  ];
  if (app && notices.length === 0 && QUIT_WORD.test(stripControls(body))) notices.push("The message:");
  const parts = [...notices.map((notice) => `[Holdfast] ${notice}`), body];
  // A one-line message stays on one line: an app that reads lines would take a notice on its own line for the message.
  const separator = body.trimEnd().includes("\n") ? "\n" : " ";
  // An escape sequence could end the paste early, and the rest would then be taken for key presses.
  const text = stripControls(parts.join(separator)).replace(/(?<!\n)\n+$/, "");
  // A preset's app may take each line for an input of its own, and no line of what Holdfast passes on may be a command.
  return !app && body.startsWith("[Holdfast]") ? text.replace(/(?<=\n)(?=[^\S\n]*[/!])/g, "> ") : text;
}

/** Returns the job that interrupts the agent's turn, or dismisses its dialog. */
export async function buildKeyPressJob(session: SessionContext, { to, offset, purpose }: KeyPress): Promise<JobSpec> {
  const { paths, agent, sandbox } = session;
  placeInInbox(paths, "press.sh", readFileSync(scriptPath("press.sh")));
  const keys = (purpose === "interrupt" && agent.app?.interruptKeys) || ["Escape"];
  // These events in the status file make the key press obsolete. A turn lasts through its dialogs, while a dialog is
  // over as soon as anything else happens.
  const obsoletedBy = purpose === "interrupt" ? "turn-end" : "turn-end|turn-start|ready|permission";
  return {
    argv: [...(await buildPaneCommand(sandbox, "press.sh", to)), String(offset), obsoletedBy, ...keys],
    env: { PATH: scriptSearchPath(sandbox) },
    limitMs: KEY_PRESS_TIMEOUT_MS,
  };
}

/** Returns the start of the command for a script that types into the pane of the agent's job. */
async function buildPaneCommand(sandbox: Sandbox, script: string, agentJob: string): Promise<string[]> {
  const { inbox, run } = sandbox.inside;
  return ["/bin/sh", join(inbox, script), await resolveTmux(sandbox), run, agentJob];
}

const scriptSearchPath = ({ spec }: Sandbox): string => `/usr/bin:/bin:${spec.path}`;

/**
 * Writes the answer to the job's `$HOLDFAST_ANSWERS`, a folder that the sandbox can only read. Each job has its own, so
 * an answer never reaches a later launch.
 */
export function answerPermission(
  paths: SessionPaths,
  { job, request, isAllowed }: { job: string; request: string; isAllowed: boolean },
): void {
  if (!existsSync(paths.inbox)) return;
  makePrivateDir(join(paths.inbox, `${job}.answers`));
  placeInInbox(paths, join(`${job}.answers`, request), isAllowed ? "allow\n" : "deny\n");
}

/** Returns the job that runs the command of `send --until`, which is stored with its message. */
export async function buildCheckJob(
  { host, ref }: SessionContext,
  check: { message: string; limitMs: number },
): Promise<JobSpec> {
  const { until = "false" } = await loadMessage(host, ref.sessionId, messageKey(check.message));
  return { argv: ["/bin/sh", "-c", until], limitMs: check.limitMs };
}

/** Stores the text that tells the agent of a failed check, as the message with the id `as`. Returns its key. */
export async function saveCheckFailure(
  host: Host,
  sessionId: string,
  { job, message, as }: { job: string; message: string; as: string },
): Promise<string> {
  const { until } = await loadMessage(host, sessionId, messageKey(message));
  const state = readJobState(sessionPaths(host.home, sessionId), job);
  const outcome =
    state.is === "exited" && !state.timedOut ? `failed with exit code ${state.code}` : "did not end in time";
  const output = await lastOutput(host, sessionId, job, MAX_CHECK_OUTPUT);
  const text = [
    `[Holdfast] Your work is checked with this command, which ${outcome}. Find the cause, and fix it.`,
    `$ ${until}\n${output}`.trimEnd(),
  ].join("\n\n");
  await saveMessage(host, sessionId, messageKey(as), { text });
  return messageKey(as);
}
