import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { useChange } from "../use-change.ts";
import { useDraft } from "../use-draft.ts";
import { Refusal } from "./loaded.tsx";

/** Told which findings are now suppressed. After an undo there are none. */
export type OnChanged = (suppressed: string[]) => void;

interface Props {
  ids: string[];
  fleet: string;
  onChanged: OnChanged;
}

export function SuppressForm({ ids, fleet, draftKey, onChanged }: Props & { draftKey: string }): VNode {
  const { draft, write, clear } = useDraft(`reason/${draftKey}`);
  const [until, setUntil] = useState("");
  const { busy, fault, ask } = useChange();
  async function suppress(event: Event): Promise<void> {
    event.preventDefault();
    if (!(await ask("/suppressions", { ids, fleet, reason: draft.text, until: until || undefined }))) return;
    clear();
    onChanged(ids);
  }
  return (
    <form class="inline suppress" onSubmit={suppress}>
      <input
        aria-label="Reason"
        placeholder={ids.length > 1 ? "Why these can stay" : "Why this can stay"}
        required
        value={draft.text}
        onInput={({ currentTarget }) => write(currentTarget.value)}
      />
      <label title="Optional. It lapses at the end of that day, in UTC.">
        Until
        <input
          type="date"
          min={new Date().toISOString().slice(0, 10)}
          max="9999-12-31"
          onInput={({ currentTarget }) => setUntil(currentTarget.value)}
        />
      </label>
      <button type="submit" aria-disabled={busy}>
        {ids.length > 1 ? `Suppress ${ids.length}` : "Suppress"}
      </button>
      <Refusal fault={fault} />
    </form>
  );
}

export function UndoButton({ ids, fleet, onChanged, children }: Props & { children: string }): VNode {
  const { busy, fault, ask } = useChange();
  async function undo(): Promise<void> {
    if (await ask("/suppressions", { ids, fleet, undo: true })) onChanged([]);
  }
  return (
    <>
      <button type="button" aria-disabled={busy} onClick={undo}>
        {children}
      </button>
      <Refusal fault={fault} />
    </>
  );
}
