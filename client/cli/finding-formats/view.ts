import type { FindingFilters, ReportedRepo } from "../../index.ts";

/** A repository whose findings are listed, also where it has none. */
export interface ListedRepo extends Pick<ReportedRepo, "scan" | "name" | "tools"> {
  /** Why its list may be incomplete. */
  failure?: string;
}

/** What a format may need to know beside the findings. */
export interface View {
  repos?: readonly ListedRepo[];
  /** Those that chose the findings. */
  filters?: FindingFilters;
  /** Why repositories are missing from the list. */
  failure?: string;
  /** In columns. By default that of the terminal. */
  width?: number;
  onWarning?(warning: string): void;
}
