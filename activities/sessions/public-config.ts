// A session's configuration as others see it: a plugin's callback, and the `session:config` event.

import type { Plan, ScanConfig, SeatConfig, SessionConfig } from "../../workflows/contract/index.ts";
import { listFolderNames } from "../platform/index.ts";
import type { SessionConfiguration } from "../plugins/index.ts";
import { isMissingSecret, isOptionalSecret, keptSecretFile, redactConfig, resolveSecret } from "../secrets/index.ts";
import { getRecord, type Host, loadConfig, putRecord, storeKeys } from "../store/index.ts";

/** Leaves out the fields that only Holdfast needs. */
export function toPublicConfig(config: SessionConfig): SessionConfiguration {
  const {
    secretSources: _sources,
    callerEnv: _env,
    gitEnv: _git,
    envTemplates: _templates,
    toolEnv: _tools,
    protectedPaths: _paths,
    forges: _forges,
    fix: _fix,
    roles: _roles,
    reservedNames: _names,
    plugins,
    ...rest
  }: SessionConfig & Pick<ScanConfig, "forges" | "fix"> & Pick<SeatConfig, "roles" | "reservedNames"> = config;
  // A skill's files are left out too: they are encoded, so redaction would not find a secret in them.
  const skills = rest.briefing?.skills.map((skill) => ({ ...skill, files: [] })) ?? [];
  return { ...rest, briefing: rest.briefing && { ...rest.briefing, skills }, plugins: plugins?.files ?? [] };
}

/** Stores what `session:config` shows. Throws, and writes nothing, while a secret to redact cannot be read. */
export async function saveRedactedConfig(host: Host, plan: Pick<Plan, "config" | "definition">): Promise<void> {
  const config = await loadConfig(host, plan.config);
  const key = storeKeys.redactedConfig(config.fleet, plan.definition);
  if (await getRecord(host.store, key)) return;

  // The secrets of the fleet's other sessions are redacted too, if they came from the environment and so are kept here.
  const kept = listFolderNames(keptSecretFile(host.home, config.fleet, "")).map(
    (name) => [name, { env: name }] as const,
  );
  const values: string[] = [];
  for (const [name, source] of [...kept, ...Object.entries(config.secretSources)]) {
    try {
      values.push(await resolveSecret(host, config, name, source));
    } catch (error) {
      // An optional secret may never be set: its MCP server is then skipped.
      if (!isMissingSecret(error) || !(name in config.secretSources && isOptionalSecret(config, name))) throw error;
    }
  }
  await putRecord(host.store, key, { config: redactConfig(toPublicConfig(config), values) });
}
