// Tracks what, besides the code, decides which findings a scanner reports: its settings files, its version and the
// scan's definition. If a finding vanishes while its line is unchanged and one of these has changed, the finding was
// silenced and not fixed.

import { realpathSync } from "node:fs";
import { join, posix } from "node:path";
import ignore from "ignore";
import { parse as parseToml } from "smol-toml";
import { isAgent, type Program, type ScanConfig } from "../../../workflows/contract/index.ts";
import { digest, isRecord, nameMatcher, readUntrusted } from "../../platform/index.ts";
import { findScanner, scannerNames } from "../../scanners/index.ts";
import type { Tool } from "../model/finding.ts";

/** The prefix of the digest of a settings file that applies to the whole repository, and not only to its folder. */
const EVERYWHERE = "*";
/** A change to a file in the format of .gitignore matters only to the files that it now ignores. */
const IGNORE_FILE = /(^|\/)\.(git|eslint|semgrep)?ignore$/;
const MAX_SETTINGS_BYTES = 4 * 2 ** 20;

/** A `run` scan may start any tool, so the settings files of tools that are not built in count for it too. */
const OTHER_TOOLS_SETTINGS = [
  ...[".eslintrc", ".eslintrc.*", "eslint.config.*", ".stylelintrc*", ".flake8", ".pylintrc", "pylintrc", "tox.ini"],
  ...[".semgrepignore", ".semgrep.y*ml", ".gitleaks.toml", ".gitleaksignore", ".secrets.baseline", ".snyk"],
  ...[".grype.yaml", "osv-scanner.toml", ".checkov.y*ml", ".hadolint.y*ml", ".tflint.hcl", "actionlint.y*ml"],
  ...[".golangci.*", ".rubocop*.yml", ".shellcheckrc", ".clang-tidy", "clippy.toml", ".clippy.toml", ".njsscan"],
];
/** A flag in the scan's command that names a settings file. */
const NAMED_BY_FLAG =
  /(?:^|\s)(?:-c|--?[\w-]*(?:config|ini|ignore-?file|ignore-path|baseline|rules)[\w-]*)[=\s]+["']?([^\s"']+)/g;
/** An `extends` entry, by which one settings file includes another. */
const NAMED_BY_FILE = /\bextends?"?\s*[=:]\s*(\[[^\]]*\]|"[^"]*"|'[^']*')/g;
/** The parts of Python's shared settings files that are about packaging, and change with each release. */
const PACKAGING_TOOLS = /^(poetry|uv|pdm|hatch|setuptools)/;
const PACKAGING_SECTION = /^\[(metadata|options)\b/;

/** A digest of each settings file, by its path. */
export type SettingsFiles = Record<string, string>;

export interface ScannerSettings {
  files?: SettingsFiles;
  /** A digest of the scan's command, arguments, variables, setup and `files`. */
  definition: string;
}

type SettingsAndTools = Partial<ScannerSettings> & { tools?: readonly Tool[] };

export interface SettingsChange {
  /** What has changed, in words for the user. Anything that is not known for both scans counts as unchanged. */
  changed: string[];
  /** Digests of all the settings that applied to the file in each scan. */
  before: string;
  after: string;
}

/** Digests the settings files of a fresh checkout in `folder`, whose files are `allPaths`. */
export function readSettingsFiles(
  folder: string,
  allPaths: readonly string[],
  { program, args }: ScanConfig,
): SettingsFiles {
  if (isAgent(program)) return {};
  const scanners = program.kind === "scanner" ? [program.name] : scannerNames;
  const names = [
    ...scanners.flatMap((name) => findScanner(name)?.settings ?? []),
    ...(program.kind === "scanner" ? [] : OTHER_TOOLS_SETTINGS),
  ];
  const isSettings = nameMatcher(names);
  const found = allPaths.filter((path) => isSettings(posix.basename(path)) && !/(^|\/)node_modules\//.test(path));
  const command = [...(program.kind === "command" ? program.argv : []), ...args].join(" ");
  const named = new Set([...command.matchAll(NAMED_BY_FLAG)].map(([, path = ""]) => posix.normalize(path)));

  const files: SettingsFiles = {};
  const paths = new Set([...named, ...found]);
  for (const path of paths) {
    const text = readFollowingLinks(folder, path);
    if (text === undefined) continue;
    for (const [, list = ""] of text.matchAll(NAMED_BY_FILE)) {
      for (const [, other = ""] of list.matchAll(/["']([^"']+)["']/g)) {
        const extended = posix.join(posix.dirname(path), other);
        named.add(extended);
        paths.add(extended);
      }
    }
    const relevant = selectRelevantPart(path, text, program);
    // Tools apply the settings in `.github` to the whole repository.
    const prefix = named.has(path) || path.startsWith(".github/") ? EVERYWHERE : "";
    if (relevant !== undefined) files[path] = prefix + digest(relevant).slice(0, 16);
  }
  return files;
}

/** Returns what matters to the scanner in a settings file, or undefined if nothing does. */
function selectRelevantPart(path: string, text: string, program: Program): unknown {
  const pyproject = posix.basename(path) === "pyproject.toml" ? tryParseToml(text) : undefined;
  if (pyproject) {
    const isRelevant = (tool: string): boolean =>
      program.kind === "scanner" ? tool === program.name : !PACKAGING_TOOLS.test(tool);
    const tools = Object.entries(isRecord(pyproject.tool) ? pyproject.tool : {}).filter(([tool]) => isRelevant(tool));
    const runsRuff = program.kind === "command" ? /\bruff\b/.test(program.argv.join(" ")) : isRelevant("ruff");
    // ruff chooses its rules by the oldest Python that the project supports.
    const python = runsRuff && isRecord(pyproject.project) ? pyproject.project["requires-python"] : undefined;
    return tools.length > 0 || python !== undefined ? [tools, python] : undefined;
  }
  const sections = text
    .split(/^(?=\[)/m)
    .filter((section) => !(path.endsWith("setup.cfg") && PACKAGING_SECTION.test(section)));
  return sections.length > 0 ? sections.join("").trim().split(/\s*\n/) : undefined;
}

export function tryParseToml(text: string): Record<string, unknown> | undefined {
  try {
    return parseToml(text);
  } catch {
    return undefined;
  }
}

function readFollowingLinks(folder: string, path: string): string | undefined {
  try {
    const realPath = realpathSync(join(folder, path));
    return readUntrusted(realPath, { limit: MAX_SETTINGS_BYTES, under: folder })?.data.toString();
  } catch {
    // The path is a dangling link, or a word of the command that only looked like a path.
    return undefined;
  }
}

export const digestScanDefinition = ({ program, args, env, envTemplates, setup, files }: ScanConfig): string =>
  digest(program, args, env, envTemplates, setup, files);

/** Returns a function that says how the settings for a path have changed. `read` returns a file's current text. */
export function compareSettings(
  before: SettingsAndTools,
  after: SettingsAndTools,
  read: (path: string) => string | undefined,
): (path: string | null) => SettingsChange {
  const allFiles = Object.keys({ ...before.files, ...after.files }).sort();
  const files = new Set(before.files && after.files ? listChangedSettings(before.files, after.files) : []);
  const oldVersionOf = (name: string): string | undefined => before.tools?.find((tool) => tool.name === name)?.version;
  const otherChanges = [
    ...(before.definition && before.definition !== after.definition ? ["the scan's definition"] : []),
    ...(after.tools ?? [])
      .filter(({ name, version }) => version && (oldVersionOf(name) ?? version) !== version)
      .map(({ name }) => `the version of ${name}`),
  ];
  const folderOf = (file: string): string => file.slice(0, file.lastIndexOf("/") + 1);
  const appliesTo = (file: string, path: string | null): boolean =>
    [before, after].some((settings) => settings.files?.[file]?.startsWith(EVERYWHERE)) ||
    path === null ||
    path.startsWith(folderOf(file));
  const matters = (file: string, path: string | null): boolean => {
    if (!IGNORE_FILE.test(file)) return true;
    const inFolder = path?.startsWith(folderOf(file)) ? path.slice(folderOf(file).length) : (path ?? "");
    return (
      ignore.isPathValid(inFolder) &&
      ignore()
        .add(read(file) ?? "")
        .ignores(inFolder)
    );
  };
  const cache = new Map<string | null, SettingsChange>();
  return (path) => {
    const digestSettings = ({ files, definition, tools }: SettingsAndTools, applying: string[]): string =>
      digest(
        applying.flatMap((file) => (files?.[file] ? [file, files[file]] : [])),
        definition,
        tools,
      ).slice(0, 16);
    if (!cache.has(path)) {
      const applying = allFiles.filter((file) => appliesTo(file, path));
      const changed = applying.filter((file) => files.has(file) && matters(file, path));
      cache.set(path, {
        changed: [...changed.slice(0, 3), ...otherChanges],
        before: digestSettings(before, applying),
        after: digestSettings(after, applying),
      });
    }
    return cache.get(path) as SettingsChange;
  };
}

export function listChangedSettings(before: SettingsFiles, after: SettingsFiles): string[] {
  return Object.keys({ ...before, ...after })
    .filter((path) => before[path] !== after[path])
    .sort();
}
