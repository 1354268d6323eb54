import { addModule } from "../../../activities/approval/index.ts";
import { digest } from "../../../activities/platform/index.ts";
import { isNodePermissionError, runPluginTask } from "../../../activities/plugins/index.ts";
import { BUILT_IN_BACKENDS } from "../../../activities/sandbox/index.ts";
import type { PluginRegistrations, SetupStep } from "../../../workflows/contract/index.ts";
import { engineEnvironment } from "../../engine/environment.ts";
import { didYouMean } from "../schema/check.ts";
import type { YamlNode } from "../yaml/report.ts";
import type { FleetPlugins, LoaderOptions } from "./context.ts";
import { absolutePath, namedPath, type PathOrigin } from "./paths.ts";

/** Loads the plugins in a process of their own, as the worker will, to learn what they register. No callback runs. */
export async function loadPlugins(
  list: YamlNode,
  origin: PathOrigin,
  { readOnly, readModule, files: named }: LoaderOptions,
): Promise<FleetPlugins> {
  const written: unknown[] = Array.isArray(list.value) ? list.value : [];
  const paths = written.map((path, index) =>
    typeof path === "string" ? namedPath(absolutePath(path, origin), "file", list.at(index), named) : undefined,
  );
  if (paths.length === 0 || paths.includes(undefined)) return { callbacks: [], isIncomplete: paths.length > 0 };

  const files = [...new Set(paths.filter((path) => path !== undefined))];
  for (const file of files) addModule(named, file);
  if (!readModule) return { callbacks: [], isIncomplete: true };
  const cwd = origin.baseDir;
  const sources = new Map<string, Buffer>();
  const readSource = async (path: string): Promise<Buffer> => {
    const source = await readModule(path);
    sources.set(path, source);
    return source;
  };
  const result = await runPluginTask<PluginRegistrations>(
    { files, cwd },
    { do: "list" },
    { env: engineEnvironment(origin.env), readOnly, readSource },
  );
  if (!result.ok) {
    const index = Math.max(0, paths.indexOf(result.loading ?? ""));
    const plugin = `the plugin ${written[index]}`;
    if (readOnly && isNodePermissionError(result.error)) {
      list
        .at(index)
        .warn(
          `${plugin} was not checked: it writes a file or runs a program as it loads, which only up and scan allow`,
        );
    } else list.at(index).error(`${plugin} does not load: ${result.error}`);
    return { callbacks: [], isIncomplete: true };
  }
  const imports = [...sources.keys()].sort();
  const scripts = imports.filter((path) => files.includes(path) || !/\/node_modules\/|\.(json|node)$/.test(path));
  const backends = result.value.backends.filter(({ name }) => !BUILT_IN_BACKENDS.includes(name));
  const config = { files, cwd, backends, digest: digest(scripts.map((file) => String(sources.get(file)))), imports };
  const { callbacks, tools } = result.value;
  return { config: tools.length > 0 ? { ...config, tools } : config, callbacks, isIncomplete: false };
}

/** Returns the plugins' setup callbacks as steps, which run after the steps that the fleet file declares. */
export function callbackSteps({ callbacks }: FleetPlugins, own: readonly SetupStep[]): SetupStep[] {
  return callbacks.map(({ name, digest, ...options }) => ({
    ...options,
    name: own.some((step) => step.name === name) ? `${name} (plugin)` : name,
    callback: { name, digest },
    argv: [],
    secrets: [],
    once: "sandbox",
    background: false,
    needs: [],
  }));
}

export function checkBackend(name: string, node: YamlNode, { config, isIncomplete }: FleetPlugins): void {
  const known = [...BUILT_IN_BACKENDS, ...(config?.backends ?? []).map((backend) => backend.name)];
  if (isIncomplete || known.includes(name)) return;
  node.error(`expected one of ${known.join(", ")}, got "${name}"${didYouMean(name, known)}`);
}
