import type { App } from "./app.ts";
import { claude } from "./claude.ts";

export const apps: readonly App[] = [claude];

export const findApp = (name: string): App | undefined => apps.find((app) => app.name === name);
