import { useState } from "preact/hooks";

export interface Draft {
  text: string;
  /** Each text has an id of its own, so that sending it again after a lost answer delivers it once. */
  id: string;
}

/** The tab's storage outlives a reload. This has the drafts that it refuses, too. */
const drafts = new Map<string, Draft>();
const draftOf = (text: string): Draft => ({ text, id: crypto.randomUUID() });

function load(key: string): Draft {
  try {
    return drafts.get(key) ?? JSON.parse(sessionStorage.getItem(key) ?? "null") ?? draftOf("");
  } catch {
    return draftOf("");
  }
}

function save(key: string, draft: Draft): void {
  drafts.set(key, draft);
  try {
    sessionStorage.removeItem(key);
    if (draft.text) sessionStorage.setItem(key, JSON.stringify(draft));
  } catch {
    // The storage is full or switched off, so this draft lasts until a reload.
  }
}

/** A text that is being written. It is kept while its writer looks at another view, and over a reload. */
export function useDraft(key: string): { draft: Draft; write(text: string): void; clear(): void } {
  const [draft, setDraft] = useState(() => load(key));
  function write(text: string): void {
    const next = draftOf(text);
    save(key, next);
    setDraft(next);
  }
  return {
    draft,
    write,
    // What was typed while this draft was being sent stays.
    clear() {
      if (load(key).id === draft.id) write("");
    },
  };
}
