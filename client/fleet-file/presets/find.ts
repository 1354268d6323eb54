import { dirname, isAbsolute, join, resolve } from "node:path";
import type { Caller, FleetContext } from "../compile/context.ts";
import { absolutePath, existingPath, isFile, realPathSoFar, userHome } from "../paths.ts";
import type { Place } from "../yaml/place.ts";

export interface PresetFile {
  path: string;
  /** The name that faults give it. */
  shownAs: string;
}

/** Where a preset's name is looked up, in order. */
function presetFolders({ home, env }: Caller): string[] {
  const openRig = resolve(env.OPENRIG_HOME || join(userHome(env), ".openrig"));
  return [join(home.root, "agents"), join(openRig, "agent-apps"), join(openRig, "community-harnesses")];
}

export function findPreset(agent: string, place: Place, context: FleetContext): PresetFile | undefined {
  if (/\/|\.ya?ml$/.test(agent)) {
    const path = absolutePath(agent, context);
    if (existingPath(path, "file", place) === undefined) return undefined;
    const besideFleetFile = join(dirname(context.file), agent);
    const isSameFile = !isAbsolute(agent) && realPathSoFar(resolve(besideFleetFile)) === realPathSoFar(path);
    return { path, shownAs: isSameFile ? besideFleetFile : path };
  }
  const folders = presetFolders(context);
  const path = folders.flatMap((folder) => [join(folder, `${agent}.yaml`), join(folder, `${agent}.yml`)]).find(isFile);
  if (path !== undefined) return { path, shownAs: path };
  return place.fault(`no preset is named "${agent}". Put ${agent}.yaml in ${folders.join(" or ")}, or give its path`);
}
