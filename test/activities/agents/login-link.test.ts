import { mkdtempSync, readdirSync, readFileSync, renameSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { mendLink } from "../../../activities/agents/login-link.ts";
import { scratchFolder } from "../../support/engine-home.ts";

const write = (path: string, token: string): void => writeFileSync(path, JSON.stringify({ token }));

function replace(path: string, token: string): void {
  write(`${path}.new`, token);
  renameSync(`${path}.new`, path);
}

function inMemory(): string {
  const folder = mkdtempSync("/dev/shm/holdfast-");
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return folder;
}

describe.each([
  ["on one file system", scratchFolder],
  ["on two", inMemory],
])("%s", (_, sharedFolder) => {
  function sharedLogin() {
    const folder = scratchFolder();
    const link = { file: join(folder, "auth"), shared: join(sharedFolder(), "auth"), note: join(folder, "note") };
    /** The user's token and the sandbox's, once they have been mended. */
    const mended = (): string[] => {
      mendLink(link);
      return [link.file, link.shared].map((path) => JSON.parse(readFileSync(path, "utf8")).token);
    };
    write(link.file, "first");
    mended();
    return { ...link, folder, mended };
  }

  test("a refresh on either side, in place or by a rename, reaches the other", () => {
    const { file, shared, folder, mended } = sharedLogin();
    for (const [turn, path] of [file, shared, shared, file].entries()) {
      for (const refresh of [replace, write]) {
        refresh(path, refresh.name + turn);
        expect(mended()).toEqual([refresh.name + turn, refresh.name + turn]);
      }
    }
    expect(readdirSync(folder)).toEqual(["auth", "note"]);
  });

  test("where both have changed the user's stands, and one that was moved aside is left alone", () => {
    const { file, shared, mended } = sharedLogin();
    renameSync(file, `${file}.work`);
    write(file, "other account");
    replace(shared, "refreshed");
    expect(mended()).toEqual(["other account", "other account"]);
    expect(readFileSync(`${file}.work`, "utf8")).toContain("first");
  });

  test.each<[string, (shared: string, elsewhere: string) => void]>([
    ["nothing", () => {}],
    ["half a file", (shared) => writeFileSync(shared, '{"tok')],
    ["a link", (shared, elsewhere) => symlinkSync(elsewhere, shared)],
  ])("a sandbox that leaves %s in its place gets the user's again", (_, leave) => {
    const { shared, folder, mended } = sharedLogin();
    write(join(folder, "elsewhere"), "private");
    rmSync(shared);
    leave(shared, join(folder, "elsewhere"));
    expect(mended()).toEqual(["first", "first"]);
  });

  test("when the user logs out, so do the sandboxes", () => {
    const link = sharedLogin();
    rmSync(link.file);
    mendLink(link);
    expect(() => readFileSync(link.shared)).toThrow("ENOENT");
  });
});
