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

export function link(path: string, filters: Record<string, string | undefined> = {}): string {
  const query = new URLSearchParams(Object.entries(filters).flatMap(([name, value]) => (value ? [[name, value]] : [])));
  return `#/${path}${query.size > 0 ? `?${query}` : ""}`;
}

/** Changes some filters of the view, and goes to its first page unless another is named. */
export function setFilters(changed: Record<string, string | undefined>): void {
  const { view, id, filters } = readRoute();
  location.replace(link(id ? `${view}/${id}` : view, { ...filters, page: undefined, ...changed }));
}
