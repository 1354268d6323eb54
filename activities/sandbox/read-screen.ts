import type { Screen } from "../../workflows/contract/screen.ts";
import type { SandboxRef } from "../../workflows/contract/session.ts";
import type { Host } from "../host/host.ts";
import { isCommandAlive } from "./jobs/job-state.ts";
import { loadSandbox } from "./sandbox.ts";
import { captureScreen, lastPrinted } from "./screen.ts";
import { sessionPaths } from "./session-paths.ts";

/** `job` is the one that has a terminal, if any does. */
export async function readScreen(host: Host, sandbox: SandboxRef, job: string | null): Promise<Screen> {
  if (job !== null && isCommandAlive(sessionPaths(host.home, sandbox.sessionId), job)) {
    const text = await captureScreen(await loadSandbox(host, sandbox), job);
    if (text !== undefined) return { text, live: true };
  }
  return { text: await lastPrinted(host, sandbox.sessionId), live: false };
}
