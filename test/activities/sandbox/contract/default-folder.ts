import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { chmodSync, existsSync, mkdirSync, readdirSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { isGitRepository } from "../../../../activities/repos/current-commit.ts";
import { endBoot } from "../../../../activities/sandbox/boot.ts";
import { isBootAlive } from "../../../../activities/sandbox/boot-pipe.ts";
import { repositoryAround } from "../../../../activities/sandbox/git/repository.ts";
import { checkGuards, readGuards, releaseGuards } from "../../../../activities/sandbox/guards.ts";
import { bootWatcher } from "../../../../worker/watcher/watch-boots.ts";
import { commitFiles, git } from "../../../support/repositories.ts";
import { type Bench, BOOT, type Cases, put, until } from "./box.ts";
import { allowed } from "./scripts.ts";

type Box = Awaited<ReturnType<Bench["open"]>>;

const holderOf = ({ sandbox }: Box) => ({ sessionId: sandbox.ref.sessionId, key: BOOT });

async function close(box: Box): Promise<void> {
  await endBoot(box.sandbox, BOOT);
  releaseGuards(box.sandbox.host.home, holderOf(box));
}

function faultOf(box: Box): string | undefined {
  const record = readGuards(box.sandbox.host.home, holderOf(box));
  assert.ok(record);
  return checkGuards(record).fault;
}

/** The ways to put other content at a path. */
const rewrites = (...paths: string[]): string[] =>
  paths.flatMap((path) => [`mkdir -p $(dirname ${path}) && echo x >>${path}`, `rm -r ${path}`, ...moves(path)]);
const moves = (...paths: string[]): string[] => paths.map((path) => `mv ${path} ${path}.old`);
const submodule = (top: string, ...args: string[]): string =>
  git(top, "-c", "protocol.file.allow=always", "submodule", "--quiet", ...args);

/** Makes the working folder a repository without a `.git`, whose `git status` creates the file `ran`. */
const PLANT_BARE = `mkdir objects refs && echo 'ref: refs/heads/main' >HEAD &&
  printf '[core]\\nrepositoryformatversion = 0\\nbare = false\\nworktree = .\\nfsmonitor = touch ran #\\n' >config`;

function runsPlanted(folder: string): boolean {
  spawnSync("git", ["status"], { cwd: folder });
  return existsSync(join(folder, "ran"));
}

/** A seat with no `dir` has no way to get a command run by the user's git. */
export const DEFAULT_FOLDER: Cases = {
  async "a default seat reads its repository, and cannot write it even once config is replaced"({ open, dir }) {
    commitFiles(dir, { file: "old\n" });
    const before = readdirSync(join(dir, ".git"));
    const box = await open();
    git(dir, "config", "branch.main.remote", "origin");

    const reads = "echo new >file && git status --short file && git log --format=%s && git diff --name-only";
    assert.equal(await box.output(reads), "M file\nChange\nfile");
    const writes = ["git config core.fsmonitor x", "git add file", "echo x >.git/commondir", ...moves(".git")];
    assert.equal(await box.output(allowed(...writes, ...rewrites(".git/config", ".git/hooks/pre-commit"))), "");
    await box.output("git init -q sub && git -C sub -c user.name=a -c user.email=a@b commit -qm x --allow-empty");
    await box.output(`git -C sub config core.fsmonitor 'touch ${dir}/ran #'`);
    assert.equal(await box.output(allowed("git add sub")), "");
    assert.equal(runsPlanted(dir), false);
    assert.equal(faultOf(box), undefined);
    assert.deepEqual(readdirSync(join(dir, ".git")), before);
  },

  async "a default seat makes no repository of a plain folder, and the user can"({ open, dir, scratch }) {
    const control = put(join(scratch, "control/plant"), PLANT_BARE);
    spawnSync("sh", [control], { cwd: join(control, "..") });
    assert.ok(runsPlanted(join(control, "..")));

    const [first, second] = [await open(), await open()];
    assert.equal(isGitRepository(dir), false);
    await close(first);
    assert.equal(await second.output(allowed("git init", "rmdir .git", ...moves(".git", "commondir"))), "");
    await second.output(PLANT_BARE);
    assert.equal(runsPlanted(dir), false);
    await close(second);
    assert.equal(runsPlanted(dir), false);
    assert.deepEqual(
      [".git", "commondir", "HEAD"].filter((name) => existsSync(join(dir, name))),
      [],
    );

    const third = await open();
    git(dir, "init", "--quiet");
    assert.doesNotMatch(git(dir, "status", "--short"), /commondir/);
    assert.equal(await third.output(`git status -s holdfast.yaml; ${allowed("git config a.b c")}`), "?? holdfast.yaml");
    assert.equal(faultOf(third), undefined);
    await close(third);
    assert.equal(git(dir, "rev-parse", "--show-toplevel"), dir);
  },

  async "a default seat in a subfolder plants no repository there, also below the user's home"(bench) {
    const { dir, userHome } = bench;
    for (const top of [dir, userHome]) {
      const folder = join(top, "ops");
      commitFiles(top, { "ops/holdfast.yaml": "" });
      const box = await bench.open({ folder });
      git(top, "commit", "--quiet", "--all", "--message=Fleet");
      assert.equal(git(folder, "status", "--short") + git(folder, "clean", "-df"), "");
      assert.equal(repositoryAround(folder)?.top, top);
      assert.equal(await box.output(allowed("git init", "git config a.b c", "echo x >../.git/index")), "");
      if (top === dir) assert.equal(await box.output("git status --short && git log -1 --format=%s"), "Fleet");
      await box.output(PLANT_BARE);
      assert.equal(runsPlanted(folder), false);
      await close(box);
      assert.equal(runsPlanted(folder), false);
    }
  },

  async "a default seat in a linked worktree writes neither its .git file nor the repository"(bench) {
    const [main, folder] = [join(bench.scratch, "main"), join(bench.scratch, "linked")];
    commitFiles(main, { file: "" });
    git(main, "worktree", "add", "--quiet", folder);
    const { output } = await bench.open({ folder });
    const entries = ["config", "worktrees/linked/config.worktree", "worktrees/linked/index"];
    assert.equal(await output(allowed(...rewrites(".git", ...entries.map((entry) => join(main, ".git", entry))))), "");
    assert.equal(await output("git log --format=%s && git status --short"), "Change\n?? holdfast.yaml");
  },

  async "a default seat writes no hook, wherever the user's git would look for one"({ open, dir, userHome }) {
    const scripts = ["tools/linked-hook", "bin/check.sh", "bin/clean.py", "real/hooks/pre-push"];
    commitFiles(dir, {
      ...Object.fromEntries([...scripts, "bin/other", "conf/keep"].map((path) => [path, ""])),
      ".husky/pre-commit": 'sh "$(dirname "$0")/../bin/check.sh"',
    });
    put(join(userHome, ".gitconfig"), "[core] hooksPath = build/hooks # of every repository");
    put(join(dir, ".git/more"), '[core]\n\thooksPath = "conf/link"\n[filter "f"]\n\tclean = python bin/clean.py');
    git(dir, "config", "core.hooksPath", ".husky/_");
    git(dir, "config", "include.path", "more");
    symlinkSync("../real/hooks", join(dir, "conf/link"));
    mkdirSync(join(dir, ".git/hooks"), { recursive: true });
    symlinkSync("../../tools/linked-hook", join(dir, ".git/hooks/pre-commit"));
    const before = readdirSync(dir);
    const box = await open();
    renameSync(put(join(dir, "tools/saved"), ""), join(dir, "tools/linked-hook"));

    const hooks = [...scripts, ".husky/pre-commit", ".husky/_/h", "build/hooks/pre-commit", "conf/link/post-merge"];
    const swaps = moves("tools", "build", "conf", "conf/link", "real", ".husky");
    assert.equal(await box.output(allowed(...rewrites(...hooks), ...swaps)), "");
    await box.output("echo x >bin/other && touch new real/new");
    assert.equal(faultOf(box), undefined);
    await close(box);
    assert.deepEqual(readdirSync(dir), [...before, "holdfast.yaml", "new"].sort());
  },

  async "a default seat cannot swap a link to hooks at the top of its folder"({ open, dir }) {
    commitFiles(dir, { "tools/hooks/pre-commit": "", file: "", "src/file": "" });
    symlinkSync("tools/hooks", join(dir, ".githooks"));
    git(dir, "config", "core.hooksPath", ".githooks");
    const { output } = await open();
    assert.equal(await output(allowed("rm .githooks", ...rewrites(".githooks/pre-commit", ".git/config"))), "");
    await output("echo x >file && touch src/new tools/new");
  },

  async "a default seat writes no configuration that the user's git includes"({ open, dir, userHome }) {
    commitFiles(dir, { "conf/first": '[includeIf "onbranch:later"]\npath = second', "dotfiles/gitconfig": "" });
    symlinkSync(join(dir, "dotfiles/gitconfig"), join(userHome, ".gitconfig"));
    for (const path of ["../conf/first", "../.gitconfig.local", "../new/file"]) {
      git(dir, "config", "--add", "include.path", path);
    }
    const box = await open();
    const files = ["conf/first", "conf/second", ".gitconfig.local", "new/file", "dotfiles/gitconfig"];
    assert.equal(await box.output(allowed(...rewrites(...files), ...moves("conf", "new"))), "");
    await close(box);
    assert.equal(git(dir, "status", "--short"), "?? holdfast.yaml");
  },

  async "a default seat steers no submodule, whether checked out, nested, absent or unlisted"({ open, dir, scratch }) {
    const [inner, outer] = [join(scratch, "inner"), join(scratch, "outer")];
    for (const top of [inner, outer, dir]) commitFiles(top, { file: "" });
    for (const name of ["in", "out"]) submodule(outer, "add", inner, name);
    commitFiles(outer, {});
    for (const name of ["lib/outer", "empty", "gone"]) submodule(dir, "add", outer, name);
    submodule(join(dir, "lib/outer"), "update", "--init", "in");
    commitFiles(join(dir, "unlisted"), { file: "" });
    git(join(dir, "unlisted"), "config", "core.hooksPath", "hooks");
    git(dir, "-c", "advice.addEmbeddedRepo=false", "add", "--no-warn-embedded-repo", "unlisted");
    commitFiles(dir, {});
    submodule(dir, "deinit", "empty", "gone");
    rmSync(join(dir, "gone"), { recursive: true });
    const box = await open();

    const dotGits = ["lib/outer", "lib/outer/in", "lib/outer/out", "empty", "gone"].map((top) => `${top}/.git`);
    const files = [...dotGits, "unlisted/.git/config", "unlisted/hooks/post-checkout"];
    const swaps = moves("lib", "lib/outer", "lib/outer/out", "empty", "gone", "unlisted");
    assert.equal(await box.output(allowed(...rewrites(...files), ...swaps)), "");
    submodule(dir, "update", "--init", "--recursive", "empty", "gone", "lib/outer");
    assert.equal(await box.output(allowed(...rewrites(...files, "empty/in/.git"))), "");
    assert.equal(await box.output("echo x >lib/outer/file && git status --short lib"), "m lib/outer");
    assert.equal(faultOf(box), undefined);
  },

  async "a default seat cannot hide a path from its guards by closing a folder"({ open, dir }) {
    commitFiles(dir, { "tools/hooks/pre-commit": "" });
    git(dir, "config", "core.hooksPath", "tools/hooks");
    chmodSync(join(dir, "tools"), 0);
    const { output } = await open();
    assert.equal(await output(allowed("chmod 755 tools; echo x >tools/hooks/pre-commit")), "");
    chmodSync(join(dir, "tools"), 0o755);
  },

  async "a default seat's boot is ended when a guard lapses, or a new one is due"({ open, dir, scratch, userHome }) {
    commitFiles(join(scratch, "other"), { file: "" });
    commitFiles(dir, { "hooks/pre-commit": "" });
    git(dir, "config", "core.hooksPath", "hooks");
    const changes = [
      () => rmSync(join(dir, "hooks"), { recursive: true }),
      () => git(dir, "config", "core.hooksPath", "other-hooks"),
      () => put(join(userHome, ".gitconfig"), `[include] path = ${dir}/shared`),
      () => submodule(dir, "add", join(scratch, "other"), "lib"),
      () => renameSync(join(dir, ".git"), join(scratch, "moved")),
    ];
    for (const change of changes) {
      const box = await open();
      bootWatcher(box.sandbox.host.home, () => {})(holderOf(box));
      await box.output("true");
      change();
      await until(`the boot has ended after ${change}`, () => !isBootAlive(box.paths, BOOT));
      await close(box);
    }
  },
};
