import { fileOfFleet, rememberFleetFile } from "../activities/store/fleets.ts";
import type { Fleet } from "../workflows/contract/config.ts";
import { HoldfastError } from "../workflows/contract/errors.ts";
import type { Link } from "./engine/link.ts";

/** Two copies of a project have the same fleet name, and must not take each other's seats or findings by accident. */
export async function claimFleet({ host }: Link, { name, file }: Fleet, adopt: boolean): Promise<void> {
  const known = await fileOfFleet(host.store, name);
  if (known === file) return;
  if (known && !adopt) {
    throw new HoldfastError(
      "usage",
      `The fleet ${name} was started from ${known}, so nothing was changed.\n` +
        "  To run both, give this one another name. To move the fleet here: holdfast up --adopt",
    );
  }
  await rememberFleetFile(host.store, name, file);
}
