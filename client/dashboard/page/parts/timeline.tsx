import type { VNode } from "preact";
import type { SessionEvent } from "../../../index.ts";
import { clock, duration } from "../format.ts";
import { useLive } from "../use-live.ts";
import { Loaded } from "./loaded.tsx";
import type { Tone } from "./status.tsx";

/** What to call an event, and which of its details to give. Any other goes by its type. */
const TELLINGS: Partial<Record<SessionEvent["type"], [title: string, tone: Tone, ...details: string[]]>> = {
  "session:start": ["Session started", "quiet"],
  "session:config": ["Configuration recorded", "quiet"],
  "session:resume": ["Conversation resumed", "good"],
  "session:fresh": ["Started afresh", "busy", "reason", "by"],
  "session:fork": ["Forked", "quiet", "parent"],
  "session:suspend": ["Suspended", "quiet"],
  "session:stop": ["Stopped", "quiet", "reason"],
  "session:failed": ["Failed", "bad", "error"],
  "session:end": ["Session ended", "quiet"],
  "sandbox:ready": ["Sandbox ready", "quiet"],
  "setup:done": ["Setup step done", "quiet", "step", "ms"],
  "setup:failed": ["Setup step failed", "bad", "step", "cause"],
  "mcp:skipped": ["MCP server left out", "bad", "server", "cause"],
  "token:captured": ["Resume token captured", "quiet"],
  "agent:ready": ["Ready", "good", "ms"],
  "agent:exit": ["Process ended", "wait", "how", "code"],
  "message:delivered": ["Message delivered", "quiet"],
  "decision:requested": ["Decision requested", "wait", "reason"],
  "decision:made": ["Decision made", "busy", "choice", "by", "note"],
  "decision:withdrawn": ["Decision withdrawn", "quiet"],
  "network:denied": ["Connection denied", "bad", "message"],
};

function detailOf(name: string, value: unknown): string[] {
  if (value === null || value === undefined) return [];
  if (name === "ms") return [duration(Number(value))];
  return [name === "by" || name === "code" ? `${name} ${value}` : String(value)];
}

export function Timeline({ sessionId }: { sessionId: string }): VNode {
  return (
    <Loaded live={useLive<SessionEvent[]>(`/sessions/${sessionId}/events`)}>
      {(events) => (
        <ol class="timeline">
          {events.map((event) => {
            const [title, tone, ...details] = TELLINGS[event.type] ?? [event.type, "quiet"];
            return (
              <li key={event.seq} class={tone}>
                <span>{title}</span>
                <time dateTime={event.at}>{clock(event.at)}</time>
                <small>{details.flatMap((name) => detailOf(name, event[name])).join(" · ")}</small>
              </li>
            );
          })}
        </ol>
      )}
    </Loaded>
  );
}
