import type { Backend } from "./backend.ts";

/** Runs on the host as the user. The workspace, home and environment are still the session's own. */
export const unsandboxed: Backend = {
  containsProcesses: false,
  foldersInside: ({ folders }) => folders,
  wrap: async (_spec, argv) => argv,
};
