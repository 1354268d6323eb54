// Judges a patch by its content alone, before any scanner or test has run. A violation rejects the patch. A caution
// lets it pass, but it is then never published without a person's consent.

import { posix } from "node:path";
import { parse as parseJson } from "jsonc-parser";
import type { Argv } from "../../workflows/contract/index.ts";
import { parseCommands, scriptsOf } from "../approval/index.ts";
import { type IgnoreDirective, listIgnoreDirectives, tryParseToml } from "../findings/index.ts";
import { formatNameList, isRecord, pathMatcher } from "../platform/index.ts";
import { findSecrets } from "../secrets/index.ts";

/** A forge may run these files, with the repository's secrets, as soon as a branch is pushed. */
export const isCiFile = pathMatcher([
  ...["{.github,.gitea,.forgejo}/{workflows,actions}", ".gitlab", ".circleci", ".buildkite", ".teamcity", ".tekton"],
  ...[".woodpecker", ".semaphore", ".azure-pipelines", ".ci", "**/*.gitlab-ci.{yml,yaml}", "**/.gitlab-ci.{yml,yaml}"],
  ...["**/Jenkinsfile*", "**/action.{yml,yaml}", "**/azure-pipelines*.{yml,yaml}", ".drone.star", "**/CODEOWNERS"],
  "{.travis,.drone,.woodpecker,.cirrus,.appveyor,appveyor,bitbucket-pipelines,cloudbuild,buildspec}.{yml,yaml}",
  ".pre-commit-config.{yml,yaml}",
]);

/** A fleet file has `ignore`, and the scan's own definition. */
const isFleetFile = pathMatcher(["**/holdfast.{yml,yaml}"]);

export const isTest = pathMatcher([
  "**/{test,tests,__tests__,spec,specs,e2e,testdata,__snapshots__}",
  ...["**/{test,tests}.*", "**/test[_-]*", "**/*[._-]{test,tests,spec}.*"],
  "**/*{Test,Tests,Spec}.{java,kt,cs,scala,groovy,php,swift}",
]);

/** Even a new one of these can turn tests off. */
const isTestSettings = pathMatcher([
  "**/{conftest.py,sitecustomize.py,noxfile.py,pytest.ini,tox.ini,.rspec,phpunit.xml*,.mocharc*}",
  "**/{jest,vitest,karma,playwright}.{conf,config}.*",
  "**/{Makefile,makefile,GNUmakefile,justfile,Justfile}",
]);

/** These hold the settings of tests among much else, such as the dependencies that a fix may well raise. */
const isManifest = pathMatcher(["**/{package.json,pyproject.toml,setup.cfg,pom.xml,build.gradle*,Cargo.toml}"]);

const isSeldomScanned = pathMatcher([
  "**/{build,_build,dist,out,venv,.venv,site-packages,vendor,third_party,generated}/**",
  "**/*.min.*",
]);

const CHECKER_NAME = /check|verif|test|smoke|valid|assert/i;

/** One file that a patch changes. A renamed file is one deletion and one addition. */
export interface FileEdit {
  path: string;
  /** Git's modes, with 000000 for a file that is absent. */
  modes: [before: string, after: string];
  isBinary: boolean;
  /** The texts, which are empty unless the file is a regular one. */
  before: string;
  after: string;
}

export interface PatchFacts {
  edits: readonly FileEdit[];
  /** The scanner's settings files whose relevant parts have changed. */
  changedSettings: readonly string[];
  /** The files that have an open finding. */
  findingPaths: ReadonlySet<string | null>;
  scannerCommand?: Argv;
  verifyCommand?: Argv;
}

const [ABSENT, LINK, SUBMODULE] = ["000000", "120000", "160000"];

/** Each item of the result completes the sentence "The patch …". */
export function reviewPatch(facts: PatchFacts): { violations: string[]; cautions: string[] } {
  const { edits, changedSettings, findingPaths } = facts;
  const [scannerScripts, verifyScripts] = [listScripts(facts.scannerCommand), listScripts(facts.verifyCommand)];
  // The file of a finding has to be edited, and `verify` may simply run the program that it is part of.
  const isVerifyScript = (path: string): boolean =>
    verifyScripts.includes(path) && (!findingPaths.has(path) || CHECKER_NAME.test(path));
  const about = (what: string, applies: (edit: FileEdit) => boolean): string[] => {
    const paths = edits.filter(applies).map(({ path }) => path);
    return paths.length > 0 ? [`${what}: ${formatNameList(paths)}`] : [];
  };
  return {
    violations: [
      ...about("edits CI files", ({ path }) => isCiFile(path)),
      ...about(
        "edits the scanner's settings",
        ({ path }) =>
          changedSettings.includes(path) ||
          isFleetFile(path) ||
          (scannerScripts.includes(path) && !findingPaths.has(path)),
      ),
      ...about("adds a comment that silences a scanner", addsIgnoreComment),
      ...about("changes a submodule, or adds a repository", ({ modes }) => modes.includes(SUBMODULE)),
    ],
    cautions: [
      ...about("deletes a finding's file", (edit) => findingPaths.has(edit.path) && isRemoval(edit)),
      ...about("edits existing tests", ({ path, modes }) => modes[0] !== ABSENT && isTest(path)),
      ...about(
        "may change which tests run",
        (edit) => isTestSettings(edit.path) || isVerifyScript(edit.path) || editsTestsInManifest(edit),
      ),
      ...about(
        "edits a script that the scanner runs",
        ({ path }) => scannerScripts.includes(path) && findingPaths.has(path),
      ),
      ...about(
        "adds a file where scanners seldom look",
        ({ path, modes }) => modes[0] === ABSENT && isSeldomScanned(path),
      ),
      ...about("has changes that a diff cannot show", ({ isBinary }) => isBinary),
      ...about("adds a symbolic link", ({ modes }) => modes[1] === LINK),
      ...about("adds what looks like a secret", ({ before, after }) =>
        hasMore(listSecrets(after), listSecrets(before)),
      ),
    ],
  };
}

const listScripts = (command: Argv = []): string[] =>
  parseCommands(command, {})
    .flatMap(scriptsOf)
    .map((word) => posix.normalize(word));

/** A file that is emptied, or replaced by a link, is as good as deleted. */
const isRemoval = ({ after, isBinary, modes }: FileEdit): boolean =>
  modes[1] === ABSENT || (!isBinary && after.trim() === "");

/** A comment may stay, or name fewer rules than it did. Any other is new. */
function addsIgnoreComment({ path, before, after }: FileEdit): boolean {
  // Both directives of TypeScript silence the same, and linters ask for the second.
  const kindOf = ({ name }: IgnoreDirective): string => name.toLowerCase().replace("ts-ignore", "ts-expect-error");
  const covers = (old: IgnoreDirective, { rules }: IgnoreDirective): boolean =>
    old.rules.length === 0 || (rules.length > 0 && rules.every((rule) => old.rules.includes(rule)));
  const breadthOf = ({ rules }: IgnoreDirective): number => rules.length || Number.MAX_SAFE_INTEGER;
  const unused = listIgnoreDirectives(path, before).sort((a, b) => breadthOf(a) - breadthOf(b));
  // Each comment takes the narrowest old one that covers it, and the broadest choose first.
  for (const comment of listIgnoreDirectives(path, after).sort((a, b) => breadthOf(b) - breadthOf(a))) {
    const index = unused.findIndex((old) => kindOf(old) === kindOf(comment) && covers(old, comment));
    if (index < 0) return true;
    unused.splice(index, 1);
  }
  return false;
}

const editsTestsInManifest = ({ path, before, after }: FileEdit): boolean =>
  isManifest(path) &&
  JSON.stringify(selectTestSettings(path, before)) !== JSON.stringify(selectTestSettings(path, after));

function selectTestSettings(path: string, text: string): unknown {
  const pick = (map: unknown, names: RegExp): unknown =>
    Object.entries(isRecord(map) ? map : {}).filter(([name]) => names.test(name));
  if (path.endsWith("package.json")) return pick(parseJson(text), /^(scripts|jest|mocha|ava|vitest|tap)$/);
  if (path.endsWith("pyproject.toml")) return pick(tryParseToml(text)?.tool, /^(pytest|tox|hatch|poe|coverage)$/);
  return text.match(/^.*(test|addopts).*$/gim);
}

const listSecrets = (text: string): string[] => findSecrets(text).map(([start, end]) => text.slice(start, end));

/** Whether some item occurs more often in `after` than in `before`. */
function hasMore(after: readonly string[], before: readonly string[]): boolean {
  const counts = new Map<string, number>();
  for (const item of after) counts.set(item, (counts.get(item) ?? 0) + 1);
  for (const item of before) counts.set(item, (counts.get(item) ?? 0) - 1);
  return [...counts.values()].some((count) => count > 0);
}
