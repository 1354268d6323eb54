import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { FindingList as Listed, ListedFinding } from "../../api/finding-list.ts";
import { counted, number } from "../format.ts";
import { useRowFocus } from "../use-row-focus.ts";
import { canUndo, isToFix } from "../words/findings.ts";
import { Pager } from "./filters.tsx";
import { FindingRow, isSelectable } from "./finding-row.tsx";
import { type OnChanged, SuppressForm, UndoButton } from "./suppress-form.tsx";

const idsOf = (findings: readonly ListedFinding[]): string[] => findings.map(({ id }) => id);

/** A page of findings, of which several can be suppressed at once. `children` stand in for an empty one. */
export function FindingList({ list, fleet, children }: { list: Listed; fleet: string; children: VNode }): VNode {
  const { rows, helps, total } = list;
  const [picked, setPicked] = useState<readonly string[]>([]);
  const [suppressed, setSuppressed] = useState<string[]>([]);
  const focus = useRowFocus(idsOf(rows));
  // Only rows in sight count, so that nothing is suppressed unseen.
  const selectable = rows.filter(isSelectable);
  const selected = selectable.filter(({ id }) => picked.includes(id));
  const isAll = selected.length === selectable.length;

  const toggle = (id: string): void =>
    setPicked(picked.includes(id) ? picked.filter((other) => other !== id) : [...idsOf(selected), id]);
  const onChanged: OnChanged = (ids) => {
    setSuppressed(ids);
    setPicked([]);
    focus.restore();
  };

  return (
    <>
      {total === 0 ? (
        children
      ) : (
        <div class="card findings">
          <header>
            {selectable.length > 0 && (
              <label class="pick">
                <input
                  type="checkbox"
                  aria-label="Select all on this page"
                  checked={isAll}
                  indeterminate={selected.length > 0 && !isAll}
                  onChange={() => setPicked(isAll ? [] : idsOf(selectable))}
                />
              </label>
            )}
            {counted(total, "finding")}
            {total > 1 && ", the worst first"}
          </header>
          <ul ref={focus.list} onFocusIn={focus.remember}>
            {rows.map((finding) => (
              <FindingRow
                key={finding.id}
                finding={finding}
                help={helps[finding.helpIndex]}
                fleet={fleet}
                isSelected={picked.includes(finding.id)}
                onSelect={() => toggle(finding.id)}
                onChanged={onChanged}
              />
            ))}
          </ul>
        </div>
      )}
      <Pager of={list} />
      {selected.length > 0 ? (
        <Selection findings={selected} fleet={fleet} onChanged={onChanged} onClear={() => onChanged([])} />
      ) : (
        suppressed.length > 0 && <Done ids={suppressed} fleet={fleet} onChanged={onChanged} />
      )}
    </>
  );
}

function Selection(props: { findings: ListedFinding[]; fleet: string; onChanged: OnChanged; onClear(): void }): VNode {
  const { findings, fleet, onChanged, onClear } = props;
  const [toFix, toUndo] = [idsOf(findings.filter(isToFix)), idsOf(findings.filter(canUndo))];
  return (
    <section class="selection inline" aria-label="Selection">
      <strong role="status">{number(findings.length)} selected</strong>
      {toFix.length > 0 && <SuppressForm ids={toFix} fleet={fleet} draftKey="selection" onChanged={onChanged} />}
      {toUndo.length > 0 && (
        <UndoButton ids={toUndo} fleet={fleet} onChanged={onChanged}>
          {`Stop suppressing ${toUndo.length}`}
        </UndoButton>
      )}
      <button type="button" onClick={onClear}>
        Clear
      </button>
    </section>
  );
}

function Done({ ids, fleet, onChanged }: { ids: string[]; fleet: string; onChanged: OnChanged }): VNode {
  return (
    <div class="toast" role="status">
      <span>Suppressed {ids.length > 1 ? counted(ids.length, "finding") : ids[0]?.slice(0, 8)}.</span>
      <UndoButton ids={ids} fleet={fleet} onChanged={onChanged}>
        Undo
      </UndoButton>
      <button type="button" onClick={() => onChanged([])}>
        Close
      </button>
    </div>
  );
}
