import { HoldfastError } from "../../../workflows/contract/errors.ts";
import type { Backend } from "./backend.ts";
import { bubblewrap } from "./bubblewrap.ts";
import { unsandboxed } from "./unsandboxed.ts";

const backends = new Map<string, Backend>(Object.entries({ bubblewrap, unsandboxed }));

export function backendNamed(name: string): Backend {
  const backend = backends.get(name);
  if (!backend) throw new HoldfastError("missing-program", `There is no sandbox backend named ${name}.`);
  return backend;
}
