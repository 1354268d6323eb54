import { ensureProgram } from "../host/programs/ensure-program.ts";
import type { SandboxSpec } from "./backends/backend.ts";

/** How a sandbox names a program that Holdfast runs in it. An image brings its own, and any other gets the host's. */
export async function programInside(spec: SandboxSpec, name: "tmux" | "socat"): Promise<string> {
  if (spec.image) return name;
  return ensureProgram(name, { env: { ...process.env, PATH: `${spec.path}:${process.env.PATH}` } });
}

export const nodeInside = (image: string | undefined): string => (image ? "node" : process.execPath);
