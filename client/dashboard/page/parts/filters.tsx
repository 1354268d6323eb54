import type { VNode } from "preact";
import type { Counts, Page } from "../../api/paging.ts";
import { label, number } from "../format.ts";
import { type Route, setFilters } from "../route.ts";
import { Icon } from "./icon.tsx";

export function Search({ route, hint }: { route: Route; hint: string }): VNode {
  const field = (input: HTMLInputElement | null): void => {
    // The address lags behind the keys, and must not overwrite them.
    if (input && input !== document.activeElement) input.value = route.filters.q ?? "";
  };
  return (
    <label class="search">
      <Icon name="search" />
      <input
        ref={field}
        type="search"
        aria-label={hint}
        placeholder={hint}
        onInput={({ currentTarget }) => setFilters({ q: currentTarget.value })}
      />
    </label>
  );
}

interface TabsProps {
  route: Route;
  filter: string;
  counts: Counts;
  /** The tab that stands for no value. */
  first?: [text: string, count: number];
}

export function Tabs({ route, filter, counts, first }: TabsProps): VNode {
  const chosen = route.filters[filter] ?? "";
  const values = Object.entries(chosen ? { ...counts, [chosen]: counts[chosen] ?? 0 } : counts);
  const [text, count] = first ?? ["All", values.reduce((sum, [, each]) => sum + each, 0)];
  return (
    <fieldset class="tabs" aria-label={label(filter)}>
      {[["", count] as const, ...values].map(([value, each]) => (
        <button
          key={value}
          type="button"
          aria-pressed={value === chosen}
          onClick={() => setFilters({ [filter]: value })}
        >
          {value ? label(value) : text} <span class="tally">{number(each)}</span>
        </button>
      ))}
    </fieldset>
  );
}

export function Choose(props: { route: Route; filter: string; options: [value: string, text: string][] }): VNode {
  const { route, filter, options } = props;
  return (
    <select
      aria-label={label(filter)}
      value={route.filters[filter] ?? ""}
      onChange={({ currentTarget }) => setFilters({ [filter]: currentTarget.value })}
    >
      {options.map(([value, text]) => (
        <option key={value} value={value}>
          {text}
        </option>
      ))}
    </select>
  );
}

export function Pager({ of: { page, size, total } }: { of: Page<unknown> }): VNode | null {
  if (total <= size) return null;
  const turn = (to: number): void => {
    setFilters({ page: String(to) });
    scrollTo(0, 0);
  };
  return (
    <div class="pager">
      <span>
        {number((page - 1) * size + 1)}–{number(Math.min(page * size, total))} of {number(total)}
      </span>
      <button type="button" disabled={page === 1} onClick={() => turn(page - 1)}>
        Previous
      </button>
      <button type="button" disabled={page * size >= total} onClick={() => turn(page + 1)}>
        Next
      </button>
    </div>
  );
}
