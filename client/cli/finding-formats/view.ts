import type { Tool } from "../../../activities/findings/finding.ts";

/** A repository whose findings are listed, also where it has none. */
export interface ListedRepo {
  scan: string;
  repo: string;
  tools: readonly Tool[];
  /** Why its list may be incomplete. */
  failure?: string;
}

/** What a format may need to know beside the findings. */
export interface View {
  repos?: readonly ListedRepo[];
  /** Names the filters, where they leave out findings that stand or add ones that do not. */
  filter?: string;
  /** Why repositories are missing from the list. */
  failure?: string;
  /** Prints each rule's whole help. */
  showsHelp?: boolean;
  /** In columns. By default that of the terminal. */
  width?: number;
  onWarning?(warning: string): void;
}
