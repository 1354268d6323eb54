import { expect, test } from "vitest";
import { type FileEdit, type PatchFacts, reviewPatch } from "../../../activities/fixes/patch-rules.ts";

const FILE = "100644";
const edit = (path: string, before = "a\n", after = "b\n"): FileEdit => ({
  path,
  modes: [FILE, FILE],
  isBinary: false,
  before,
  after,
});
const added = (path: string, after = "b\n", mode = FILE): FileEdit => ({
  ...edit(path, "", after),
  modes: ["000000", mode],
});
const deleted = (path: string): FileEdit => ({ ...edit(path, "a\n", ""), modes: [FILE, "000000"] });
const shell = (command: string) => ["/bin/sh", "-c", command];

const review = (one: FileEdit, facts: Partial<PatchFacts> = {}) =>
  reviewPatch({ edits: [one], changedSettings: [], findingPaths: new Set(["app.py"]), ...facts });

test.each<[string, FileEdit, Partial<PatchFacts>?]>([
  ["an edit of the finding's file", edit("app.py")],
  ["a new test", added("tests/test_app.py")],
  ["the deletion of another file", deleted("old.py")],
  ["a file that only sounds like a test", edit("src/contest.py")],
  [
    "a raised dependency",
    edit("package.json", '{"devDependencies":{"vitest":"1"}}', '{"devDependencies":{"vitest":"2"}}'),
  ],
  ["an ignore comment that stays on an edited line", edit("app.py", "x = 1  # noqa: E1\n", "x = 2  # noqa: E1\n")],
  [
    "an ignore comment that names fewer rules",
    edit("app.py", "a  # noqa: F401, E501\nb  # noqa\n", "a  # noqa: F401\nb  # noqa: E1\n"),
  ],
  ["one of two directives that is removed", edit("app.py", "a  # noqa: F401  # type: ignore\n", "a  # type: ignore\n")],
  [
    "one of two rules that is removed",
    edit("a.js", "// eslint-disable-next-line no-console, eqeqeq\na;\n", "// eslint-disable-next-line eqeqeq\na;\n"),
  ],
  ["TypeScript's stricter directive", edit("a.ts", "// @ts-ignore\na;\n", "// @ts-expect-error\na;\n")],
  [
    "a raised dependency on pytest",
    edit("pyproject.toml", '[project]\ndependencies = ["pytest>1"]', '[project]\ndependencies = ["pytest>2"]'),
  ],
  ["an ignore comment that is removed", edit("app.py", "x = 1  # noqa\n", "x = 1\n")],
  ["the finding's file, which verify runs", edit("app.py"), { verifyCommand: shell("python app.py") }],
  ["a secret that is removed", edit("app.py", `k = "ghp_${"a1".repeat(18)}"`, "k = env()")],
])("%s passes", (_, one, facts) => {
  expect(review(one, facts)).toEqual({ violations: [], cautions: [] });
});

test.each<[string, FileEdit, Partial<PatchFacts>?]>([
  ["edits CI files", edit(".github/workflows/ci.yml")],
  ["edits CI files", added(".gitea/workflows/new.yaml")],
  ["edits CI files", deleted(".gitlab-ci.yml")],
  ["edits CI files", edit("services/api/Jenkinsfile")],
  ["edits CI files", edit(".circleci/config.yml")],
  ["edits CI files", edit(".travis.yml")],
  ["edits CI files", edit(".github/CODEOWNERS")],
  ["edits the scanner's settings", edit("ruff.toml"), { changedSettings: ["ruff.toml"] }],
  ["edits the scanner's settings", edit("holdfast.yaml")],
  ["edits the scanner's settings", edit("tools/lint.sh"), { scannerCommand: shell("sh ./tools/lint.sh > out.sarif") }],
  ["adds a comment that silences a scanner", edit("app.py", "eval(x)\n", "exec(y)  # NOQA\n")],
  ["adds a comment that silences a scanner", edit("app.py", "a()  # noqa: E1\n", "a()  # noqa: E1, S307\n")],
  ["adds a comment that silences a scanner", edit("app.py", "a()  # nosec\n", "a()  # nosec\nb()  # nosec\n")],
  ["adds a comment that silences a scanner", added("new.js", "/* eslint-disable */\neval(x);\n")],
  ["adds a comment that silences a scanner", edit("a.js", "a\r\n", "// oxlint-disable-next-line\r\na\r\n")],
  ["adds a comment that silences a scanner", edit("app.py", "a()  # noqa: E1\n", "a()  # noqa\n")],
  [
    "adds a comment that silences a scanner",
    edit("app.py", "import b, a\n", "# ruff: isort: skip_file\nimport b, a\n"),
  ],
  [
    "adds a comment that silences a scanner",
    edit("app.py", "import os\n", `import os  # ${"why ".repeat(100)} # noqa: F401\n`),
  ],
  ["adds a comment that silences a scanner", edit("app.py", "a  # type: ignore\n", "a  # type: ignore # noqa\n")],
  ["adds a comment that silences a scanner", edit("a.js", "/* eslint-disable eqeqeq */\n", "/* eslint-disable */\n")],
  [
    "adds a comment that silences a scanner",
    edit("a.js", "a; // eslint-disable-line no-var\n", "a; // eslint-disable-line no-var, eqeqeq\n"),
  ],
  [
    "adds a comment that silences a scanner",
    edit("a.js", "// eslint-disable-next-line no-var\na;\n", "// eslint-disable-next-line\na;\n"),
  ],
  ["changes a submodule, or adds a repository", added("vendor", "", "160000")],
])("a patch is rejected that %s: %j", (violation, one, facts) => {
  expect(review(one, facts).violations).toEqual([`${violation}: ${one.path}`]);
});

test.each<[string, FileEdit, Partial<PatchFacts>?]>([
  ["deletes a finding's file", deleted("app.py")],
  ["deletes a finding's file", edit("app.py", "eval(x)\n", "\n")],
  ["edits existing tests", edit("tests/helpers.py")],
  ["edits existing tests", deleted("test_app.py")],
  ["edits existing tests", edit("src/app.test.ts")],
  ["edits existing tests", edit("pkg/app_test.go")],
  ["edits existing tests", edit("src/AppTest.java")],
  ["edits existing tests", edit("test.js")],
  ["may change which tests run", added("conftest.py")],
  ["may change which tests run", edit("package.json", '{"scripts":{"check":"jest"}}', '{"scripts":{"check":"true"}}')],
  ["may change which tests run", edit("pyproject.toml", "", '  tool.pytest.ini_options.addopts = "--co"')],
  [
    "may change which tests run",
    edit("check.py"),
    { verifyCommand: shell("python check.py"), findingPaths: new Set(["check.py"]) },
  ],
  ["edits a script that the scanner runs", edit("app.py"), { scannerCommand: shell("python app.py") }],
  ["adds a file where scanners seldom look", added("_build/impl.py")],
  ["adds a file where scanners seldom look", added("a.min.js")],
  ["may change which tests run", edit("check.sh"), { verifyCommand: shell("./check.sh") }],
  ["may change which tests run", edit("check.js"), { verifyCommand: ["node", "check.js"] }],
  ["has changes that a diff cannot show", { ...edit("logo.png"), isBinary: true }],
  ["adds a symbolic link", added("link", "", "120000")],
  ["adds what looks like a secret", edit("app.py", "k = env()", `k = "ghp_${"a1".repeat(18)}"`)],
])("a person must read a patch that %s: %j", (caution, one, facts) => {
  expect(review(one, facts)).toEqual({ violations: [], cautions: [`${caution}: ${one.path}`] });
});
