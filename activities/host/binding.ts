import { join } from "node:path";
import { HoldfastError } from "../../workflows/contract/errors.ts";
import { createFile, readIfPresent } from "./atomic-file.ts";
import type { Home } from "./home.ts";
import { decodeRecord, encodeRecord } from "./record.ts";
import type { Server } from "./server.ts";

/**
 * What a home was first used with. An embedded home also keeps its key's and store's places, since its worker outlives
 * the shell that named them and must agree with every later command.
 */
export type Binding =
  | { kind: "embedded"; keyId: string; keyFile?: string; store?: string }
  | { kind: "external"; address: string; namespace: string };

const bindingFile = (home: Home): string => join(home.root, "binding.json");

/** What the home remembers, if anything. Refuses where that is another server. */
export async function checkBinding(home: Home, server: Server): Promise<Binding | undefined> {
  const data = await readIfPresent(bindingFile(home));
  const binding = data && decodeRecord<Binding>(data, bindingFile(home));
  if (!binding || describe(binding) === describe(server)) return binding;
  const cure =
    binding.kind === "embedded"
      ? "unset TEMPORAL_ADDRESS"
      : `export TEMPORAL_ADDRESS=${binding.address} TEMPORAL_NAMESPACE=${binding.namespace}`;
  throw new HoldfastError(
    "server-mismatch",
    `${home.root} belongs to ${describe(binding)}, not to ${describe(server)}. Nothing was changed.\n` +
      `  Use its server:   ${cure}\n  Use another home: export HOLDFAST_HOME=FOLDER`,
  );
}

/** Gives the binding that holds, which is another caller's where that one came first. */
export async function bind(home: Home, server: Server, binding: Binding): Promise<Binding> {
  await createFile(bindingFile(home), encodeRecord(binding));
  return (await checkBinding(home, server)) ?? binding;
}

function describe(server: Binding | Server): string {
  return server.kind === "embedded" ? "the embedded engine" : `${server.address} (namespace ${server.namespace})`;
}
