import { mkdtempSync, rmSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import type { Argv } from "../../workflows/contract/config.ts";
import { namesIn } from "../host/folder.ts";
import { makePrivateDir } from "../host/home.ts";
import type { Host } from "../host/host.ts";
import { addCommand, type HostCommand, type Script } from "./command-files.ts";
import { type Gate, hasStore, requireApproved, substituteApproved } from "./gate.ts";
import { NamedFiles } from "./named-files.ts";
import { type Copy, launcherOf, layOutCopies, replaceWords, writeCopy } from "./script-copies.ts";
import { loadExposure } from "./writers.ts";

/** No command may take this long, so such copies are those of a worker that was killed. */
const STALE_MS = 3_600_000;

type Run<T> = (argv: Argv, withRealPaths: (output: string) => string) => Promise<T>;

/** The scripts that a sandbox could swap, each with the path of what stands in for it. */
interface Plan {
  scripts: (Script & { at: string })[];
  copies: Map<string, Copy | undefined>;
}

/**
 * Has `run` run a command on the host, unless a file that it names awaits approval. `run` gets the command line to use,
 * and a function that turns the paths of copies in the command's output back into the real ones.
 */
export async function runApproved<T>(gate: Gate, command: HostCommand, run: Run<T>): Promise<T> {
  const plan = await checkCommand(gate, command);
  const result = await (plan.copies.size === 0
    ? run(command.argv, (output) => output)
    : runCopies(gate, command, plan, run));
  // Its other files were read where they lie, so what came of them counts only if they are still approved.
  if (!gate.fallsBack) await checkCommand(gate, command);
  return result;
}

/** Throws `Unapproved` where the command may not run. */
export async function checkCommand(gate: Gate, command: HostCommand): Promise<Plan> {
  const { host } = gate;
  if (!hasStore(host)) return { scripts: [], copies: new Map() };
  const files = new NamedFiles();
  for (const { word, named } of gate.fallsBack ? addCommand(new NamedFiles(), command) : []) {
    if (word !== undefined) await substituteApproved(host, files, named);
  }
  const scripts = addCommand(files, command);
  await requireApproved(gate, files.entries);
  return planCopies(host, files, scripts);
}

async function planCopies(host: Host, files: NamedFiles, scripts: readonly Script[]): Promise<Plan> {
  const plan: Plan = { scripts: [], copies: new Map() };
  if (scripts.length === 0) return plan;
  const exposureOf = await loadExposure(host);
  const isOpen = async ({ path }: { path: string }): Promise<boolean> => (await exposureOf(path)).isOpen;
  for (const script of scripts) {
    const { real, links, file } = files.add(script.named);
    if (await isOpen(script)) {
      // A very large program is checked, and then runs where it lies.
      if (file && !file.content) continue;
      plan.copies.set(real, file?.content && { content: file.content, mode: file.mode });
      plan.scripts.push({ ...script, at: real });
    } else if (script.word !== undefined && (await Promise.all(links.map(isOpen))).includes(true)) {
      plan.copies.set(resolve(script.named), { target: real });
      plan.scripts.push({ ...script, at: resolve(script.named) });
    }
  }
  return plan;
}

async function runCopies<T>({ host }: Gate, { argv, env }: HostCommand, plan: Plan, run: Run<T>): Promise<T> {
  let staged: ReturnType<typeof stage>;
  try {
    staged = stage(join(host.home.root, "script-copies"), plan);
  } catch {
    // A full disk is among the things that a notify command must be able to tell of.
    staged = stage("/dev/shm", plan);
  }
  const { folder, root, paths, passOnWrites } = staged;
  try {
    return await run(replaceWords(argv, paths, env), (output) => output.replaceAll(root, "")).finally(passOnWrites);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

function stage(parent: string, { scripts, copies }: Plan) {
  const folder = makeFolder(parent);
  const root = join(folder, "root");
  try {
    const passOnWrites = layOutCopies(root, copies);
    const paths = new Map<string, string>();
    for (const [index, script] of scripts.entries()) {
      // After a `cd`, one word may name two scripts. Those run where they lie.
      if (script.word === undefined || scripts.some(({ word, at }) => word === script.word && at !== script.at))
        continue;
      const launcher = launcherOf(script, copies.get(script.at), join(root, script.at));
      if (launcher) writeCopy(join(folder, String(index)), launcher);
      paths.set(script.word, launcher ? join(folder, String(index)) : join(root, script.at));
    }
    return { folder, root, paths, passOnWrites };
  } catch (error) {
    rmSync(folder, { recursive: true, force: true });
    throw error;
  }
}

function makeFolder(parent: string): string {
  const prefix = `holdfast-${process.getuid?.()}-`;
  makePrivateDir(parent);
  for (const name of namesIn(parent).filter((each) => each.startsWith(prefix))) {
    const madeAt = statSync(join(parent, name), { throwIfNoEntry: false })?.mtimeMs ?? Date.now();
    if (madeAt < Date.now() - STALE_MS) rmSync(join(parent, name), { recursive: true, force: true });
  }
  return mkdtempSync(join(parent, prefix));
}
