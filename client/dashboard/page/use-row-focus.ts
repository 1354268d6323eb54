import type { RefObject } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";

export interface RowFocus {
  list: RefObject<HTMLUListElement | null>;
  /** For the list's `onFocusIn`. */
  remember(): void;
  /** Puts the focus back on the row that had it last, as when a form has done its work. */
  restore(): void;
}

/** Keeps the keyboard's place in a list whose rows go away. `ids` names the list's children, in their order. */
export function useRowFocus(ids: readonly string[]): RowFocus {
  const list = useRef<HTMLUListElement>(null);
  const place = useRef<{ id: string; above: readonly string[] } | null>(null);
  const shown = useRef(ids);
  shown.current = ids;
  const boxes = (): HTMLElement[] => [...(list.current?.children ?? [])] as HTMLElement[];

  function restore(): void {
    const own = boxes()[shown.current.indexOf(place.current?.id ?? "")];
    const next = boxes()[shown.current.findLastIndex((id) => place.current?.above.includes(id)) + 1];
    const row = (box?: HTMLElement): HTMLElement | null | undefined => box?.querySelector("[data-row]");
    // The next row's box, and not the row, so that `j` goes to that row and not past it.
    (row(own) ?? next ?? row(boxes().at(-1)) ?? document.querySelector("main"))?.focus({ preventScroll: true });
  }

  useLayoutEffect(() => {
    if (place.current && document.activeElement === document.body) restore();
  }, [ids.join()]);

  return {
    list,
    restore,
    remember() {
      const index = boxes().findIndex((box) => box.contains(document.activeElement));
      const id = shown.current[index];
      if (id) place.current = { id, above: shown.current.slice(0, index) };
    },
  };
}
