import type { NamedFiles } from "../../../activities/approval/index.ts";
import type { Home } from "../../../activities/home/index.ts";
import type { ReadSource } from "../../../activities/plugins/index.ts";
import type { CallbackEntry, ForgeConfig, Plugins, Preset, SecretSource } from "../../../workflows/contract/index.ts";
import type { Diagnostics } from "../yaml/report.ts";
import type { PathOrigin } from "./paths.ts";

/** The home and the environment of the command that loads a fleet file. */
export interface LoadEnvironment {
  home: Home;
  env: NodeJS.ProcessEnv;
  /** In a cluster, working folders and mounts are on the session's host, and need not exist on this machine. */
  inCluster?: boolean;
}

export interface LoaderOptions extends LoadEnvironment {
  /** The fleet is only being validated, so its plugins may not write files or run programs while they load. */
  readOnly?: boolean;
  /** Records every file that the fleet names, for approval. The files are read only through it. */
  files: NamedFiles;
  /** Returns the approved bytes of a plugin's module. If this is absent, no plugin is loaded. */
  readModule?: ReadSource;
}

/** The fleet-wide state that the compilation of each session reads. */
export interface FleetContext extends LoaderOptions, PathOrigin {
  fleet: string;
  /** The fleet file, as the user named it. */
  file: string;
  /** The declared secrets, by name. A secret whose declaration has an error has no source. */
  secrets: ReadonlyMap<string, SecretSource | undefined>;
  /** `isIncomplete` says that a forge was left out because its entry has an error. */
  forges: { configs: readonly ForgeConfig[]; isIncomplete: boolean };
  plugins: FleetPlugins;
  /** Caches the presets that have been read, by path. A preset that has an error has no value. */
  presets: Map<string, Preset | undefined>;
  launchGapMs: number;
  report: Diagnostics;
}

export interface FleetPlugins {
  config?: Plugins;
  callbacks: readonly CallbackEntry[];
  /** A plugin was skipped or failed to load, so the backends and callbacks here may be incomplete. */
  isIncomplete: boolean;
}
