import type { Command } from "commander";

/** The groups of `--help`, with each command's examples. An example leaves out the leading `holdfast`. */
export const HELP_GROUPS: Record<string, Record<string, readonly string[]>> = {
  "The fleet:": {
    init: ["init", "init --fleet acme"],
    check: ["check", "check -f staging.yaml"],
    up: ["up", "up --dry-run", "up reviewer --restart"],
    down: ["down", "down reviewer"],
    rm: ["rm reviewer", "rm reviewer web --yes"],
    ps: ["ps --watch", "ps --all --json"],
  },
  "A seat:": {
    attach: ["attach reviewer"],
    logs: ["logs reviewer --follow", "logs lint/api"],
    exec: ["exec reviewer -- git status", "exec reviewer -- sh"],
    send: [
      'send reviewer "Run the tests" --wait',
      "send reviewer - < task.md",
      'send reviewer "Fix the build" --until "npm test"',
    ],
    messages: ["messages reviewer --last 3", "messages reviewer --withdraw ID"],
    interrupt: ["interrupt reviewer"],
    diff: ["diff reviewer", "diff reviewer --stat"],
    fork: ["fork reviewer second-opinion"],
  },
  "Decisions and events:": {
    decisions: ["decisions", "decisions --all --json"],
    "approve-fresh": ['approve-fresh reviewer --note "nothing of value was lost"'],
    decide: [
      "decide reviewer retry",
      "decide reviewer allow --decision ID",
      'decide lead answer --note "Use PostgreSQL"',
      "decide reviewer token < token.txt",
      "decide lint/api publish",
    ],
    events: ["events reviewer", "events --follow --json"],
  },
  "Scans:": {
    scan: [
      "scan lint",
      "scan --scanner oxlint .",
      "scan lint --ref HEAD --base main --new-only --fail-on high",
      "scan lint --format sarif > lint.sarif",
    ],
    runs: ["runs", "runs RUN_ID"],
    cancel: ["cancel RUN_ID"],
    schedules: ["schedules", "schedules pause lint"],
    findings: [
      "findings --status new",
      "findings --since 3d --severity high",
      "findings --group-by rule",
      "findings lint --format sarif > lint.sarif",
    ],
    suppress: ['suppress 3f9a1c20 --reason "generated code"', "suppress 3f9a1c20 --undo"],
  },
  "Fixes:": {
    fix: ["fix lint --dry-run", "fix lint", "fix lint --repo api", "fix lint --finding 3f9a1c20"],
    fixes: ["fixes", "fixes lint/api", "fixes FIX_ID --patch > fix.patch"],
  },
  "This machine:": {
    dashboard: ["dashboard"],
    agents: ["agents"],
    doctor: ["doctor"],
    gc: ["gc --dry-run", "gc --older-than 7d", "gc --forget old-lint"],
    engine: ["engine status", "engine install", "engine start --metrics 9464"],
    worker: ["worker --name box-2 --label gpu"],
    completion: [
      "completion bash > ~/.local/share/bash-completion/completions/holdfast",
      "completion zsh > ~/.zfunc/_holdfast",
      "completion fish > ~/.config/fish/completions/holdfast.fish",
    ],
  },
};

const EXIT_CODES = `
Exit codes:
  0 done   1 failed   2 bad usage or fleet file   3 a decision waits
  4 findings at or above --fail-on`;

const formatExamples = (lines: readonly string[]): string =>
  `\nExamples:\n${lines.map((line) => `  holdfast ${line}`).join("\n")}`;

export function addHelp(program: Command): void {
  program.commandsGroup("This machine:").helpCommand("help [command]", "show a command's flags and examples");
  program.addHelpText("after", formatExamples(["init", "up", "scan --scanner oxlint .", "help up"]));
  program.addHelpText("after", EXIT_CODES);
  for (const [group, members] of Object.entries(HELP_GROUPS)) {
    for (const command of program.commands) {
      const lines = members[command.name()];
      if (lines) command.helpGroup(group).addHelpText("after", formatExamples(lines));
    }
  }
}
