// A preset is a YAML file that tells Holdfast how to launch and resume an agent that is not built in. This file has the
// schema of a preset, finds a preset by its name or path, and loads it.

import { dirname, isAbsolute, join, parse as parsePath, resolve } from "node:path";
import * as z from "zod";
import type { NamedFiles } from "../../../activities/approval/index.ts";
import { isRecord } from "../../../activities/platform/index.ts";
import type { Argv, Preset } from "../../../workflows/contract/index.ts";
import { parseNode, parseValidKeys } from "../schema/check.ts";
import { argv, command, flag, listOf, mapOf, matching, safeName, text } from "../schema/values.ts";
import { readYaml } from "../yaml/parse.ts";
import { Diagnostics, type YamlNode } from "../yaml/report.ts";
import { splitCommand } from "./command.ts";
import type { FleetContext, LoadEnvironment } from "./context.ts";
import { absolutePath, existingPath, isFile, realPathOfExisting, userHome } from "./paths.ts";

/** The keys of OpenRig's runner protocol, which Holdfast does not speak. OpenRig's presets must still load. */
const IGNORED_KEYS = [
  "activity_hooks",
  "first_input",
  "launch_result",
  "launch_wrapper",
  "model_catalog",
  "names_conversation",
  "passes_model",
  "protocol",
  "resume",
  "runner",
  "startup_assisted",
];

const IS_PATH = /\/|\.ya?ml$/;

const SESSION_ID = "{session_id}";
const PROMPT = "{prompt}";

function isValidRegExp(pattern: string): boolean {
  try {
    return Boolean(new RegExp(pattern));
  } catch {
    return false;
  }
}

const session = mapOf({
  id_pattern: text.refine(isValidRegExp, "a valid regular expression"),
  resume: argv,
  exists: argv.optional(),
  list: argv.optional(),
  start: argv.optional(),
  fork: argv.optional(),
  files: listOf(matching(/^(?![/~])(?!(.*\/)?\.\.(\/|$))[^\0]+$/, "a path under the home, without ..")).optional(),
  export: argv.optional(),
  import: argv.optional(),
}).refine((keys) => !keys.export === !keys.import, "both export and import, or neither");

export const presetKeys = mapOf({
  format: z.literal([1, 2]),
  name: safeName,
  maintainer: text.optional(),
  limits: listOf(text).optional(),
  command,
  session: session.optional(),
  headless: mapOf({ start: argv, resume: argv.optional() }).optional(),
  status: listOf(z.enum(["ready", "conversation", "turns", "usage"])).optional(),
  tools: flag.optional(),
});

type PresetKeys = z.infer<typeof presetKeys>;

interface PresetFile {
  path: string;
  /** What error messages call the file. */
  shownAs: string;
}

/** Returns the folders in which a preset's name is looked up, in order. */
export function presetFolders({ home, env }: LoadEnvironment): string[] {
  const openRig = resolve(env.OPENRIG_HOME || join(userHome(env), ".openrig"));
  return [join(home.root, "agents"), join(openRig, "agent-apps"), join(openRig, "community-harnesses")];
}

/** Lists the presets that a fleet file names by path, even if the file has other errors. */
export function listPresetsNamedBy(file: string, env: NodeJS.ProcessEnv): string[] {
  const root = readYaml(file, file, new Diagnostics());
  if (!root) return [];
  const sessions = ["seats", "scans"].flatMap((kind) => root.at(kind).keys.map((name) => root.at(kind, name)));
  const agents = [root.at("defaults"), ...sessions].map((session) => String(session.at("agent").value));
  const baseDir = dirname(realPathOfExisting(resolve(file)));
  return [
    ...new Set(agents.filter((agent) => IS_PATH.test(agent)).map((agent) => absolutePath(agent, { baseDir, env }))),
  ];
}

export function findPreset(agent: string, node: YamlNode, context: FleetContext): PresetFile | undefined {
  if (IS_PATH.test(agent)) {
    const path = absolutePath(agent, context);
    if (existingPath(path, "file", node) === undefined) return undefined;
    const besideFleetFile = join(dirname(context.file), agent);
    const isSameFile = !isAbsolute(agent) && realPathOfExisting(resolve(besideFleetFile)) === realPathOfExisting(path);
    return { path, shownAs: isSameFile ? besideFleetFile : path };
  }
  const folders = presetFolders(context);
  const path = folders.flatMap((folder) => [join(folder, `${agent}.yaml`), join(folder, `${agent}.yml`)]).find(isFile);
  if (path !== undefined) return { path, shownAs: path };
  return node.error(`no preset is named "${agent}". Put ${agent}.yaml in ${folders.join(" or ")}, or give its path`);
}

export function loadPreset(
  { path, shownAs }: PresetFile,
  { env, report, files }: { env: NodeJS.ProcessEnv; report: Diagnostics; files?: NamedFiles },
): Preset | undefined {
  const root = readYaml(path, shownAs, report, files);
  if (!root) return undefined;
  const valid = parseNode(presetKeys, root, withoutIgnoredKeys(root));
  const keys = valid ?? parseValidKeys(presetKeys, root);

  const stem = parsePath(path).name;
  if (keys.name !== undefined && keys.name !== stem) {
    root.at("name").error(`expected "${stem}", as the file is named, got "${keys.name}"`);
  }
  if (keys.format === 1 && root.at("session").isWritten) {
    root.at("session").key.error("a format 1 preset only launches. Set format: 2 to declare a session");
  }
  if (keys.headless?.resume && !root.at("session").isWritten) {
    root.at("headless", "resume").key.error("needs a session, whose id_pattern gives the form of {session_id}");
  }
  const command = typeof keys.command === "string" ? splitCommand(keys.command, env, root.at("command")) : keys.command;
  checkPlaceholders(command, keys, root);
  return valid && command && toPreset(valid, command);
}

function withoutIgnoredKeys(root: YamlNode): unknown {
  if (!isRecord(root.value) || root.at("format").value !== 1) return root.value;
  const ignored = root.keys.filter((key) => IGNORED_KEYS.includes(key));
  for (const key of ignored) root.at(key).key.warn("is ignored: Holdfast only launches a format 1 preset");
  return Object.fromEntries(Object.entries(root.value).filter(([key]) => !ignored.includes(key)));
}

function toPreset(
  { name, maintainer, limits = [], session, headless, status = [], tools }: PresetKeys,
  command: Argv,
): Preset {
  const preset = { name, maintainer, limits, command, headless, status, ...(tools && { tools }) };
  if (!session) return preset;
  const { id_pattern: idPattern, ...rest } = session;
  return { ...preset, session: { idPattern, ...rest } };
}

/** The placeholders that one of a preset's commands must have, and those that it may have. */
interface PlaceholderRule {
  needs: readonly string[];
  mayHave?: readonly string[];
}

function checkPlaceholders(
  command: Argv | undefined,
  { session, headless }: Partial<PresetKeys>,
  root: YamlNode,
): void {
  checkCommand(command, root.at("command"), { needs: [] });
  checkCommand(session?.list, root.at("session", "list"), { needs: [] });
  for (const key of ["resume", "exists", "start", "fork", "export"] as const) {
    checkCommand(session?.[key], root.at("session", key), { needs: [SESSION_ID] });
  }
  checkCommand(session?.import, root.at("session", "import"), { needs: [], mayHave: [SESSION_ID] });
  checkCommand(headless?.start, root.at("headless", "start"), { needs: [PROMPT], mayHave: [SESSION_ID] });
  checkCommand(headless?.resume, root.at("headless", "resume"), { needs: [SESSION_ID, PROMPT] });
}

function checkCommand(argv: Argv | undefined, node: YamlNode, { needs, mayHave = [] }: PlaceholderRule): void {
  if (!argv) return;
  for (const placeholder of [SESSION_ID, PROMPT]) {
    const isAllowed = needs.includes(placeholder) || mayHave.includes(placeholder);
    const uses = [...argv.entries()].filter(([, argument]) => argument.includes(placeholder));
    if (uses.length === 0 && needs.includes(placeholder))
      node.error(`expected "${placeholder}" as an argument, got none`);
    for (const [index, argument] of uses) {
      if (!isAllowed) node.at(index).error(`${placeholder} has no value in this command`);
      else if (index === 0) node.at(index).error(`expected a program first, got ${placeholder}`);
      else if (argument !== placeholder)
        node.at(index).error(`${placeholder} must be a whole argument, not part of one`);
    }
  }
}
