// Compiles the top-level `secrets`, the lists that give secrets to a session, and the `env` values that refer to them.

import { addSecretSource, type NamedFiles } from "../../../activities/approval/index.ts";
import { SANDBOX_VARIABLES, TEMPLATE_REFERENCE } from "../../../activities/sandbox/index.ts";
import type { SecretSource, Variables } from "../../../workflows/contract/index.ts";
import { didYouMean } from "../schema/check.ts";
import { secretKeys } from "../schema/fleet.ts";
import { variableName } from "../schema/values.ts";
import type { YamlNode } from "../yaml/report.ts";
import { commandToArgv } from "./command.ts";
import type { FleetContext } from "./context.ts";
import { refuseForgeToken } from "./forges.ts";
import { absolutePath, type PathOrigin } from "./paths.ts";

export function compileSecrets(secrets: YamlNode, origin: PathOrigin, files: NamedFiles): FleetContext["secrets"] {
  const sources = new Map(secrets.keys.map((name) => [name, compileSource(secrets.at(name), origin)]));
  for (const source of sources.values()) if (source) addSecretSource(files, source, origin.env);
  return sources;
}

function compileSource(node: YamlNode, origin: PathOrigin): SecretSource | undefined {
  const { env, file, command } = secretKeys.safeParse(node.value).data ?? {};
  if (file !== undefined) return { file: absolutePath(file, origin) };
  if (command !== undefined) return { command: commandToArgv(command), cwd: origin.baseDir };
  return env === undefined ? undefined : { env };
}

/** Returns the names without duplicates, and reports each name that is not declared or is a forge's token. */
export function checkSecretNames(names: readonly string[], node: YamlNode, context: FleetContext): string[] {
  const { secrets } = context;
  for (const [index, name] of names.entries()) {
    refuseForgeToken(name, node.at(index), context);
    if (secrets.has(name)) continue;
    // Text that is not a valid name may be a pasted secret, so it is not quoted.
    const shown = variableName.safeParse(name).success ? `"${name}"` : "this";
    node
      .at(index)
      .error(`${shown} is not declared under the top-level secrets${didYouMean(name, [...secrets.keys()])}`);
  }
  return [...new Set(names)];
}

export function secretSourcesOf(names: readonly string[], { secrets }: FleetContext): Record<string, SecretSource> {
  return Object.fromEntries(
    names.toSorted().flatMap((name) => {
      const source = secrets.get(name);
      return source ? [[name, source]] : [];
    }),
  );
}

/**
 * Checks the references in the `env` of a session or an MCP server, which may use only its own `secrets`. No error
 * quotes a value.
 */
export function compileEnv(
  { env = {}, secrets = [] }: { env?: Record<string, string>; secrets?: readonly string[] },
  nodeOf: (variable: string) => YamlNode,
  context: FleetContext,
): Variables {
  const known = [...SANDBOX_VARIABLES, ...secrets];
  const describeUnknownName = (name: string): string => {
    if (context.secrets.has(name)) return `the secret ${name} is not given here. Add secrets: [${name}] beside env`;
    return (
      `\${${name}} is neither PATH, HOME nor a secret. To take it from your shell, declare ${name}: { env: ${name} } ` +
      `under the top-level secrets, and add secrets: [${name}] beside env. For the text itself, write $\${${name}}` +
      didYouMean(name, known)
    );
  };

  for (const [variable, value] of Object.entries(env)) {
    const node = nodeOf(variable);
    for (const [, name] of value.matchAll(TEMPLATE_REFERENCE))
      if (name && !known.includes(name)) node.error(describeUnknownName(name));
    const text = value.replace(TEMPLATE_REFERENCE, " ");
    if (text.includes("${")) node.error('expected a name and "}" after "${". For the text itself, write "$${"');
    // `$NAME` is an error only for a known name. Any other `$` is plain text, as in a password or in JSON's "$schema".
    for (const [, name = ""] of text.matchAll(/\$(\w+)/g)) {
      if (!known.includes(name) && !context.secrets.has(name)) continue;
      node.error(`$${name} is not filled in. Write \${${name}} for its value, or $$${name} for the text itself`);
    }
  }
  const envTemplates = Object.keys(env).filter((variable) => env[variable]?.match(TEMPLATE_REFERENCE));
  return envTemplates.length > 0 ? { env, envTemplates } : { env };
}
