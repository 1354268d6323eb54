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
  const beneath = roles && listRolesBeneath(role, roles);
  return { ...role, ...workspace, name, host: parent.host, roles: beneath, reservedNames, child };
}

/** Returns the roles that the seat names, those that they name, and so on, in the order of the file. */
export function listRolesBeneath(seat: SeatConfig, roles: readonly SeatConfig[]): SeatConfig[] {
  const names = new Set(seat.team?.spawn);
  for (const name of names) {
    for (const next of roles.find((role) => role.name === name)?.team?.spawn ?? []) names.add(next);
  }
  return roles.filter(({ name }) => names.has(name));
}
