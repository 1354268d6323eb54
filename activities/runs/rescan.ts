import { statSync } from "node:fs";
import type { ScanConfig } from "../../workflows/contract/config.ts";
import { agentFor } from "../agents/agents.ts";
import { loadLastScan, type RepoScope } from "../findings/repo-findings.ts";
import { unsuppressedCounts } from "../findings/suppressions.ts";
import { digest } from "../host/digest.ts";
import { which } from "../host/which.ts";
import { imageId } from "../sandbox/backends/container/engine.ts";
import { searchPathOf } from "../sandbox/env-templates.ts";
import { findScanner } from "../scanners/scanners.ts";
import type { Store } from "../store/store.ts";
import type { RepoResult } from "./run-records.ts";

interface Named {
  name: string;
  key: string;
}

export const scopeOf = (config: ScanConfig, { key }: Named): RepoScope => ({
  fleet: config.fleet,
  scan: config.name,
  key,
});

/** All that a scan's result rests on. The list, the schedule and the limits are no part of it. */
export async function basisOf(config: ScanConfig, repo: Named, commit: string): Promise<string> {
  const { program, args, prompt, env, secrets, setup, sandbox, okExitCodes, plugins } = config;
  const definition = [
    program,
    args,
    prompt,
    config.envTemplates ? [env, config.envTemplates] : env,
    secrets,
    setup,
    sandbox,
    okExitCodes,
    plugins?.digest,
    config.options,
    config.briefing,
  ];
  return digest(commit, repo.name, definition, await installed(config));
}

/** The result to record where the repository needs no scan. Its commit is asked for only where that could be so. */
export async function resultIfUnchanged(
  store: Store,
  config: ScanConfig,
  repo: Named,
  askCommit: () => Promise<string | null | undefined>,
): Promise<RepoResult | undefined> {
  if (config.rescan === "always") return undefined;
  const scope = scopeOf(config, repo);
  const last = await loadLastScan(store, scope);
  if (!last?.commit || last.basis !== (await basisOf(config, repo, last.commit))) return undefined;
  if ((await askCommit()) !== last.commit) return undefined;
  const counts = await unsuppressedCounts(store, scope, last);
  const { commit, note } = last;
  return { outcome: "unchanged", error: null, commit, findings: { ...counts, fixed: 0 }, note };
}

/** Changes when the program is installed anew. Asking it for its version would cost a process outside any sandbox. */
async function installed(config: ScanConfig): Promise<unknown> {
  const { program, sandbox } = config;
  if (sandbox.image) return imageId(sandbox.image);
  const name = program.kind === "scanner" ? findScanner(program.name)?.program : agentFor(config).program;
  const path = name && which(name, searchPathOf(config).join(":"));
  const stats = path ? statSync(path, { throwIfNoEntry: false }) : undefined;
  return stats && [stats.size, stats.mtimeMs];
}
