import {
  type ConfigRef,
  DEFAULT_HOST_TIMEOUT_MS,
  fixPartRef,
  isAppCommand,
  type Plan,
  type SessionConfig,
} from "../../workflows/contract/index.ts";
import { resolveAgent } from "../agents/index.ts";
import { digest } from "../platform/index.ts";
import { type Host, saveConfig } from "../store/index.ts";

/** Saves the configuration in the store, and returns the plan: the part of it that a workflow carries. */
export async function savePlan(host: Host, config: SessionConfig): Promise<Plan> {
  const ref = await saveConfig(host, config);
  const plan = planOf(host, config, ref);
  if (config.kind !== "scan" || !config.fix) return plan;
  const { fixer, verifier, attempts, afterScan } = config.fix;
  const sessions = {
    fixer: planOf(host, fixer, fixPartRef(ref, "fixer")),
    verifier: verifier && planOf(host, verifier, fixPartRef(ref, "verifier")),
  };
  return { ...plan, fix: { ...sessions, attempts, afterScan } };
}

function planOf(host: Host, config: SessionConfig, ref: ConfigRef): Plan {
  const { suspendAfterMs, turnTimeoutMs, heartbeat } = config.kind === "seat" ? config : {};
  return {
    config: ref,
    definition: digestSessionDefinition(config),
    agent: resolveAgent(config).traits,
    steps: config.setup.map(({ name, required, once, retryInterrupted, timeoutMs, background, needs, ...step }) => ({
      name,
      required,
      once,
      retryInterrupted,
      timeoutMs,
      background,
      needs,
      isCallback: step.callback !== undefined,
      digest: digest(step.argv, step.callback, step.secrets, timeoutMs, required, once, retryInterrupted),
    })),
    placement: host.inCluster
      ? { pin: config.host, timeoutMs: config.hostTimeoutMs ?? DEFAULT_HOST_TIMEOUT_MS }
      : undefined,
    hasPrompt: Boolean(config.prompt),
    suspendAfterMs,
    turnTimeoutMs,
    timeoutMs: config.kind === "scan" ? config.timeoutMs : undefined,
    turnDecisionTimeoutMs: config.kind === "scan" ? config.turnDecisionTimeoutMs : undefined,
    heartbeat: heartbeat && { when: heartbeat.when, command: isAppCommand(heartbeat.prompt) },
    team: config.kind === "seat" ? config.team : undefined,
    budgetUsd: config.kind === "seat" ? config.budgetUsd : undefined,
    restart: config.kind === "seat" ? config.restart : "on-failure",
    emitConfig: config.emitConfig,
    whenUnresumable: config.whenUnresumable,
    decisionTimeoutMs: config.decisionTimeoutMs,
  };
}

/**
 * Hashes the configuration, so that `up` can tell whether a session has changed. The hash leaves out whatever depends
 * on the caller's shell, or on another session of the same file.
 */
export function digestSessionDefinition(config: SessionConfig): string {
  const plugins = config.plugins && { ...config.plugins, imports: undefined };
  const { fix } = config.kind === "scan" ? config : {};
  const { roles } = config.kind === "seat" ? config : {};
  return digest({
    ...config,
    fix: fix && {
      ...fix,
      fixer: digestSessionDefinition(fix.fixer),
      verifier: fix.verifier && digestSessionDefinition(fix.verifier),
    },
    // `up` gives a live seat its new budget, with no restart. A role's budget is part of what the seat starts.
    ...(config.kind === "seat" && { budgetUsd: undefined }),
    roles: roles?.map((role) => [digestSessionDefinition(role), role.budgetUsd]),
    reservedNames: undefined,
    plugins,
    callerEnv: undefined,
    gitEnv: undefined,
    toolEnv: undefined,
    protectedPaths: undefined,
  });
}
