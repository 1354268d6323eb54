// Compiles a scan's `fix` into two sessions: the fixer, and the one that runs `verify`.

import { apps, resolveAgent } from "../../../activities/agents/index.ts";
import { addSessionFolders, addUnsandboxedCommand } from "../../../activities/approval/index.ts";
import { shellQuoteIfNeeded } from "../../../activities/platform/index.ts";
import { TEMPLATE_REFERENCE } from "../../../activities/sandbox/index.ts";
import type { FixConfig, ScanConfig } from "../../../workflows/contract/index.ts";
import { parseValidKeys } from "../schema/check.ts";
import { type FixKeys, type SessionKeys, scanKeys } from "../schema/fleet.ts";
import type { YamlNode } from "../yaml/report.ts";
import { commandToArgv } from "./command.ts";
import type { FleetContext } from "./context.ts";
import { type Declaration, mergeKeys } from "./declaration.ts";
import { secretSourcesOf } from "./secrets.ts";

const DEFAULT_ATTEMPTS = 3;
const DEFAULT_MAX_OPEN = 10;

/** What a fixer takes from its scan, or through it from `defaults`, unless it has its own. */
const INHERITED_KEYS = [
  ...(["env", "setup", "sandbox", "timeout", "budget_usd", "host", "host_timeout", "emit_config"] as const),
  ...(["model", "permissions", "login", "instructions", "context_files", "skills", "mcp"] as const),
  ...(["when_unresumable", "decision_timeout"] as const),
];

/** `compileFixer` compiles a declaration as a scan's session. */
export function compileFix(
  scan: Declaration,
  context: FleetContext,
  compileFixer: (fixer: Declaration) => ScanConfig | undefined,
): FixConfig | undefined {
  const { fix: keys } = scan.keys;
  const node = scan.nodeOf("fix");
  if (!keys || !checkFix(scan, keys, node)) return undefined;
  const fixer = compileFixer(declareFixer(scan, keys, context));
  if (!fixer) return undefined;
  const { verify, select = {} } = keys;
  const verifier = verify === undefined ? undefined : deriveVerifier(fixer, commandToArgv(verify), context);
  for (const config of verifier ? [fixer, verifier] : [fixer]) {
    addSessionFolders(context.files, config);
    addUnsandboxedCommand(context.files, config);
  }
  // A command, or an agent that cannot resume, has no conversation to go back to, and would only repeat itself.
  const canResume = resolveAgent(fixer).traits.conversation === "resumable";
  return {
    fixer: { ...fixer, role: "fixer" },
    verifier,
    verify: typeof verify === "string" ? verify : verify?.map(shellQuoteIfNeeded).join(" "),
    select: { severity: select.severity, rules: asList(select.rules), paths: asList(select.paths) },
    attempts: keys.attempts ?? (canResume ? DEFAULT_ATTEMPTS : 1),
    publish: keys.publish ?? "ask",
    maxOpen: keys.max_open ?? DEFAULT_MAX_OPEN,
    afterScan: keys.after_scan ?? false,
  };
}

const asList = (patterns: string | string[] | undefined): string[] | undefined =>
  patterns === undefined ? undefined : [patterns].flat();

/** Reports what is wrong with the keys, and returns whether there is a fixer to compile. */
function checkFix(scan: Declaration, keys: FixKeys, node: YamlNode): boolean {
  if (scan.keys.agent !== undefined) {
    // A `fix` under `defaults` is meant for the fleet's other scans.
    if (scan.node.at("fix").isWritten) {
      node.key.error(
        "an agent's scan cannot be fixed, since its silence about a finding proves nothing. Use a scanner",
      );
    }
    return false;
  }
  if (keys.publish === "auto" && keys.verify === undefined) {
    scan.nodeOf("fix", "publish").error("auto needs verify, a command that shows that the code still works");
  }
  if (keys.after_scan && !scan.keys.schedule) {
    scan.nodeOf("fix", "after_scan").key.warn("has no effect, since the scan has no schedule");
  }
  if (scan.keys.scanner === "zizmor") {
    node.key.warn("has no effect, since zizmor's findings are in CI files, which no patch may edit");
  }
  if (keys.agent !== undefined || keys.run !== undefined) return true;
  node.key.error("expected agent or run, got neither");
  return false;
}

function declareFixer(scan: Declaration, own: FixKeys, context: FleetContext): Declaration {
  const node = scan.nodeOf("fix");
  const defaults = parseValidKeys(scanKeys, scan.defaults);
  const inherited: SessionKeys = Object.fromEntries(
    INHERITED_KEYS.filter((key) => key in scan.keys).map((key) => [key, scan.keys[key]]),
  );
  // The scanner's own secrets stay with it, and so does a home in which the fixer could plant settings for it.
  const secrets = own.secrets ?? defaults.secrets ?? [];
  inherited.env = withoutSecrets(inherited.env ?? {}, (name) => context.secrets.has(name) && !secrets.includes(name));
  const { home: _home, network, ...sandbox } = inherited.sandbox ?? {};
  // A scanner's network would not let an agent reach its model.
  inherited.sandbox = { ...sandbox, network: own.agent === undefined ? network : defaults.sandbox?.network };
  // A budget under `defaults` is meant for the fleet's agents.
  if (own.agent === undefined) delete inherited.budget_usd;
  return {
    ...scan,
    keys: mergeKeys({ ...inherited, secrets }, own),
    node,
    nodeOf(...path) {
      const written = scan.nodeOf("fix", ...path);
      return written.isWritten || !scan.nodeOf(...path).isWritten ? written : scan.nodeOf(...path);
    },
  };
}

/** `verify` runs as the fixer does, after the same setup, but with nothing of the agent's: no key, login or home. */
function deriveVerifier(fixer: ScanConfig, argv: readonly string[], context: FleetContext): ScanConfig {
  const isAgentKey = (name: string): boolean => apps.some(({ login }) => login.keys.includes(name));
  const secrets = fixer.secrets.filter((name) => !isAgentKey(name));
  const env = Object.fromEntries(
    Object.entries(withoutSecrets(fixer.env, isAgentKey)).filter(([name]) => !isAgentKey(name)),
  );
  return {
    ...fixer,
    role: "verifier",
    program: { kind: "command", argv },
    args: [],
    options: undefined,
    briefing: undefined,
    prompt: undefined,
    env,
    envTemplates: fixer.envTemplates?.filter((name) => name in env),
    secrets,
    secretSources: secretSourcesOf([...secrets, ...fixer.setup.flatMap((step) => step.secrets)], context),
    sandbox: { ...fixer.sandbox, home: undefined },
    okExitCodes: [0],
  };
}

/** Drops the variables whose values refer to a secret that is withheld. */
function withoutSecrets(
  env: Readonly<Record<string, string>>,
  isWithheld: (secret: string) => boolean,
): Record<string, string> {
  const needsOne = (value: string): boolean =>
    [...value.matchAll(TEMPLATE_REFERENCE)].some(([, name]) => name && isWithheld(name));
  return Object.fromEntries(Object.entries(env).filter(([, value]) => !needsOne(value)));
}
