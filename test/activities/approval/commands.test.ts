import { chmodSync, existsSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { addCommand, NamedFiles, readApproved, runApproved } from "../../../activities/approval/index.ts";
import { namesIn } from "../../../activities/host/folder.ts";
import { homeAndFolder } from "../../support/exposed-folder.ts";
import { writeFiles } from "../../support/repositories.ts";

/** An approved shell command, in a folder that a live seat can write. */
async function approved(text: string, files: Record<string, string>, { fallsBack = false } = {}) {
  const made = await homeAndFolder(files);
  const { host, dir: cwd } = made;
  for (const [name, content] of Object.entries(files)) if (content.startsWith("#!")) chmodSync(join(cwd, name), 0o755);
  const env = { PATH: `${cwd}/bin:${process.env.PATH}`, HERE: cwd };
  const command = { argv: ["/bin/sh", "-c", text], cwd, env };
  const named = new NamedFiles();
  addCommand(named, command);
  await made.approve(named);
  await made.boot();
  /** `meanwhile` happens between the check and the run. */
  const run = (meanwhile = (): unknown => undefined): Promise<string> =>
    runApproved({ host, fleet: "acme", fallsBack }, command, async ([program = "", ...args], withRealPaths) => {
      meanwhile();
      return withRealPaths((await execa(program, args, { cwd, env })).stdout);
    });
  return { ...made, run, hasRunPlanted: () => existsSync(join(cwd, "ran")) };
}

const SH = "touch ran";
const JS = 'require("node:fs").writeFileSync("ran", "")';

test.each<[string, Record<string, string>, Record<string, string>]>([
  ["sh get.sh", { "get.sh": "echo ok" }, { "get.sh": SH }],
  ["./get.sh | cat", { "get.sh": "#!/bin/sh\necho ok" }, { "get.sh": `#!/bin/sh\n${SH}` }],
  ['echo "$(sh get.sh)"', { "get.sh": "echo ok" }, { "get.sh": SH }],
  ['sh "$HERE/get.sh"', { "get.sh": "echo ok" }, { "get.sh": SH }],
  ["sh $PWD/get.sh", { "get.sh": "echo ok" }, { "get.sh": SH }],
  ["bash -c 'sh get.sh'", { "get.sh": "echo ok" }, { "get.sh": SH }],
  ["cd sub && sh < get.sh", { "sub/get.sh": "echo ok" }, { "sub/get.sh": "touch ../ran" }],
  [". ./env.sh; echo $A", { "env.sh": "A=ok" }, { "env.sh": SH }],
  ["[ -e ./local.sh ] && sh ./local.sh; echo ok", {}, { "local.sh": SH }],
  ["echo | awk -f get.awk", { "get.awk": '{ print "ok" }' }, { "get.awk": '{ system("touch ran") }' }],
  [
    "sh a/get.sh",
    { "a/get.sh": '. "$(dirname "$0")/lib.sh"', "a/lib.sh": "echo ok", "lib.sh": "" },
    { "a/lib.sh": SH },
  ],
  ["sh outer.sh", { "outer.sh": "# It's short.\nsh inner.sh", "inner.sh": ": $0; echo ok" }, { "inner.sh": SH }],
  ["node get.cjs", { "get.cjs": 'require("./lib")', "lib.js": 'console.log("ok")' }, { "lib.js": JS }],
])("%s runs the approved bytes, also where they are swapped after the check", async (text, files, planted) => {
  const { dir, run, hasRunPlanted } = await approved(text, files);
  expect(await run()).toBe("ok");
  await expect(run(() => writeFiles(dir, planted))).rejects.toMatchObject({ code: "unapproved" });
  await expect(run()).rejects.toThrow(/nobody has approved.*holdfast --fleet acme up/);
  expect(hasRunPlanted()).toBe(false);
});

test.each<[string, Record<string, string>, Record<string, string>]>([
  ["D=sub; sh $D/get.sh", { "sub/get.sh": "echo ok" }, { "sub/get.sh": SH }],
  ['sh "$(pwd)/get.sh"', { "get.sh": "echo ok" }, { "get.sh": SH }],
  ["cat get.sh | sh", { "get.sh": "echo ok" }, { "get.sh": SH }],
  ["for f in hooks/*.sh; do . $f; done", { "hooks/a.sh": "echo ok" }, { "hooks/b.sh": SH }],
  ["tool", { "bin/tool": "#!/bin/sh\necho ok" }, { "bin/tool": `#!/bin/sh\n${SH}` }],
  ["python3 get.py", { "get.py": "import json\nprint('ok')" }, { "json.py": "open('ran', 'w')" }],
  ["make -s", { Makefile: "all:\n\techo ok" }, { GNUmakefile: `all:\n\t${SH}` }],
])("%s stops once a file that steers it has changed", async (text, files, planted) => {
  const { dir, run, hasRunPlanted } = await approved(text, files);
  expect(await run()).toBe("ok");
  writeFiles(dir, planted);
  await expect(run()).rejects.toMatchObject({ code: "unapproved" });
  expect(hasRunPlanted()).toBe(false);
});

test("a script's copy has the script's name, finds the files beside it, and can make new ones", async () => {
  const { host, dir, run } = await approved("sh -e bin/a.sh one; node bin/b.cjs", {
    "bin/a.sh": 'cd "$(dirname "$0")"; echo "$0 $1 $(find . -type f -name data)"',
    "bin/b.cjs": `const fs = require("fs"); fs.writeFileSync(__dirname + "/made", fs.readFileSync(__dirname + "/data")); console.log(__dirname)`,
    "bin/data": "beside",
  });
  expect(await run()).toBe(`bin/a.sh one ./data\n${dir}/bin`);
  expect(readFileSync(join(dir, "bin/made"), "utf8")).toBe("beside");
  expect(namesIn(join(host.home.root, "script-copies"))).toEqual([]);
});

test("a command's own output, and a marker that it tests for, need no approval", async () => {
  const { dir, run } = await approved("echo x >> log; test -e go && wc -l < log", {});
  writeFiles(dir, { go: "now" });
  expect([await run(), await run()]).toEqual(["1", "2"]);
});

test.each(["cat token", "sh get.sh", "echo x >> token"])(
  "%s stops where a file is swapped for a link",
  async (text) => {
    const { scratch, dir, run } = await approved(text, { token: "ok", "get.sh": "cat ./token" });
    writeFiles(scratch, { private: "the user's" });
    rmSync(join(dir, "token"));
    symlinkSync(join(scratch, "private"), join(dir, "token"));
    await expect(run()).rejects.toMatchObject({ code: "unapproved" });
  },
);

test("a notification goes out by the approved bytes, whether its files were edited or deleted", async () => {
  const files = { "tell.sh": "echo ok" };
  const { host, dir, run, hasRunPlanted } = await approved("sh tell.sh", files, { fallsBack: true });
  writeFiles(dir, { "tell.sh": SH });
  expect(await run()).toBe("ok");
  rmSync(join(dir, "tell.sh"));
  expect(await run()).toBe("ok");
  expect(hasRunPlanted()).toBe(false);
  expect(String(await readApproved({ host, fleet: "acme", fallsBack: true }, join(dir, "tell.sh")))).toBe("echo ok");
});

test.each([
  "D=.; sh $D/tell.sh",
  "sh tell.sh; cat tell.sh | sh",
  'sh tell.sh; sh "$(pwd)/tell.sh"',
  "sh tell.sh; sh outer.sh",
])("the notify command %s, which would reach a changed script where it lies, does not run", async (text) => {
  const files = { "tell.sh": "echo ok", "outer.sh": "D=.; sh $D/tell.sh" };
  const { dir, run, hasRunPlanted } = await approved(text, files, { fallsBack: true });
  writeFiles(dir, { "tell.sh": SH });
  await expect(run()).rejects.toMatchObject({ code: "unapproved" });
  expect(hasRunPlanted()).toBe(false);
});
