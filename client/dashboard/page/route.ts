import { useLayoutEffect, useState } from "preact/hooks";

/** All of a view's state is in the address, as `#/VIEW/ID?FILTERS`, so that Back and a reload keep it. */
export interface Route {
  view: string;
  id?: string;
  filters: Record<string, string>;
  /** The filters, as the server takes them. */
  query: string;
}

function readRoute(): Route {
  const {
    view,
    id,
    query = "",
  } = /^#\/(?<view>\w+)(\/(?<id>[\w-]+))?(?<query>\?.*)?$/.exec(location.hash)?.groups ?? {};
  return { view: view ?? "decisions", id, query, filters: Object.fromEntries(new URLSearchParams(query)) };
}

export function useRoute(): Route {
  const [route, setRoute] = useState(readRoute);
  useLayoutEffect(() => {
    const follow = (): void => setRoute(readRoute());
    addEventListener("hashchange", follow);
    return () => removeEventListener("hashchange", follow);
  }, []);
  return route;
}

/** A list stands for a parameter that is repeated, as a flag can be. */
export type Filters = Record<string, string | readonly string[] | undefined>;

export const valuesOf = ({ query }: Route, filter: string): string[] => new URLSearchParams(query).getAll(filter);

/** The query `base` with these filters in place of its own. */
export function queryOf(filters: Filters, base = ""): string {
  const query = new URLSearchParams(base);
  for (const [name, values = []] of Object.entries(filters)) {
    query.delete(name);
    for (const value of [values].flat()) if (value) query.append(name, value);
  }
  return query.size > 0 ? `?${query}` : "";
}

export const link = (path: string, filters: Filters = {}, base = ""): string => `#/${path}${queryOf(filters, base)}`;

/** The view with some filters changed, on its first page unless another is named. */
export function linkWith(changed: Filters): string {
  const { view, id, query } = readRoute();
  return link(id ? `${view}/${id}` : view, { page: undefined, ...changed }, query);
}

export const setFilters = (changed: Filters): void => location.replace(linkWith(changed));
