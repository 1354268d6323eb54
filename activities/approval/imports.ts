// The files that a JavaScript or Python script may load, as far as its text tells.

import { existsSync, readdirSync } from "node:fs";
import { createRequire } from "node:module";
import { basename, dirname, isAbsolute, join, resolve } from "node:path";
import { isInPythonLibrary } from "./python-library.ts";

const JS_IMPORT = /\b(?:from|import|require)\s*\(?\s*["'`]([^"'`\s]+)["'`]/g;
const PYTHON_IMPORT = /(?:^|[;:])[ \t]*(?:from[ \t]+([\w.]+)[ \t]+)?import[ \t]+(\([^)]*\)|[\w.,* \t]+)/gm;
const PYTHON_FILE = /^(\w+)\.(py|pyc|(.*\.)?so)$/;

export function javaScriptImports(text: string, file: string): string[] {
  return [...text.matchAll(JS_IMPORT)].flatMap(([, name = ""]) => {
    // The path as it is written too, since resolving it follows links, and fails while the file is absent.
    const written = name.startsWith(".") ? [resolve(dirname(file), name)] : [];
    try {
      return [...written, createRequire(file).resolve(name)].filter(isAbsolute);
    } catch {
      return written;
    }
  });
}

/**
 * Python looks in `root`, the folder of the first script, before anywhere else. It does so too for what its library
 * and installed packages import. Text from the command line has no `file`.
 */
export function pythonImports(text: string, root: string, file?: string): string[] {
  const modules = [...text.matchAll(PYTHON_IMPORT)].flatMap(([, from, names = ""]) =>
    names
      .replace(/#.*|[()*]/g, "")
      .split(",")
      .map((name) => `${from ? `${from}.` : ""}${name.trim().split(/\s/)[0]}`),
  );
  const beside = namesIn(root).flatMap((name) => pythonModuleAt(join(root, name)) ?? []);
  const hasPackages = modules.some((module) => {
    const [top = ""] = module.split(".");
    return top !== "" && !isInPythonLibrary(top) && !beside.includes(top);
  });
  // A script's copy sees only the modules that were checked, so what its packages import need not be known.
  const mayImportAny = /\b(import_module|__import__|runpy)\b/.test(text) || (hasPackages && file === undefined);
  const unnamed = beside.filter((name) => mayImportAny || isInPythonLibrary(name));
  // `pickle` and `copy` try this one, whose folders need no `__init__.py`.
  if (existsSync(join(root, "org"))) unnamed.push("org.python.core");
  const imported = [...modules, ...unnamed].flatMap((module) => {
    const dots = /^\.*/.exec(module)?.[0].length ?? 0;
    const folder = dots > 0 && file ? resolve(file, "../".repeat(dots)) : root;
    const parts = module.split(".").filter(Boolean);
    return parts.flatMap((_, index) => filesOfModule(join(folder, ...parts.slice(0, index + 1))));
  });
  const quoted = [...text.matchAll(/["']([\w./-]+\.py)["']/g)].map(([, name = ""]) => resolve(root, name));
  return [...imported, ...quoted];
}

/** The name by which Python would import this file or folder. */
export function pythonModuleAt(path: string): string | undefined {
  const isPackage = (): boolean => namesIn(path).some((name) => PYTHON_FILE.exec(name)?.[1] === "__init__");
  return (
    PYTHON_FILE.exec(basename(path))?.[1] ?? (/^\w+$/.test(basename(path)) && isPackage() ? basename(path) : undefined)
  );
}

function filesOfModule(stem: string): string[] {
  return [stem, join(stem, "__init__"), join(stem, "__main__")].flatMap((each) => [
    `${each}.py`,
    ...namesIn(dirname(each))
      .filter((name) => PYTHON_FILE.exec(name)?.[1] === basename(each) && !name.endsWith(".py"))
      .map((name) => join(dirname(each), name)),
  ]);
}

function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder);
  } catch {
    return [];
  }
}
