import { existsSync, renameSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { sharedHome } from "../../../support/fleet.ts";
import { agentSeat } from "../../../support/presets.ts";
import { commitFiles, git, writeFiles } from "../../../support/repositories.ts";
import { commitOf, project } from "./project.ts";

const home = sharedHome();
const flat = (text: string) => text.replace(/\s+/g, " ");

describe.concurrent("an agent with neither dir nor repo", () => {
  test("has a clone of its own, so that two never commit each other's files, and the user merges both", async () => {
    const seats = { a: agentSeat(), b: agentSeat() };
    const { cli, dir, turn, inside, onHost } = await project(home, { seats });
    onHost("git switch -qc topic; echo staged >file; git add file; echo KEY=1 >.env");
    const before = onHost("git status --porcelain; git rev-parse HEAD; cat .git/index | cksum");
    const { stderr } = await cli(["up"]);
    expect(flat(stderr)).toMatch(/a, b: .*uncommitted changes \(file\) and ignored files \(\.env\) stay behind/);
    expect(await inside("git branch --show-current; cat file; ls -A | grep -c env || :")).toMatch(
      /^holdfast\/a-\w{6}\nfirst\n0$/,
    );

    await inside("echo b >by-b", "b");
    await turn("echo a >by-a; git add -A; git commit -qm A");
    await turn("git add -A; git commit -qm B", "b");
    expect(git(dir, "show", "--name-only", "--format=%an", "holdfast/a")).toBe("Ada\n\nby-a");
    expect(onHost("git status --porcelain; git rev-parse HEAD; cat .git/index | cksum")).toBe(before);
    expect(existsSync(join(dir, ".git/FETCH_HEAD"))).toBe(false);
    onHost(
      "git commit -qm Mine; git merge -q --no-edit holdfast/a; git merge -q --no-edit holdfast/b; git fsck --strict",
    );
    expect(onHost("cat by-a by-b")).toBe("a\nb");
    expect((await cli(["up"])).stderr).toBe("");
  });

  test("works in the folder that corresponds to the fleet file's, also on a branch that lacks it", async () => {
    const { dir, cli } = await project(home, { commit: false });
    const top = `${dir}-top`;
    commitFiles(top, { "README.md": "" });
    git(top, "branch", "early");
    renameSync(dir, join(top, "api"));
    writeFiles(dir, {});
    commitFiles(top, { ".gitignore": "*.jsonl" });
    const inApi = (...args: string[]) => cli(["-f", join(top, "api", "holdfast.yaml"), ...args]);

    expect(await inApi("up")).toMatchObject({ exitCode: 0 });
    const where = "pwd; echo $HOLDFAST_WORKSPACE; git rev-parse --show-prefix";
    const expected = "/holdfast/workspace/api\n/holdfast/workspace/api\napi/";
    expect((await inApi("exec", "a", "--", "sh", "-c", where)).stdout).toBe(expected);
    await inApi("exec", "a", "--", "sh", "-c", "cd ..; git switch -q early; rm -rf api");
    expect((await inApi("exec", "a", "--", "sh", "-c", where)).stdout).toBe(expected);
  });

  test.for([
    ["has no commit", (dir: string) => git(dir, "init", "--quiet")],
    ["does not track", (dir: string) => commitFiles(join(dir, ".."), { ".gitignore": "fleet" })],
    ["is neither a repository", (dir: string) => writeFiles(dir, { ".git": "gitdir: ../elsewhere\n" })],
    ["holds your whole home", (dir: string) => commitFiles(join(dir, ".."), {})],
  ] as const)("works in the folder where what is around it %s", async ([cause, makeRepository]) => {
    const { dir, cli } = await project(home, { commit: false });
    const folder = join(`${dir}-top`, "fleet");
    writeFiles(`${dir}-top`, {});
    renameSync(dir, folder);
    writeFiles(dir, {});
    makeRepository(folder);
    const env = cause.includes("home") ? { HOME: `${dir}-top` } : {};
    const inFolder = (...args: string[]) => cli(["-f", join(folder, "holdfast.yaml"), ...args], { env });

    expect(flat((await inFolder("up")).stderr)).toMatch(new RegExp(`nothing is cloned, since .* ${cause}`));
    expect((await inFolder("exec", "a", "--", "pwd")).stdout).toBe(folder);
    expect(await inFolder("diff", "a")).toMatchObject({ exitCode: 2, stderr: expect.stringContaining("has no clone") });
  });

  test("keeps the folder that it began in until rm", async () => {
    const { holdfast, cli, dir, inside } = await project(home, { commit: false });
    await holdfast.up();
    commitFiles(dir, { ".gitignore": "*.jsonl" });

    const again = await cli(["up", "--json"]);
    expect(again.json()).toMatchObject([{ changed: false }]);
    expect(flat(again.stderr)).toContain("stays there until rm");
    await holdfast.up({ seats: ["a"], restart: true });
    expect(await inside("pwd")).toBe(dir);
    await holdfast.rm(["a"]);
    await holdfast.up();
    expect(await inside("pwd")).toBe("/holdfast/workspace");
  });

  test("gives a fork its files, committed or not, and the fork's branch comes out beside its own", async () => {
    const { holdfast, dir, turn, inside } = await project(home);
    await holdfast.up();
    await turn(`${commitOf("shared")}; echo draft >draft; echo KEY=1 >.env; ln -s /etc/hostname link`);
    await holdfast.fork("a", "twin");

    expect(await inside("cat shared draft .env; readlink link; git branch --show-current", "twin")).toMatch(
      /^shared\ndraft\nKEY=1\n\/etc\/hostname\nholdfast\/twin-\w{6}$/,
    );
    await inside(commitOf("forked"), "twin");
    await holdfast.down(["twin"]);
    expect(git(dir, "log", "--format=%s", "holdfast/twin")).toBe("forked\nshared\nChange");
    expect(git(dir, "log", "--format=%s", "holdfast/a")).toBe("shared\nChange");
    expect(await inside("ls forked 2>/dev/null || :")).toBe("");
  });

  test("diff shows what it has changed, committed or not, and none of the user's later commits", async () => {
    const { holdfast, cli, dir, turn, inside } = await project(home, { files: { old: "same\n".repeat(9) } });
    await holdfast.up();
    expect(await cli(["diff", "a"])).toMatchObject({ exitCode: 0, stdout: "" });
    await turn(`${commitOf("committed")}; git mv old new; git commit -qm Move`);
    commitFiles(dir, { later: "" });
    await inside("git pull -q --rebase; echo second >>file; printf 'a\\033[2Jb\\n' >'ü new'; printf '\\0' >binary");

    const status = await inside("git status --porcelain");
    const { files, base } = await holdfast.diff("a");
    expect(base).toBe(git(dir, "rev-parse", "HEAD"));
    expect(files).toEqual([
      { path: "binary", from: null, added: null, removed: null },
      { path: "committed", from: null, added: 1, removed: 0 },
      { path: "file", from: null, added: 1, removed: 0 },
      { path: "new", from: "old", added: 0, removed: 0 },
      { path: "ü new", from: null, added: 1, removed: 0 },
    ]);
    expect(await inside("git status --porcelain")).toBe(status);
    await holdfast.down();
    expect((await cli(["diff", "a"])).stdout).toMatch(/\+committed\n.*\+second\n.*\+a\\u001b\[2Jb/s);
    expect((await cli(["diff", "a", "--stat"])).stdout).toMatch(/\+0 +-0 +old => new/);
    expect(await holdfast.diff("a", { maxBytes: 300 })).toMatchObject({ files, truncated: true });
  });
});
