import { InvalidArgumentError, Option } from "commander";
import { FINDING_STATUSES, isAtLeast, LEVELS, type Level } from "../../activities/findings/finding.ts";
import type { Finding } from "../index.ts";
import { EXIT } from "./exit-code.ts";

export const repoFlag = (): Option =>
  new Option("--repo <name>", "only this repository; can be repeated").argParser<string[]>((name, earlier = []) => [
    ...earlier,
    name,
  ]);

export const statusFlag = (): Option =>
  new Option("--status <status>", `only these, with commas between: ${FINDING_STATUSES.join(", ")}`).argParser<
    string[]
  >((text, earlier = []) => {
    const statuses = text.split(",");
    if (statuses.every((status) => FINDING_STATUSES.some((known) => known === status)))
      return [...earlier, ...statuses];
    throw new InvalidArgumentError(`Allowed choices are ${FINDING_STATUSES.join(", ")}.`);
  });

export const failOnFlag = (): Option =>
  new Option("--fail-on <level>", "exit 4 where a finding is at or above this level").choices(LEVELS);

/** A fixed or suppressed finding fails nothing, also where `--status` shows it. */
export function exitCodeOfFindings(findings: readonly Finding[], failOn: Level | undefined): number {
  const standing = findings.filter(({ status }) => status === "new" || status === "open");
  return failOn && standing.some(({ level }) => isAtLeast(level, failOn)) ? EXIT.findings : EXIT.done;
}
