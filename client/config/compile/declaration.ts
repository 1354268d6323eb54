import { isRecord } from "../../../activities/platform/index.ts";
import { parseValidKeys } from "../schema/check.ts";
import { anyKeys, type SessionKeys, scanKeys, seatKeys } from "../schema/fleet.ts";
import type { YamlNode } from "../yaml/report.ts";

/** The keys of one seat, role or scan, merged with those that it inherits from `defaults`. */
export interface Declaration {
  kind: "seat" | "scan";
  /** A role has a seat's keys, and so is of the kind `seat`. */
  isRole: boolean;
  name: string;
  keys: SessionKeys;
  /** The session's own entry in the file, without the inherited keys. */
  node: YamlNode;
  defaults: YamlNode;
  /** False if an invalid key was dropped. A key that then seems missing may only be misspelt, so it is not reported. */
  isValid: boolean;
  /** Returns the node at which a key was written: in the session's entry, or else in `defaults`. */
  nodeOf(key: keyof SessionKeys, ...below: PropertyKey[]): YamlNode;
}

export type Section = "seats" | "roles" | "scans";

/** Groups of keys that exclude each other. A session that sets one key of a group inherits no key of that group. */
const ALTERNATIVES: readonly (readonly string[])[] = [
  ["agent", "run", "scanner"],
  ["prompt", "prompt_file"],
  ["dir", "repo"],
  ["cron", "every"],
  ["command", "url"],
];

export function readDeclaration(section: Section, node: YamlNode, defaults: YamlNode): Declaration {
  const kind = section === "scans" ? "scan" : "seat";
  const schema = kind === "seat" ? seatKeys : scanKeys;
  const inherited: SessionKeys = parseValidKeys(schema, defaults);
  // If the defaults name both a scanner and an agent, the agent is meant for the seats.
  if (inherited.scanner !== undefined) delete inherited.agent;
  // A budget under `defaults` is for one run of a scan, which is not comparable to a seat's for 24 hours.
  if (kind === "seat") delete inherited.budget_usd;
  if (kind === "scan" && inherited.sandbox) {
    // A scan runs other people's code, so it does not inherit access to the user's folders or SSH agent.
    const { home: _home, mounts: _mounts, ssh_agent: _agent, ...sandbox } = inherited.sandbox;
    inherited.sandbox = sandbox;
  }
  return {
    kind,
    isRole: section === "roles",
    name: String(node.path.at(-1)),
    keys: mergeKeys(inherited, parseValidKeys(schema, node)),
    node,
    defaults,
    isValid:
      schema.safeParse(node.value ?? {}, { jitless: true }).success &&
      anyKeys.safeParse(defaults.value ?? {}, { jitless: true }).success,
    nodeOf(...path) {
      const [own, fallback] = [node.at(...path), defaults.at(...path)];
      return own.isWritten || !fallback.isWritten ? own : fallback;
    },
  };
}

export function mergeKeys(
  inherited: Record<string, unknown>,
  own: Record<string, unknown>,
  key?: string,
): Record<string, unknown> {
  // The user chooses the keys below `env` and `mcp`, so a key named `url` or `repo` there excludes nothing.
  const replaced =
    key === "env" || key === "mcp" ? [] : ALTERNATIVES.filter((group) => group.some((name) => name in own)).flat();
  const merged = Object.fromEntries(Object.entries(inherited).filter(([name]) => !replaced.includes(name)));
  for (const [name, value] of Object.entries(own)) {
    const base = merged[name];
    merged[name] = isRecord(base) && isRecord(value) ? mergeKeys(base, value, name) : value;
  }
  return merged;
}
