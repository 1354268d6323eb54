import { mkdtempSync, rmSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import type { Argv } from "../../workflows/contract/config.ts";
import { namesIn } from "../host/folder.ts";
import { makePrivateDir } from "../host/home.ts";
import type { Host } from "../host/host.ts";
import { addCommand, type HostCommand, type Script } from "./command-files.ts";
import { type Gate, hasStore, requireApproved, standInFor } from "./gate.ts";
import { NamedFiles } from "./named-files.ts";
import { type Copy, launcherOf, layOutCopies, replaceWords, withCalleesReplaced, writeCopy } from "./script-copies.ts";
import type { Snapshot } from "./snapshot.ts";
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
  const scripts = addCommand(files, command, gate.fallsBack ? await standInsOf(host, command) : undefined);
  await requireApproved(gate, files.entries);
  return planCopies(host, scripts);
}

/** Only a script that is sure to run from its copy may have a stand-in, since the real file then goes unchecked. */
async function standInsOf(host: Host, command: HostCommand): Promise<Map<string, Snapshot>> {
  const ownScripts = (argv: Argv): Script[] =>
    addCommand(new NamedFiles(), { ...command, argv }).filter(({ word, caller }) => word && caller === undefined);
  const scripts = unambiguous(ownScripts(command.argv));
  const nowhere = new Map(scripts.map(({ word = "" }) => [word, "/dev/null/script"]));
  const left = ownScripts(replaceWords(command.argv, nowhere, command.env)).map(({ named }) => named);
  const standIns = new Map<string, Snapshot>();
  for (const { named } of scripts.filter((script) => !left.includes(script.named))) {
    const standIn = await standInFor(host, named);
    if (standIn) standIns.set(named, standIn);
  }
  return standIns;
}

/** After a `cd`, one word may name two scripts. Those run where they lie. */
const unambiguous = (scripts: readonly Script[]): Script[] =>
  scripts.filter(
    (one) => !scripts.some(({ word, caller, real }) => word === one.word && caller === one.caller && real !== one.real),
  );

async function planCopies(host: Host, scripts: readonly Script[]): Promise<Plan> {
  const plan: Plan = { scripts: [], copies: new Map() };
  if (scripts.length === 0) return plan;
  const exposureOf = await loadExposure(host);
  const replaceable = unambiguous(scripts);
  const isOpen = async ({ path }: { path: string }): Promise<boolean> => (await exposureOf(path)).isOpen;
  for (const script of scripts) {
    const { real, links, file } = script;
    if (await isOpen({ path: real })) {
      // A very large program is checked, and then runs where it lies.
      if (file && !file.content) continue;
      plan.copies.set(real, file?.content && { content: file.content, mode: file.mode });
      if (replaceable.includes(script)) plan.scripts.push({ ...script, at: real });
    } else if (script.word && replaceable.includes(script) && (await Promise.all(links.map(isOpen))).includes(true)) {
      plan.copies.set(resolve(script.named), { target: real });
      plan.scripts.push({ ...script, at: resolve(script.named) });
    }
  }
  return plan;
}

async function runCopies<T>({ host }: Gate, { argv, env }: HostCommand, plan: Plan, run: Run<T>): Promise<T> {
  let staged: ReturnType<typeof stage>;
  try {
    staged = stage(join(host.home.root, "script-copies"), plan, env);
  } catch {
    // A full disk is among the things that a notify command must be able to tell of.
    staged = stage("/dev/shm", plan, env);
  }
  const { folder, root, paths, passOnWrites } = staged;
  try {
    return await run(replaceWords(argv, paths, env), (output) => output.replaceAll(root, "")).finally(passOnWrites);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

function stage(parent: string, { scripts, copies }: Plan, env: NodeJS.ProcessEnv) {
  const folder = makeFolder(parent);
  const root = join(folder, "root");
  try {
    const pathsByCaller = new Map<string | undefined, Map<string, string>>();
    for (const [index, script] of scripts.entries()) {
      const { word, caller, at } = script;
      if (word === undefined) continue;
      const launcher = launcherOf(script, copies.get(at), join(root, at));
      if (launcher) writeCopy(join(folder, String(index)), launcher);
      const paths = pathsByCaller.get(caller) ?? new Map<string, string>();
      pathsByCaller.set(caller, paths.set(word, launcher ? join(folder, String(index)) : join(root, at)));
    }
    const linked = [...copies].map(([path, copy]) => {
      const paths = pathsByCaller.get(path);
      const named = scripts.find(({ at }) => at === path)?.named ?? path;
      return [path, copy && paths ? withCalleesReplaced(copy, named, paths, env) : copy] as const;
    });
    const passOnWrites = layOutCopies(root, new Map(linked));
    return { folder, root, paths: pathsByCaller.get(undefined) ?? new Map<string, string>(), passOnWrites };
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
