import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { exportBranch, readChanges } from "../../../activities/clones/index.ts";
import { destroySandbox } from "../../../activities/sandbox/index.ts";
import { serveOverHttp } from "../../support/git-servers.ts";
import { commitFiles, git } from "../../support/repositories.ts";
import { commitOf } from "../../workflows/seat/clones/project.ts";
import { createFamily } from "./family.ts";

const MERGE = "git merge -q --no-edit";
const FORGET = "git reflog expire --expire=now --all; git gc -q --prune=now";

test("a child begins at its parent's HEAD as of the call, and gets only its commits", async () => {
  const { onHost, lead, spawn, reply, unsavedWork } = await createFamily();
  const parent = await lead();
  const head = await parent.sh(`git switch -q --detach; ${commitOf("plan")}; git rev-parse HEAD`);
  await parent.sh("echo s3cr3t | tee draft .env .git/hooks/pre-commit; git stash -qu; git config a.b s3cr3t; : >draft");
  const { remark, prepare, boot } = await spawn(parent);
  expect(remark).toMatch(new RegExp(`your HEAD, ${head.slice(0, 12)}.*uncommitted changes were left behind`));
  const stashed = await parent.sh(`git rev-parse stash; git stash clear; git commit -q --amend -m other; ${FORGET}`);
  expect(await prepare()).toBe(remark);
  onHost(commitOf("later"));

  const child = await boot();
  expect(await child.sh("git rev-parse HEAD @{upstream}; git status -s; git fsck")).toBe(
    `${head}\n${onHost("git rev-parse main")}`,
  );
  expect(await child.sh(`ls; grep -rl s3cr3t . || ! git cat-file -e ${stashed}`)).toBe("file\nplan\nteam.yaml");
  expect(readdirSync(child.paths.inbox)).not.toContain("hand-over");
  expect(await unsavedWork(child)).toBeNull();
  expect(await reply(child, parent)).toMatchObject({
    commit: head,
    remark: "It has made no commit of its own, so there is nothing to merge.",
  });

  await child.sh(`${commitOf("work")}; : >unfinished`);
  expect((await readChanges(child, 10_000)).files.map(({ path }) => path)).toEqual(["unfinished", "work"]);
  expect(await reply(child, parent)).toMatchObject({
    branch: "holdfast/kid",
    fetch: "git fetch origin holdfast/kid",
    remark: "It has uncommitted changes, which are not on the branch. To get them, ask it to commit.",
  });
  await parent.sh(`git fetch -q origin holdfast/kid && ${MERGE} FETCH_HEAD && test -e work`);
  await child.sh(commitOf("more"));
  await reply(child, parent);
  await parent.sh(`git fetch -q origin && ${MERGE} origin/holdfast/kid && test -e more`);
});

test("a child's start survives the loss of the branches that its parent built on", async () => {
  const { onHost, lead, spawn } = await createFamily();
  onHost(`git switch -qc topic; ${commitOf("topic")}`);
  const parent = await lead();
  const head = await parent.sh(`${commitOf("plan")}; git rev-parse HEAD`);
  await exportBranch(parent);
  const { boot } = await spawn(parent);
  onHost(`git switch -q main; git branch -D topic holdfast/lead; ${FORGET}`);
  expect(await (await boot()).sh("git fsck; git rev-parse HEAD; cat topic")).toBe(`${head}\ntopic`);
});

test("the reply says where the work is if its export is deferred, overtaken or has failed", async () => {
  const { onHost, lead, spawn, reply } = await createFamily();
  const parent = await lead();
  const child = await (await spawn(parent)).boot();
  const expectFetchable = async (expected: object) => {
    const offer = await reply(child, parent);
    expect(offer).toMatchObject(expected);
    expect(await parent.sh(`${offer.fetch}; git rev-parse FETCH_HEAD`)).toBe(await child.sh("git rev-parse HEAD"));
  };
  await reply(child, parent);
  onHost("git switch -q holdfast/kid");
  await child.sh(commitOf("one"));
  await expectFetchable({ branch: "holdfast/kid@next", remark: expect.stringContaining("checked out") });
  onHost("git switch -q main");
  await reply(child, parent);
  onHost("git merge -q holdfast/kid; git branch -qd holdfast/kid");
  await expectFetchable({ remark: expect.stringContaining("changed or deleted") });

  await child.sh("echo broken >.git/HEAD");
  expect(await reply(child, parent)).toMatchObject({ fault: expect.stringContaining("has not reached") });
  await expect(spawn(child, "grandchild")).rejects.toThrow("Git cannot read the HEAD of your clone");
});

test("a child takes no branch of the user's, of another seat or of an earlier child", async () => {
  const { dir, onHost, lead, spawn, reply } = await createFamily();
  onHost("git branch holdfast/folder/mine");
  const parent = await lead();
  const tips = new Map<string, string>();
  for (const name of ["kid", "kid", "folder", "a..lock"]) {
    const child = await (await spawn(parent, name)).boot();
    const tip = await child.sh(`${commitOf(`work-${tips.size}`)}; git rev-parse HEAD`);
    tips.set((await reply(child, parent)).branch, tip);
    await destroySandbox(child.paths);
  }
  expect(tips.size).toBe(4);
  for (const [branch, tip] of tips) expect(git(dir, "rev-parse", `refs/heads/${branch}`)).toBe(tip);
});

test("a child gets its parent's LFS files and submodule commits, and its own LFS files come back", async () => {
  const { dir, onHost, lead, spawn, reply, unsavedWork } = await createFamily();
  for (const name of ["lib", "gone"]) commitFiles(`${dir}-${name}`, { [name]: name });
  onHost(`for name in lib gone; do git -c protocol.file.allow=always submodule -q add ${dir}-$name $name; done`);
  onHost("git lfs track '*.dat'; git add -A; git commit -qm Setup");
  const parent = await lead();
  await parent.sh(`(cd lib; ${commitOf("newer")}); git init -q added; (cd added; ${commitOf("fresh")})`);
  await parent.sh("git rm -q --cached gone; rm -rf gone; git config -f .gitmodules submodule.added.path added");
  await parent.sh("echo draft >a.dat; git add -A; git commit -qm Draft; echo final >a.dat; git commit -qam Final");

  const child = await (await spawn(parent)).boot();
  expect(await child.sh("cat a.dat lib/newer added/fresh; git status -s; ! test -e gone")).toBe("final\nnewer\nfresh");
  expect(await unsavedWork(child)).toBeNull();
  await child.sh(`${commitOf("b.dat")}; cd lib; ${commitOf("inner")}; cd ..; git commit -qam Bump`);
  const offer = await reply(child, parent);
  expect(offer).toMatchObject({ remark: "It has commits in a submodule, which do not come with the branch." });
  expect(await parent.sh(`${offer.fetch} && ${MERGE} FETCH_HEAD; cat b.dat`)).toBe("b.dat");
  expect(onHost("git show holdfast/kid~3:a.dat | git lfs smudge")).toBe("draft");
});

test("with a URL, the branch comes as a bundle, and counts as unsaved until the parent has merged it", async () => {
  const { dir, onHost, lead, spawn, reply, unsavedWork } = await createFamily();
  onHost(commitOf("pushed"));
  const server = await serveOverHttp(dir);
  const parent = await lead({ repo: `http://${server.address}/api.git` });
  const head = await parent.sh(`git lfs track '*.dat' >&2; git add -A; ${commitOf("a.dat")}; git rev-parse HEAD`);
  const { boot } = await spawn(parent);
  onHost("git commit -q --amend -m rewritten");
  const refs = onHost("git for-each-ref");

  const child = await boot();
  expect(await child.sh("git fsck; git rev-parse HEAD; cat a.dat")).toBe(`${head}\na.dat`);
  expect(await unsavedWork(child)).toBeNull();
  expect(await parent.sh(`${(await reply(child, parent)).fetch}; git rev-parse FETCH_HEAD`)).toBe(head);

  await child.sh(commitOf("b.dat"));
  const grandchild = await (await spawn(child, "grandchild")).boot();
  await grandchild.sh(commitOf("deep"));
  await child.sh(`${(await reply(grandchild, child)).fetch} && ${MERGE} FETCH_HEAD`);
  await parent.sh(`git commit -q --amend -m amended; ${(await reply(child, parent)).fetch}`);
  expect(await unsavedWork(child)).toBe("2 unpushed commits");
  expect(await parent.sh(`${MERGE} FETCH_HEAD; cat b.dat deep`)).toBe("b.dat\ndeep");
  expect(await Promise.all([grandchild, child].map(unsavedWork))).toEqual([null, null]);
  expect(await unsavedWork(parent)).toBe("5 unpushed commits");
  expect(onHost("git for-each-ref")).toBe(refs);
});

test("a parent in a folder of the repository merges its child's branch there", async () => {
  const { dir, lead, spawn, reply } = await createFamily();
  const parent = await lead({ dir: "." });
  const { remark, boot } = await spawn(parent);
  expect(remark).toContain(`a clone of ${dir}`);
  const child = await boot();
  await child.sh(commitOf("work"));
  await parent.sh(`${(await reply(child, parent)).fetch} && ${MERGE} FETCH_HEAD`);
  expect(existsSync(join(dir, "work"))).toBe(true);
});

test("a child in another repository gets nothing of its parent's, which can still fetch its branch", async () => {
  const { dir, onHost, lead, spawn, reply } = await createFamily();
  onHost(`git init -q ${dir}-other; cd ${dir}-other; ${commitOf("other")}`);
  const parent = await lead({}, { repo: `${dir}-other` });
  const { remark, boot } = await spawn(parent);
  expect(remark).toContain("has none of your files or commits");
  const child = await boot();
  expect(await child.sh(`${commitOf("work")}; ls`)).toBe("other\nwork");
  expect(await parent.sh(`${(await reply(child, parent)).fetch}; git ls-tree --name-only FETCH_HEAD`)).toBe(
    "other\nwork",
  );
});

test("a child with a dir has no branch", async () => {
  const { dir, lead, spawn, reply } = await createFamily();
  const parent = await lead({}, { dir: "." });
  const { remark, boot } = await spawn(parent);
  expect(remark).toContain(`It works in the folder ${dir}`);
  expect(await reply(await boot(), parent)).toMatchObject({ branch: "" });
});
