import { Session } from "node:inspector";
import { isAbsolute } from "node:path";
import { fileURLToPath } from "node:url";

/** Notes each module that this process loads from now on, by `import` or `require`. Packages are left out. */
export function watchImports(): () => string[] {
  const paths = new Set<string>();
  // Inside this process only: no port is opened.
  const inspector = new Session();
  let isListening = false;
  inspector.connect();
  inspector.on("Debugger.scriptParsed", ({ params: { url } }) => {
    const path = url.startsWith("file:") ? fileURLToPath(url) : url;
    if (isListening && isAbsolute(path) && !path.includes("/node_modules/")) paths.add(path);
  });
  // This first tells of all that was loaded before.
  inspector.post("Debugger.enable");
  isListening = true;
  return () => [...paths];
}
