import type { VNode } from "preact";
import { visibleText } from "../../../../activities/host/visible-text.ts";
import type { Finding } from "../../../index.ts";
import { label } from "../format.ts";
import { useChange } from "../use-change.ts";
import { useDraft } from "../use-draft.ts";
import { Facts } from "./heading.tsx";
import { Refusal } from "./loaded.tsx";
import { Status } from "./status.tsx";
import { When } from "./when.tsx";

export function FindingRow({ finding, onChanged }: { finding: Finding; onChanged(now: Finding): void }): VNode {
  const { id, level, message, rule, scan, repo, path, line, status, since } = finding;
  const { draft, write, clear } = useDraft(`reason/${id}`);
  const { busy, fault, ask } = useChange<Finding>();
  async function change(event: Event): Promise<void> {
    event.preventDefault();
    const now = await ask(
      `/findings/${id}/suppression`,
      status === "suppressed" ? { undo: true } : { reason: draft.text },
    );
    if (!now) return;
    clear();
    onChanged(now);
  }

  const sinceWhen = status === "new" || status === "open" ? "First seen" : label(status);
  return (
    <li class="finding">
      <details>
        <summary data-row>
          <Status of={level} />
          <span class="message">{visibleText(message)}</span>
          {status !== "open" && <span class={`chip is-${status}`}>{label(status)}</span>}
          <small>
            <b>{visibleText(repo)}</b>
            {path && <code>{visibleText(line ? `${path}:${line}` : path)}</code>}
            <span>{visibleText(rule)}</span>
          </small>
        </summary>
        <div class="stack">
          <Facts of={{ Scan: scan, Id: <code>{id}</code>, [sinceWhen]: <When at={since} />, Reason: finding.reason }} />
          {status !== "fixed" && (
            <form class="inline" onSubmit={change}>
              {status !== "suppressed" && (
                <input
                  aria-label="Reason"
                  placeholder="Why this can stay"
                  required
                  value={draft.text}
                  onInput={({ currentTarget }) => write(currentTarget.value)}
                />
              )}
              <button type="submit" aria-disabled={busy}>
                {status === "suppressed" ? "Stop suppressing" : "Suppress"}
              </button>
            </form>
          )}
          <Refusal fault={fault} />
        </div>
      </details>
    </li>
  );
}
