import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Sent, SessionStatus } from "../../../index.ts";
import { useChange } from "../use-change.ts";
import { Refusal } from "./loaded.tsx";

/** Each text has an id of its own, so that sending it again after a lost answer delivers it once. */
const draftOf = (text: string): { text: string; id: string } => ({ text, id: crypto.randomUUID() });

export function Composer({ seat }: { seat: SessionStatus }): VNode {
  const [draft, setDraft] = useState(() => draftOf(""));
  const [wasSent, setWasSent] = useState(false);
  const { busy, fault, ask } = useChange<Sent>();
  const isBlank = draft.text.trim() === "";
  async function send(now: boolean): Promise<void> {
    if (isBlank || !(await ask(`/sessions/${seat.sessionId}/messages`, { ...draft, now }))) return;
    setDraft((current) => (current.id === draft.id ? draftOf("") : current));
    setWasSent(true);
  }

  const delivery = ["running", "suspended"].includes(seat.state) ? "between turns" : "once the seat runs";
  return (
    <div class="composer">
      <textarea
        aria-label="Message"
        placeholder={`Message ${seat.name}`}
        rows={3}
        value={draft.text}
        onInput={({ currentTarget }) => {
          setDraft(draftOf(currentTarget.value));
          setWasSent(false);
        }}
        onKeyDown={({ key, ctrlKey, metaKey }) => key === "Enter" && (ctrlKey || metaKey) && send(false)}
      />
      <div class="inline">
        <small role="status">{wasSent ? `Accepted. It is delivered ${delivery}.` : "Ctrl+Enter sends."}</small>
        {seat.activity === "working" && (
          <button type="button" aria-disabled={busy || isBlank} onClick={() => send(true)}>
            Steer this turn
          </button>
        )}
        <button type="button" class="primary" aria-disabled={busy || isBlank} onClick={() => send(false)}>
          Send
        </button>
      </div>
      <Refusal fault={fault} />
    </div>
  );
}
