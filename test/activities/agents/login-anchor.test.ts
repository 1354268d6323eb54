import { readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { open } from "node:fs/promises";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { mendAnchor } from "../../../activities/agents/login-anchor.ts";
import { scratchFolder } from "../../support/engine-home.ts";

async function sharedLogin() {
  const folder = scratchFolder();
  const [file, anchor] = [join(folder, "login"), join(folder, "anchor")];
  writeFileSync(file, "first");
  mendAnchor(file, anchor);
  // Like a mount, an open file stays with the file and not with its name.
  const handle = await open(file);
  onTestFinished(() => handle.close());
  return { folder, file, mounted: `/proc/self/fd/${handle.fd}`, mend: () => mendAnchor(file, anchor) };
}

test("a login that is refreshed by a rename reaches the sandbox, and the sandbox's refresh the user", async () => {
  const { folder, file, mounted, mend } = await sharedLogin();
  writeFileSync(`${file}.new`, "second");
  renameSync(`${file}.new`, file);
  mend();
  expect(readFileSync(mounted, "utf8")).toBe("second");
  writeFileSync(mounted, "third");
  expect(readFileSync(file, "utf8")).toBe("third");
  expect(readdirSync(folder)).toEqual(["anchor", "login"]);
});

test("logging out and in again is followed", async () => {
  const { file, mounted, mend } = await sharedLogin();
  rmSync(file);
  mend();
  expect(readFileSync(mounted, "utf8")).toBe("");
  writeFileSync(file, "again");
  mend();
  expect(readFileSync(mounted, "utf8")).toBe("again");
});

test("a login that the user moved aside is never overwritten", async () => {
  const { file, mend } = await sharedLogin();
  renameSync(file, `${file}.work`);
  mend();
  writeFileSync(file, "private");
  mend();
  expect([file, `${file}.work`].map((path) => readFileSync(path, "utf8"))).toEqual(["private", "first"]);
});
