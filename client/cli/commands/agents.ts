import { plainText } from "../../../activities/host/plain-text.ts";
import type { AgentInfo } from "../../index.ts";
import { type AddCommand, action } from "../action.ts";
import { EXIT } from "../exit-code.ts";
import { type Cell, colors, indent, print, printJson, table } from "../output.ts";

export const agents: AddCommand = (program) =>
  program
    .command("agents")
    .description("list the agents and presets, and what each can do")
    .action(
      action(async ({ holdfast, json }) => {
        const all = await holdfast.agents();
        if (json) printJson(all);
        else {
          const header = ["AGENT", "STATUS", "RESUMES", "FORKS", "SCANS", "COST", "FROM"];
          print([table(header, all.map(rowOf)), ...all.flatMap(remarksOn)].join("\n\n"));
        }
        return EXIT.done;
      }),
    );

function rowOf({ name, file, usable, installed, resumeDeclared, forks, scans, reportsCost }: AgentInfo): Cell[] {
  const from = file ?? "built in";
  if (!usable) return [name, { text: "unusable", color: colors.red }, "-", "-", "-", "-", from];
  return [
    name,
    installed ? "usable" : { text: "not on PATH", color: colors.yellow },
    resumeDeclared ? "if a conversation was saved" : "no, launch-only",
    ...[forks, scans, reportsCost].map((can) => (can ? "yes" : "no")),
    from,
  ];
}

function remarksOn({ name, usable, reason, maintainer, limits, warnings }: AgentInfo): string[] {
  const lines = [...(reason === null ? [] : [reason]), ...limits.map((limit) => `Limit: ${limit}`), ...warnings];
  if (usable && maintainer !== null) lines.unshift(`Maintainer: ${maintainer}`);
  return lines.length > 0 ? [plainText(`${name}${usable ? "" : " is unusable"}:\n${indent(lines.join("\n"))}`)] : [];
}
