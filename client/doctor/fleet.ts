// Checks of the fleet file, of its forges, and of the agents that it could use.

import { connectForge, readForgeToken } from "../../activities/forges/index.ts";
import { attemptContext } from "../../activities/platform/index.ts";
import { type ErrorCode, HoldfastError, messageOf, type ScanConfig } from "../../workflows/contract/index.ts";
import { agents } from "../admin/agents.ts";
import { withRoles } from "../config/compile/descendants.ts";
import type { Context } from "../context/context.ts";
import { openHostIfUsed, serverOf } from "../context/server.ts";
import { findMissingLogin, type MissingLogin } from "../fleet/missing-login.ts";
import { checkImages, checkProgram } from "../fleet/preflight.ts";
import { type DiagnosisResult, fault, ok, warning } from "./diagnosis.ts";

const FORGE_TIMEOUT_MS = 10_000;

export function checkAgents(context: Context, file: string | undefined): DiagnosisResult {
  const installed = agents(context, file).filter(({ usable, installed }) => usable && installed);
  if (installed.length > 0) return ok(installed.map(({ name }) => name).join(", "));
  return warning(
    "None is on your PATH. Plain commands and scanners need none.",
    "To see which Holdfast knows: holdfast agents",
  );
}

export async function checkFleetFile(context: Context, file: string | undefined): Promise<DiagnosisResult> {
  if (file === undefined) return warning("There is none here or above.", "To write one: holdfast init");
  const hints: Partial<Record<ErrorCode, string>> = {
    "invalid-fleet-file": "Mend it, then run: holdfast check",
    "missing-program": "Then run: holdfast up",
  };
  try {
    const { name, seats, scans, unapproved } = await context.loadFleet();
    if (unapproved.length > 0) {
      const changed = `A sandbox could have changed ${unapproved.join(", ")}, and nobody has approved that.`;
      return warning(changed, "To see and approve the changes: holdfast up");
    }
    const configs = withRoles([...seats, ...scans]);
    if ((await serverOf(context)).kind === "embedded") for (const config of configs) checkProgram(config);
    await checkImages(configs, context.env);
    const missing = configs.flatMap((config) => findMissingLogin(config, context.env) ?? []);
    missing.push(...(await checkForges(context, scans)));
    if (missing.length === 0) return ok(`${name} is valid.`);
    const toResult = missing.some(({ isCertain }) => isCertain) ? fault : warning;
    return toResult(missing.map(({ message }) => message).join("\n"), missing.map(({ hint }) => hint).join("\n"));
  } catch (error) {
    const hint = error instanceof HoldfastError && hints[error.code];
    if (!hint) throw error;
    return fault((error as HoldfastError).message.replace(", so nothing was started", ""), hint);
  }
}

/** Tries each forge's token. Only a refusal is certain: a forge may be down, and a token may be set only elsewhere. */
async function checkForges(context: Context, [scan]: readonly ScanConfig[]): Promise<MissingLogin[]> {
  if (!scan?.forges) return [];
  const host = await openHostIfUsed(context);
  const checks = scan.forges.map(async (config): Promise<MissingLogin[]> => {
    try {
      const forge = await connectForge(host, scan, config, await readForgeToken(host, scan, config, context.env));
      await attemptContext.run({ signal: AbortSignal.timeout(FORGE_TIMEOUT_MS), reportSlow() {} }, forge.checkToken);
      return [];
    } catch (error) {
      const isExplained = error instanceof HoldfastError;
      const [message = ""] = isExplained ? messageOf(error).split("\n") : [`${config.url} does not answer now.`];
      const hint = `Check the forge's url, and the secret ${config.token.name}. Then run: holdfast up`;
      return [{ message, hint, isCertain: isExplained && error.code === "repository-failed" }];
    }
  });
  return (await Promise.all(checks)).flat();
}
