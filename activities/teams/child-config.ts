import type { SeatConfig } from "../../workflows/contract/index.ts";

/**
 * Derives a child's configuration from its parent's. Returns nothing if the parent does not know the role. A role that
 * names no workspace gets a clone of its parent's repository. The parent's `host` limits where the child can go after a
 * lost host.
 */
export function deriveChildConfig(
  parent: SeatConfig,
  name: string,
  child: NonNullable<SeatConfig["child"]>,
): SeatConfig | undefined {
  const role = parent.roles?.find((each) => each.name === child.role);
  if (!role) return undefined;
  const hasDefaultWorkspace = role.repo?.isDefault || role.dirIsDefault;
  const workspace =
    parent.repo && hasDefaultWorkspace ? { dir: undefined, dirIsDefault: undefined, repo: parent.repo } : {};
  const { roles, reservedNames } = role.team?.spawn.length ? parent : {};
  return { ...role, ...workspace, name, host: parent.host, roles, reservedNames, child };
}
