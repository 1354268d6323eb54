import { existsSync, lstatSync, mkdirSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import type { Login } from "../apps/app.ts";
import { hasContent } from "./home-files.ts";

/**
 * Points the app at the login files in the user's folder, and gives the variables that this takes. A login that was
 * made in the session's own home comes first, so that one who logs in through `attach` stays logged in.
 */
export function shareLogin(login: Login, home: string, userFolder: string | undefined): Record<string, string> {
  const folder = join(home, login.folder);
  const isLink = (path: string): boolean => lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink() ?? false;
  const variables: Record<string, string> = {};
  for (const name of login.files) {
    const own = join(folder, name);
    if (isLink(own) && !existsSync(own)) rmSync(own, { force: true });
    if (userFolder === undefined || existsSync(own) || !hasContent(join(userFolder, name))) continue;
    if (login.variable) {
      variables[login.variable] = userFolder;
    } else {
      mkdirSync(folder, { recursive: true, mode: 0o700 });
      symlinkSync(join(userFolder, name), own);
    }
  }
  return variables;
}
