// The `fix` workflow (one repository of a fix run) and the `check` workflow (one clean sandbox of its verification):
// their inputs, their activities, and the record that a fix leaves in its run.

import type { ChangedFile } from "./activities.ts";
import type { ConfigRef, NotifySeverity } from "./config.ts";
import type { Plan } from "./plan.ts";
import type { Check, Checkout, FinishedJob, RepoEnding, ScanInput, ScanTarget } from "./scans.ts";

/** The argument of the `fix` workflow. Its `plan` is the fixer's. */
export interface FixInput extends ScanInput {
  checks: { scanner: Plan; verifier?: Plan };
  attempts: number;
}

/** The argument of the `check` workflow. */
export interface CheckInput extends ScanInput {
  check: Check;
}

/** `rejected` is a judgement of the code, and `error` says why, for the fixer. `failed` means that none was reached. */
export interface Verdict extends RepoEnding {
  outcome: "verified" | "rejected" | "failed";
  /** The check's own setup or program broke down, so the cause of a rejection may be an outage and not the code. */
  isDoubtful?: true;
}

/** What is to become of a verified patch. */
export type PublishMove = RepoEnding | { do: "publish" } | { do: "ask"; question: string };

/** What the `fix` and `check` workflows ask of a host, in addition to the activities of a scan's session. */
export interface FixActivities {
  /**
   * Chooses the findings and the commit, and fills the fixer's workspace. If the fixer is not needed, returns
   * `isVerified` for an earlier patch that is taken over, or else records an outcome and returns that. With `hasPatch`,
   * it has taken over a patch whose checks never finished.
   */
  openFix(target: ScanTarget): Promise<(Checkout & { hasPatch?: boolean }) | RepoEnding | { isVerified: true }>;
  /**
   * Hands the fixer the selected findings that the base still has, and why its last patch was rejected, if it was. If
   * the base has none of them, records and returns that outcome.
   */
  briefFixer(target: ScanTarget & { attempt: number; rejection?: string }): Promise<RepoEnding | null>;
  /** Takes the patch out of the fixer's sandbox, stores it as a commit, and applies the rules that need no sandbox. */
  takePatch(target: ScanTarget & FinishedJob & { attempt: number }): Promise<Verdict>;
  checkOutForCheck(target: ScanTarget): Promise<Checkout>;
  /** The last check that a patch passes marks it as verified. */
  judgeCheck(target: ScanTarget & FinishedJob): Promise<Verdict>;
  /** Records a rejection, a discard or a timeout, and remembers it so that a scheduled run does not try again. */
  recordRefusal(target: ScanTarget & RepoEnding): Promise<RepoEnding>;
  /** If the patch is only to be kept, records and returns that outcome. */
  planPublishing(target: ScanTarget): Promise<PublishMove>;
  /** Records a person's consent, so that a patch that has to wait is not asked about again. */
  recordApproval(target: ScanTarget): Promise<void>;
  /** Pushes the verified commit, opens or updates its pull request, and records the outcome. */
  publishFix(target: ScanTarget): Promise<RepoEnding>;
}

/** A finding as a fix's record, its decision and its pull request show it. All its text is untrusted. */
export interface FixedFinding {
  id: string;
  rule: string;
  severity: NotifySeverity;
  message: string;
  path: string | null;
  line: number | null;
  helpUri: string | null;
  isSecurity: boolean;
}

/** What the store keeps of one repository's fix, beside its result in the run. */
export interface FixRecord {
  /** The id of the fix's session. */
  id: string;
  /** The commit that the patch applies to. */
  base: string;
  /** A digest of the base, the selected findings, and the definitions of the scan and its `fix`. */
  basis: string;
  /** The ids of the findings that the fixer was asked to fix. */
  selected: string[];
  /** Files with a declined or suppressed finding, and no selected one. A command's changes to these are dropped. */
  declinedPaths?: string[];
  /** How often the fixer has finished. */
  attempts?: number;
  /** The fixer's latest patch. One that holds a secret is not kept. */
  patch?: FixPatch;
  /** Set once a person has chosen `publish`. */
  isApproved?: true;
  /** The id of the earlier fix whose patch this one has taken over. */
  takenFrom?: string;
}

export interface FixPatch {
  /** Counts from 1. */
  attempt: number;
  /** The patch as a commit on top of the base. The same base, patch and `committedAt` always give the same commit. */
  commit: string;
  committedAt: string;
  files: ChangedFile[];
  /** Sentences that say why a person must read the patch before it is published. */
  cautions: string[];
  /** The patch was rejected for its content, and so never checked. */
  breaksRules?: true;
  /** The findings that the scanner no longer reports with the patch, selected or not. */
  fixed: FixedFinding[];
  /** Set once every check has passed. */
  verified?: {
    /** The scanner's name and version, as its report gives them. */
    scanner: string;
    /** The `verify` command as it was written. Null if the scan has none. */
    command: string | null;
  };
}

/** The sessions of a fix are configured inside their scan's configuration, and are named by a suffix to its ref. */
export const FIX_PARTS = ["fixer", "verifier"] as const;

export type FixPart = (typeof FIX_PARTS)[number];

export const fixPartRef = (scan: ConfigRef, part: FixPart): ConfigRef => `${scan}#${part}`;

export function parseConfigRef(ref: ConfigRef): { stored: ConfigRef; part?: FixPart } {
  const [stored = "", suffix] = ref.split("#");
  return { stored, part: FIX_PARTS.find((part) => part === suffix) };
}
