// Prepares Gemini CLI's home for a launch: its settings and hooks, the briefing, and the machine's policy.
import { existsSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { makePrivateDir } from "../../platform/index.ts";
import type { AppLaunch } from "../bridge/app.ts";
import { instructionsWithSkills, mcpServersSetting } from "../bridge/briefing.ts";
import { hasContent, listNames, mergeSettings, readAppSettings, writeText } from "../bridge/files.ts";
import { HOOK_TIMEOUT_SECONDS, type HookEvent } from "../bridge/hooks.ts";
import { geminiFolder } from "./chats.ts";

/**
 * Gemini CLI ignores the files in /etc/gemini-cli unless root owns them, and in an ordinary user's sandbox root owns no
 * file. So the policy is mounted here, and is merged into the user's settings.
 */
export const GEMINI_POLICY_MOUNT = "/holdfast/gemini-policy";

const HOOK_EVENTS: Record<string, HookEvent> = {
  SessionStart: "conversation",
  BeforeAgent: "prompt",
  Notification: "permission",
  AfterAgent: "stop",
};

interface Policy {
  /** Settings that the user's may override. */
  defaults: object;
  /** Settings that override the user's. */
  overrides: { hooks?: Record<string, unknown[]> };
}

interface Settings {
  hooks?: Record<string, { hooks?: { name?: string }[] }[]>;
  security?: { auth?: { selectedType?: string } };
}

/**
 * Writes the settings for a launch, and returns the environment variables that point Gemini CLI at them. No option
 * takes settings, and a system-wide file must be owned by root, so they go into the home's file or into a copy.
 */
export function writeGeminiSettings(launch: AppLaunch): Record<string, string> {
  const folder = geminiFolder(launch);
  const policy = readPolicy();
  const existing = mergeSettings(policy?.defaults, readAppSettings(join(folder, "settings.json"))) as Settings;
  const { instructions, skills, servers } = launch.briefing;
  const settings = mergeSettings(existing, {
    // By default Gemini CLI deletes a conversation after 30 idle days.
    general: { enableAutoUpdate: false, sessionRetention: { enabled: false } },
    ide: { hasSeenNudge: true },
    // With a lower error verbosity, Gemini CLI retries an overloaded model forever.
    ui: { dynamicWindowTitle: true, hideWindowTitle: false, errorVerbosity: "full" },
    security: { auth: { selectedType: chooseAuthType(launch, existing) } },
    hooksConfig: { enabled: true, notifications: false },
    hooks: withOurHooks(existing.hooks),
    ...((instructions || skills.length > 0) && { context: { loadMemoryFromIncludeDirectories: true } }),
    ...(servers.length > 0 && {
      mcpServers: mcpServersSetting(launch.briefing, ({ allowedTools }) => allowedTools && { trust: true }),
    }),
  }) as object;
  // MCP servers and policies go into a copy. In the home's own settings, a server would stay after it was removed from
  // the fleet file, and would reach the other sessions of a shared home. A policy would outlive its file too.
  const isCopy = launch.keepSettings || servers.length > 0 || policy !== undefined;
  const target = isCopy ? linkFolder(folder, join(launch.scratch, ".gemini")) : folder;
  writeText(
    join(target, "settings.json"),
    `${JSON.stringify(policy ? withOverrides(settings, policy) : settings, null, 2)}\n`,
  );
  return isCopy ? { GEMINI_CLI_HOME: launch.scratch } : {};
}

/** Includes the briefing's folder, so that Gemini CLI reads the GEMINI.md there, and its tools may read the skills. */
export function writeGeminiBriefing(launch: AppLaunch): { args: string[]; env: Record<string, string> } {
  const { briefing, scratch } = launch;
  // Gemini CLI expands a server's settings twice, so it would mistake an unescaped `$` in a secret for a variable.
  const variables = briefing.servers.flatMap((server) => Object.values(server.variables));
  const env = Object.fromEntries(variables.map((name) => [name, launch.env[name]?.replaceAll("$", "\\$") ?? ""]));

  const instructions = instructionsWithSkills(briefing);
  if (!instructions) return { args: [], env };
  writeText(join(briefing.folder, "GEMINI.md"), instructions);
  const trustFile = launch.env.GEMINI_CLI_TRUSTED_FOLDERS_PATH || join(geminiFolder(launch), "trustedFolders.json");
  const trusted = JSON.stringify({ ...readAppSettings(trustFile), [briefing.folder]: "TRUST_FOLDER" });
  return {
    args: [`--include-directories=${briefing.folder}`],
    env: { ...env, GEMINI_CLI_TRUSTED_FOLDERS_PATH: writeText(join(scratch, "trusted.json"), trusted) },
  };
}

/** Unless the settings name a way to log in, Gemini CLI starts with a question, even if it has an API key. */
function chooseAuthType(launch: AppLaunch, existing: Settings): string | undefined {
  const { env } = launch;
  if (env.GOOGLE_GENAI_USE_VERTEXAI === "true") return "vertex-ai";
  if (env.GEMINI_API_KEY) return "gemini-api-key";
  if (env.GOOGLE_API_KEY) return "vertex-ai";
  const chosen = existing.security?.auth?.selectedType;
  const has = (name: string): boolean => hasContent(join(geminiFolder(launch), name));
  // Keep a choice that a person made. gemini-credentials.json holds an API key that they typed in.
  if (chosen && (launch.keepSettings || has("gemini-credentials.json"))) return chosen;
  return has("oauth_creds.json") ? "oauth-personal" : chosen;
}

/**
 * Adds Holdfast's hooks. They take their command from a variable, so that they are the same for all sessions in a home.
 * They do nothing in a headless run, which lacks that variable, or in a Gemini CLI that a tool call has started.
 */
function withOurHooks(hooks: Settings["hooks"] = {}): object {
  return Object.fromEntries(
    Object.entries(HOOK_EVENTS).map(([name, event]) => {
      const command = `[ -n "$GEMINI_CLI" ] || eval "\${HOLDFAST_HOOK_COMMAND:-:} ${event}"`;
      const timeout = event === "permission" ? { timeout: HOOK_TIMEOUT_SECONDS * 1000 } : {};
      const others = (hooks[name] ?? []).filter((each) => each.hooks?.[0]?.name !== "holdfast");
      return [name, [...others, { hooks: [{ name: "holdfast", type: "command", command, ...timeout }] }]];
    }),
  );
}

/** Fills `copy` with links to everything in `folder` except the settings. */
function linkFolder(folder: string, copy: string): string {
  rmSync(copy, { recursive: true, force: true });
  for (const path of [join(folder, "tmp"), copy]) makePrivateDir(path);
  for (const name of listNames(folder)) if (name !== "settings.json") symlinkSync(join(folder, name), join(copy, name));
  return copy;
}

function readPolicy(): Policy | undefined {
  if (!existsSync(GEMINI_POLICY_MOUNT)) return undefined;
  const rules = join(GEMINI_POLICY_MOUNT, "policies");
  const settings = readAppSettings(join(GEMINI_POLICY_MOUNT, "settings.json"));
  return {
    defaults: readAppSettings(join(GEMINI_POLICY_MOUNT, "system-defaults.json")),
    overrides: mergeSettings(settings, existsSync(rules) ? { adminPolicyPaths: [rules] } : {}) as object,
  };
}

/** Applies the policy's overrides. As in Gemini CLI itself, a policy's hooks are added to the user's. */
function withOverrides(settings: Policy["overrides"], { overrides }: Policy): unknown {
  const hooks = Object.entries(overrides.hooks ?? {}).map(([event, added]) => [
    event,
    (settings.hooks?.[event] ?? []).concat(added),
  ]);
  return mergeSettings(settings, { ...overrides, hooks: Object.fromEntries(hooks) });
}
