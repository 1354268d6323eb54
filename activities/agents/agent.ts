import type { Existence } from "../../workflows/contract/activities.ts";
import type { Argv } from "../../workflows/contract/config.ts";
import type { AgentTraits } from "../../workflows/contract/plan.ts";

/** A conversation in an app's listing. */
export interface ListedConversation {
  id: string;
  /** Epoch milliseconds. */
  created: number;
  directory?: string;
}

/** Runs a short command in the sandbox, with the agent's environment. The code is null where it did not finish. */
export type RunProbe = (argv: Argv) => Promise<{ code: number | null; stdout: string | null }>;

/** What a session runs, be it an agent, a scanner or a plain command. */
export interface Agent {
  traits: AgentTraits;
  /** The program that must be installed. */
  program: string;
  /** The form of its tokens, where it can resume. */
  idPattern?: string;
  /** Where the app lets Holdfast name a new conversation. */
  newToken?(): string;
  command(how: { resume: boolean; token: string | null }): Argv;
  exists?(run: RunProbe, token: string): Promise<Existence>;
  /** Gives nothing where the listing does not work. */
  list?(run: RunProbe): Promise<ListedConversation[] | undefined>;
}
