import type { Scanner } from "./scanner.ts";

const HIDING_SETTINGS = [".oxlintrc.json", ".oxlintrc.jsonc", "oxlint.config.ts", ".eslintignore"];

export const oxlint: Scanner = {
  program: "oxlint",
  tool: "oxlint",
  argv: (args) => ["oxlint", "--format", "sarif", ...args, "."],
  okExitCodes: [0, 1],
  // oxlint also exits 1 for errors in the code and for a broken configuration, so only its output tells the cases
  // apart.
  foundNothingToScan: ({ exitCode, stdout }) => exitCode === 1 && stdout.startsWith("No files found to lint"),
  sources: /(?<!\.min)\.[cm]?[jt]sx?$/,
  settings: [...HIDING_SETTINGS, "oxlint.config.*", ".gitignore"],
  hidingSettings: HIDING_SETTINGS,
  runsRepositoryCode: true,
};
