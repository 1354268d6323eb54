import { readdirSync, readFileSync, renameSync, rmSync, symlinkSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { mirrorLogin } from "../../../activities/agents/login-mirror.ts";
import { scratchFolder } from "../../support/engine-home.ts";

const write = (path: string, token: string): void => writeFileSync(path, `"${token}"`);

function replace(path: string, token: string): void {
  write(`${path}.new`, token);
  renameSync(`${path}.new`, path);
}

function sharedLogin() {
  const folder = scratchFolder();
  const mirror = { file: join(folder, "auth"), shared: join(folder, "shared"), note: join(folder, "note") };
  /** The user's token and the sandbox's, after one more look. */
  const tokens = (): string[] => {
    mirrorLogin(mirror);
    return [mirror.file, mirror.shared].map((path) => readFileSync(path, "utf8").replaceAll('"', ""));
  };
  write(mirror.file, "first");
  tokens();
  return { ...mirror, folder, tokens };
}

test("a refresh on either side, in place or by a rename, reaches the other", () => {
  const { file, shared, folder, tokens } = sharedLogin();
  for (const [turn, path] of [file, shared, shared, file].entries()) {
    for (const refresh of [replace, write]) {
      refresh(path, refresh.name + turn);
      expect(tokens()).toEqual([refresh.name + turn, refresh.name + turn]);
    }
  }
  expect(readdirSync(folder)).toEqual(["auth", "note", "shared"]);
});

test("where both have changed, the user's stands", () => {
  const { file, shared, tokens } = sharedLogin();
  replace(file, "other account");
  replace(shared, "refreshed");
  expect(tokens()).toEqual(["other account", "other account"]);
});

test("half a file is waited for, and replaced once it is old", () => {
  const { shared, tokens } = sharedLogin();
  writeFileSync(shared, '"sec');
  expect(tokens()).toEqual(["first", "sec"]);
  utimesSync(shared, 0, 0);
  expect(tokens()).toEqual(["first", "first"]);
});

test("a sandbox that deletes its mirror, or leaves a link there, gets the user's login again", () => {
  const { shared, folder, tokens } = sharedLogin();
  rmSync(shared);
  expect(tokens()).toEqual(["first", "first"]);
  write(join(folder, "elsewhere"), "private");
  rmSync(shared);
  symlinkSync(join(folder, "elsewhere"), shared);
  expect(tokens()).toEqual(["first", "first"]);
});

test("when the user logs out, so do the sandboxes", () => {
  const mirror = sharedLogin();
  rmSync(mirror.file);
  mirrorLogin(mirror);
  expect(readdirSync(mirror.folder)).toEqual([]);
});
