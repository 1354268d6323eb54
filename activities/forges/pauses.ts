import type { HostOrHome } from "../approval/index.ts";
import { digest } from "../platform/index.ts";
import type { PauseStore } from "./throttle.ts";

const pauses = new Map<string, number>();

export function openPauseStore(_host: HostOrHome, forgeUrl: string, token: string): PauseStore {
  const key = digest(forgeUrl, token);
  return { load: async () => pauses.get(key) ?? 0, save: async (until) => void pauses.set(key, until) };
}
