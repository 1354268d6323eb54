import {
  type CheckResult,
  type Choice,
  describeFailureKind,
  type EventType,
  type FailureKind,
  type Reason,
  type SessionEvent,
  type Usage,
} from "../../../../workflows/contract/index.ts";
import { describeDecider, REASON_LABELS, wordingOfChoice } from "./decisions.ts";
import { capitalize, formatCount, formatDuration, formatTime, formatUsage, label } from "./format.ts";
import type { Tone } from "./tone.ts";
import { CHECK_LABELS, isTransient, MESSAGE_LABELS } from "./turns.ts";

/** An event's line in the timeline. Details that are not strings are left out. */
type EventText = [title: string, tone: Tone, ...details: unknown[]];

/** The exit code with which a shell reports SIGKILL. */
const SIGKILL_EXIT_CODE = 137;

const CAUSE_LABELS: Record<string, string> = {
  ...REASON_LABELS,
  down: "On request",
  decision: "By a decision",
  parent: "With its parent",
  tool: "By its parent's agent",
  exited: "Its process ended",
  "nothing-to-lose": "Its conversation was still empty",
};

const TOKEN_SOURCES: Record<string, string> = {
  assigned: "Chosen by Holdfast",
  reported: "Reported by the agent",
  listed: "Found in the agent's list",
  given: "Given by a person",
};

const DELIVERY_LABELS: Record<string, string> = { ...MESSAGE_LABELS, continue: "Request to continue" };

/** Returns the label of a value. An unknown value, which a newer worker may have written, is shown as it is. */
const lookUp = (labels: Record<string, string>, value: unknown): string | undefined =>
  typeof value === "string" ? (labels[value] ?? label(value)) : undefined;
const took = (ms: unknown): string | false => typeof ms === "number" && formatDuration(ms);
const who = (by: unknown): string | false => typeof by === "string" && describeDecider(by);
const used = (usage: unknown): string | false => Boolean(usage) && formatUsage(usage as Usage);

const EVENT_TEXTS: Record<EventType, (event: SessionEvent) => EventText> = {
  "session:start": () => ["Session started", "quiet"],
  "session:config": () => ["Configuration recorded", "quiet"],
  "session:resume": () => ["Conversation resumed", "good"],
  "session:fresh": ({ reason, by }) => ["Started afresh", "busy", lookUp(CAUSE_LABELS, reason), who(by)],
  "session:fork": ({ parent }) => [`Forked from ${parent}`, "quiet"],
  "session:suspend": () => ["Suspended while idle", "quiet"],
  "session:stop": ({ reason }) => ["Stopped", "quiet", lookUp(CAUSE_LABELS, reason)],
  "session:failed": ({ error }) => ["Could not start", "bad", error],
  "session:stuck": ({ cause }) => ["Stuck", "bad", cause],
  "session:recover": () => ["Taken up again after its workflow was lost", "busy"],
  "session:end": ({ outcome }) => ["Session ended", "quiet", lookUp({}, outcome)],
  "sandbox:ready": () => ["Sandbox ready", "quiet"],
  "setup:done": ({ step, ms }) => ["Setup step done", "quiet", step, took(ms)],
  "setup:failed": ({ step, cause }) => ["Setup step failed", "bad", step, `It ${cause}`],
  "mcp:skipped": ({ server, cause }) => ["MCP server left out", "bad", server, cause],
  "token:captured": ({ source }) => ["Resume token saved", "quiet", lookUp(TOKEN_SOURCES, source)],
  "agent:ready": ({ ms }) => ["Ready", "good", took(ms)],
  "agent:exit": ({ how, code }) => {
    if (how === "stopped") return ["Process stopped by Holdfast", "quiet"];
    if (how === "lost") return ["Process ended unexpectedly", "wait", "It was killed, or its sandbox was"];
    if (code === SIGKILL_EXIT_CODE) return ["Process was killed", "wait", `Exit code ${code}`];
    return ["Process exited", code === 0 ? "quiet" : "wait", `Exit code ${code}`];
  },
  "message:delivered": ({ kind, from, possibleRepeat }) => [
    `${lookUp(DELIVERY_LABELS, kind) ?? "Message"} delivered`,
    "quiet",
    typeof from === "string" && `From ${from}`,
    possibleRepeat && "The agent may have had it before",
  ],
  "message:withdrawn": ({ error }) =>
    error ? ["Message could not be delivered", "bad", error] : ["Message withdrawn", "quiet"],
  "turn:done": ({ outcome, usage }) =>
    outcome === "completed" ? ["Turn completed", "good", used(usage)] : ["Turn interrupted", "quiet", used(usage)],
  "turn:failed": ({ kind, error, until }) => [
    "Turn failed",
    isTransient(kind as FailureKind) ? "held" : "bad",
    kind !== "other" && capitalize(describeFailureKind({ kind: kind as FailureKind }) ?? ""),
    error,
    typeof until === "string" && `Resets at ${formatTime(until, { seconds: false })}`,
  ],
  "turn:skipped": () => ["Turn skipped", "quiet"],
  "check:done": ({ result, turns }) => [
    ...CHECK_LABELS[result as CheckResult],
    `After ${formatCount(Number(turns), "turn")}`,
  ],
  "branch:moved": ({ branch, commit, kept }) => [
    "Branch updated",
    "good",
    `${branch} is at ${String(commit).slice(0, 8)}`,
    Array.isArray(kept) && kept.length > 0 && `Its old tip is kept as ${kept.join(", ")}`,
  ],
  "branch:failed": ({ error }) => ["Branch not updated", "bad", error],
  "decision:requested": ({ reason }) => ["Decision requested", "wait", REASON_LABELS[reason as Reason]],
  "decision:made": ({ choice, reason, by, note }) => [
    "Decision made",
    "busy",
    capitalize(wordingOfChoice(choice as Choice, reason as Reason | undefined)?.[1] ?? ""),
    who(by),
    note,
  ],
  "decision:withdrawn": () => ["Decision withdrawn", "quiet"],
  "child:spawned": ({ child, role }) => [`Spawned ${child}`, "busy", `In the role ${role}`],
  "child:stopped": ({ child }) => [`Stopped its child ${child}`, "quiet"],
  "message:sent": ({ to }) => [`Message sent to ${to}`, "quiet"],
  "reminder:set": ({ due }) => ["Reminder set", "quiet", typeof due === "string" && `Due at ${formatTime(due)}`],
  "agent:note": ({ text }) => ["Note from the agent", "quiet", text],
  "tool:refused": ({ tool, error }) => ["Tool call refused", "bad", tool, error],
  "network:denied": ({ message }) => ["Connection denied", "bad", message],
  "journal:gap": () => ["Events are lost here", "bad", "Their record is damaged or missing. See: holdfast doctor"],
  "run:finished": () => ["Run finished", "quiet"],
};

export function describeEvent(event: SessionEvent): { title: string; tone: Tone; details: string } {
  const [title, tone, ...details] = EVENT_TEXTS[event.type]?.(event) ?? [label(event.type.replace(":", " ")), "quiet"];
  const labels = details.filter((detail) => detail && typeof detail === "string");
  return { title, tone, details: labels.join(event.type === "turn:failed" ? "\n" : " · ") };
}
