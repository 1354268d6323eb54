import type { VNode } from "preact";
import type { Entry } from "../../api/conversation.ts";
import { number } from "../format.ts";
import { useChange } from "../use-change.ts";
import { KINDS } from "../words/turns.ts";
import { Refusal } from "./loaded.tsx";
import { LongText } from "./long-text.tsx";

interface QueueProps {
  entries: Entry[];
  sessionId: string;
  onRead(entry: Entry): void;
}

/** The refusal stands outside the list, since a message that was too late to withdraw has left it. */
export function Queue({ entries, sessionId, onRead }: QueueProps): VNode {
  const { busy, fault, ask } = useChange();
  return (
    <>
      {entries.length > 0 && (
        <section class="queue" aria-label="Queue">
          <h2>
            Queued <span class="tally">{number(entries.length)}</span>
          </h2>
          <ol>
            {entries.map((entry) => (
              <li key={entry.id}>
                {entry.kind !== "message" && <span class="chip quiet">{KINDS[entry.kind]}</span>}
                {entry.text && <LongText of={entry.text} onRead={() => onRead(entry)} />}
                <button
                  type="button"
                  class="plain"
                  aria-disabled={busy}
                  onClick={() => ask(`/sessions/${sessionId}/withdraw`, { id: entry.id })}
                >
                  Withdraw
                </button>
              </li>
            ))}
          </ol>
        </section>
      )}
      <Refusal fault={fault} />
    </>
  );
}
