import type { Scanner } from "./scanners.ts";

const HIDING_SETTINGS = [".gitignore", ".ignore"];

export const zizmor: Scanner = {
  program: "zizmor",
  // Unless strict, it passes over a workflow that does not parse, whose findings would then count as fixed.
  argv: (args) => ["zizmor", "--offline", "--no-progress", "--strict-collection", "--format=sarif", ...args, "--", "."],
  okExitCodes: [0],
  foundNothingToScan: ({ exitCode }) => exitCode === 3,
  sources: /^\.github\/workflows\/[^/]+\.ya?ml$/,
  settings: [...HIDING_SETTINGS, "zizmor.yml", "zizmor.yaml"],
  hidingSettings: HIDING_SETTINGS,
};
