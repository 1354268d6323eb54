import type { App } from "./app.ts";
import { claude } from "./claude.ts";
import { codex } from "./codex.ts";
import { gemini } from "./gemini.ts";
import { opencode } from "./opencode.ts";
import { pi } from "./pi.ts";

export const apps: readonly App[] = [claude, codex, opencode, gemini, pi];

export const findApp = (name: string): App | undefined => apps.find((app) => app.name === name);
