import type { Scanner } from "./scanners.ts";

const HIDING_SETTINGS = ["ruff.toml", ".ruff.toml", "pyproject.toml"];

export const ruff: Scanner = {
  program: "ruff",
  tool: "ruff",
  // With `fix` or `fix-only` in a repository's settings it would mend the source, and report only what is left.
  argv: (args) => ["ruff", "check", "--no-cache", "--no-fix", "--no-fix-only", "--output-format=sarif", ...args, "."],
  okExitCodes: [0, 1],
  foundNothingToScan: ({ exitCode, stderr }) => exitCode === 0 && stderr.includes("No Python files found"),
  sources: /\.pyi?$/,
  settings: [...HIDING_SETTINGS, ".gitignore", ".ignore"],
  hidingSettings: HIDING_SETTINGS,
};
