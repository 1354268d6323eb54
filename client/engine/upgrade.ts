import { installedBuild, supersedes } from "../../activities/host/build.ts";
import type { EngineProcess } from "../../activities/host/engine-files.ts";
import { isAlive, livingProcess } from "../../activities/host/engine-process.ts";
import type { Home } from "../../activities/host/home.ts";
import { signalProcess } from "../../activities/host/process-identity.ts";
import { waitUntil } from "../../activities/host/wait-until.ts";

/** The living process, where this Holdfast is to take its place. */
export function outdated(home: Home, role: "supervisor" | "worker"): EngineProcess | undefined {
  const living = livingProcess(home, role);
  return living?.build && supersedes(installedBuild(), living.build) ? living : undefined;
}

/** Killed, since one that is asked to end takes the server with it. The next supervisor adopts that. */
export async function retireOutdatedSupervisor(home: Home): Promise<void> {
  const supervisor = outdated(home, "supervisor");
  if (!supervisor) return;
  signalProcess(supervisor.pid, supervisor.marks[0] as string, "SIGKILL");
  await waitUntil(() => !isAlive(supervisor), 10_000, 20);
}
