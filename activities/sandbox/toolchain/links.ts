import { lstatSync, readlinkSync } from "node:fs";
import { dirname, join, resolve } from "node:path";

/** A symbolic link on the way to a file. `rest` is what the path had left after it. */
export interface Link {
  at: string;
  target: string;
  rest: readonly string[];
}

export interface Route {
  real: string;
  links: readonly Link[];
}

/** As in the kernel. */
const MOST_LINKS = 40;

/** Resolves a path as `realpath` does, and also gives each link on the way. `known` keeps what the disk has answered. */
export function traceLinks(path: string, known: Map<string, string | boolean>): Route | undefined {
  const links: Link[] = [];
  let real = "/";
  let rest = namesOf(resolve(path));
  while (rest.length > 0) {
    const at = join(real, rest.shift() ?? "");
    const target = known.get(at) ?? targetOf(at);
    known.set(at, target);
    if (target === false || links.length > MOST_LINKS) return undefined;
    if (target === true) real = at;
    else {
      links.push({ at, target, rest });
      [real, rest] = ["/", [...namesOf(target), ...rest]];
    }
  }
  return { real, links };
}

const namesOf = (path: string): string[] => path.split("/").filter(Boolean);

/** A link's absolute target. For any other path, whether it exists. */
function targetOf(path: string): string | boolean {
  try {
    const stats = lstatSync(path, { throwIfNoEntry: false });
    return stats?.isSymbolicLink() ? resolve(dirname(path), readlinkSync(path)) : stats !== undefined;
  } catch {
    return false;
  }
}
