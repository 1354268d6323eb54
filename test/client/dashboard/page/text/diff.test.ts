import { chmodSync, rmSync } from "node:fs";
import { join } from "node:path";
import { execaSync } from "execa";
import { expect, test } from "vitest";
import { truncatePatch } from "../../../../../client/dashboard/api/fixes.ts";
import { parseDiff } from "../../../../../client/dashboard/page/text/diff.ts";
import { scratchFolder } from "../../../../support/engine-home.ts";
import { commitFiles, writeFiles } from "../../../../support/repositories.ts";

test("git's patch is split into files, and no content passes for a header", () => {
  const cwd = scratchFolder();
  commitFiles(cwd, { "a b/c": "1\n-- a/x\n3\n", gone: "old\n", moved: "same\n", run: "sh\n" });
  for (const name of ["gone", "moved"]) rmSync(join(cwd, name));
  chmodSync(join(cwd, "run"), 0o755);
  writeFiles(cwd, { "a b/c": "1\n++ b/x\ndiff --git a/y b/y\n3\n", image: "\0", renamed: "same\n" });
  execaSync("git", ["add", "-A"], { cwd });
  const env = { GIT_CONFIG_GLOBAL: "/dev/null" };
  const { stdout } = execaSync("git", ["diff", "--cached", "--binary"], { cwd, env, stripFinalNewline: false });

  const files = parseDiff(stdout);
  expect(files.map(({ name, remarks }) => [name, ...remarks])).toEqual([
    ["a b/c"],
    ["gone", "deleted file mode 100644"],
    ["image", "new file mode 100644", "binary, not shown"],
    ["renamed", "rename from moved"],
    ["run", "old mode 100644", "new mode 100755"],
  ]);
  expect(files[0]?.lines.map(Object.values)).toEqual([
    ["place", "@@ -1,3 +1,4 @@\n"],
    ["context", " 1\n", 1],
    ["removed", "--- a/x\n", 2],
    ["added", "+++ b/x\n", 2],
    ["added", "+diff --git a/y b/y\n", 3],
    ["context", " 3\n", 4],
  ]);
  for (let length = 0; length < stdout.length; length++) expect(() => parseDiff(stdout.slice(0, length))).not.toThrow();
});

const fileOf = (name: string, lines: string): string => `diff --git a/${name} b/${name}\n@@ -0,0 +1 @@\n${lines}`;

test("a patch of 5,000 lines is whole", () => {
  const patch = fileOf("a", "+\n".repeat(4998));
  expect(truncatePatch(patch)).toEqual({ patch, truncated: false });
});

test.each([
  ["many lines", "+\n".repeat(5000)],
  ["one huge line", `${"+".repeat(1_000_000)}\n`],
])("a file of %s is cut, and the file after it is not", (_, lines) => {
  const { patch, truncated } = truncatePatch(fileOf("lock", lines) + fileOf("code", "+run()\n"));
  expect(truncated).toBe(true);
  expect(patch.length).toBeLessThan(301_000);
  expect(parseDiff(patch).map(({ lines }) => lines.at(-1)?.text)).toEqual([
    "\\ The rest of this file is not shown\n",
    "+run()\n",
  ]);
});

test("of thousands of files, the first 200 are shown", () => {
  expect(parseDiff(truncatePatch(fileOf("a", "+\n").repeat(9000)).patch)).toHaveLength(200);
});
