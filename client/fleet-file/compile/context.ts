import type { Home } from "../../../activities/host/home.ts";
import type { Preset, SecretSource } from "../../../workflows/contract/config.ts";
import type { Origin } from "../paths.ts";
import type { Report } from "../report.ts";
import type { FleetPlugins } from "./plugins.ts";
import type { ProtectedFiles } from "./protected-files.ts";

/** Who loads the file. */
export interface Caller {
  home: Home;
  env: NodeJS.ProcessEnv;
  /** Folders to work in and mounts are then on a host, and need not be on this machine. */
  inCluster?: boolean;
  /** The fleet is only to be validated, so its plugins may change nothing as they load. */
  readOnly?: boolean;
}

/** What all sessions of a fleet are compiled against. */
export interface FleetContext extends Caller, Origin {
  fleet: string;
  /** The fleet file, as the user named it. */
  file: string;
  /** A secret whose declaration has a fault is here without a source. */
  secrets: ReadonlyMap<string, SecretSource | undefined>;
  plugins: FleetPlugins;
  /** Those that have been read, by path. One that has a fault is here without a value. */
  presets: Map<string, Preset | undefined>;
  launchGapMs: number;
  protectedFiles: ProtectedFiles;
  report: Report;
}
