import type { LoggedCoverage, Scanner, ScannerLog } from "./scanners.ts";
import { sourceFiles } from "./source-files.ts";

const HIDING_SETTINGS = [".gitignore", ".ignore"];
const INPUTS = /(^|\/)(\.github\/workflows\/[^/]+|action|dependabot)\.ya?ml$/;

export const zizmor: Scanner = {
  program: "zizmor",
  tool: "zizmor",
  argv(args) {
    // Only its log tells of a file that it passed over, so where that is silenced it must fail instead.
    const strict = args.some((arg) => /^(-q+|--quiet)$/.test(arg)) && !args.includes("--strict-collection");
    return [
      "zizmor",
      "--offline",
      "--no-progress",
      "--format=sarif",
      ...(strict ? ["--strict-collection"] : []),
      ...args,
      "--",
      ".",
    ];
  },
  readLog,
  okExitCodes: [0],
  foundNothingToScan: ({ exitCode }) => exitCode === 3,
  sources: /^\.github\/workflows\/[^/]+\.ya?ml$/,
  settings: [...HIDING_SETTINGS, "zizmor.yml", "zizmor.yaml"],
  hidingSettings: HIDING_SETTINGS,
};

/** Its warning of a file that does not parse has no path. But it names each file that it has audited. */
function readLog({ log, workspace }: ScannerLog): LoggedCoverage {
  if (!/^ *WARN .*failed to (parse|validate|load)/m.test(log)) return { unanalysed: [] };
  const audited = new Set(
    [...log.matchAll(/^ *INFO .{0,40} completed (?:\.\/|\/holdfast\/workspace\/)?(.+)$/gm)].map(([, path]) => path),
  );
  return { unanalysed: [...sourceFiles(workspace)].filter((path) => INPUTS.test(path) && !audited.has(path)) };
}
