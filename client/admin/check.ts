import type { Context } from "../context/context.ts";

export interface Checked {
  fleet: string;
  file: string;
  seats: string[];
  /** Absent if the file declares none. */
  roles?: string[];
  scans: string[];
  warnings: readonly string[];
}

/** Validates the fleet file, and touches nothing. */
export async function check(context: Context): Promise<Checked> {
  const { name, file, seats, roles, scans, warnings } = await context.loadFleet({ readOnly: true });
  const namesOf = (configs: readonly { name: string }[]): string[] => configs.map((config) => config.name);
  return {
    fleet: name,
    file,
    seats: namesOf(seats),
    ...(roles.length > 0 && { roles: namesOf(roles) }),
    scans: namesOf(scans),
    warnings,
  };
}
