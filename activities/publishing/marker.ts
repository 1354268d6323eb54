// The hidden line in a pull request's body that says which fix it proposes. With it, the forge alone can tell Holdfast
// which commit is its own, and which findings were declined, after the store has been lost.

import type { Proposal } from "./records.ts";

/** With this many ids, the marker takes 42,500 of the 65,536 characters that GitHub allows in a body. */
const MAX_IDS = 2500;

/** The marker is a whole line. No untrusted text begins a line of the body, so none can pass for it. */
const MARKER =
  /^<!-- holdfast commit=([0-9a-f]+) base=([0-9a-f]+) fixed=([0-9a-f,]*) also=([0-9a-f,]*) left=([0-9a-f,]*) -->\s*$/m;

export function formatMarker({ commit, base, selected, fixed }: Proposal): string {
  const [isSelected, isFixed] = [new Set(selected), new Set(fixed)];
  const groups = {
    fixed: fixed.filter((id) => isSelected.has(id)),
    also: fixed.filter((id) => !isSelected.has(id)),
    left: selected.filter((id) => !isFixed.has(id)),
  };
  let room = MAX_IDS;
  const fields = Object.entries(groups).map(([name, ids]) => {
    const kept = ids.slice(0, room);
    room -= kept.length;
    return `${name}=${kept.join(",")}`;
  });
  return `<!-- holdfast commit=${commit} base=${base} ${fields.join(" ")} -->`;
}

export function parseMarker(body: string): Proposal | undefined {
  const [, commit, base, ...lists] = MARKER.exec(body) ?? [];
  if (!commit || !base) return undefined;
  const [fixed = [], also = [], left = []] = lists.map((list) => list.split(",").filter(Boolean));
  return { commit, base, selected: [...fixed, ...left], fixed: [...fixed, ...also] };
}
