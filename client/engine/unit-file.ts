export interface UnitSettings {
  /** Runs the `holdfast` command. */
  argv: readonly string[];
  env: NodeJS.ProcessEnv;
}

/** One word of a unit file, whatever it holds. systemd reads C's escapes inside quotes, and `%` as a specifier. */
const word = (text: string): string => JSON.stringify(text).replaceAll("%", "%%");

function commandLine([program = "", ...args]: readonly string[]): string {
  // Variables are expanded in a command's arguments, and nowhere else.
  return [word(program), ...args.map((arg) => word(arg).replaceAll("$", () => "$$"))].join(" ");
}

export const startLine = (argv: readonly string[]): string => `ExecStart=${commandLine(argv)} engine start`;

export function unitFile({ argv, env }: UnitSettings): string {
  const variables = Object.entries(env).map(([name, value]) => `Environment=${word(`${name}=${value}`)}`);
  return `# Written by \`holdfast engine install\`. To change it, use: systemctl --user edit
[Unit]
Description=Holdfast's engine

[Service]
# The engine has a supervisor of its own, which any holdfast command may have started.
Type=oneshot
RemainAfterExit=yes
${startLine(argv)}
ExecStop=${commandLine(argv)} engine stop
Restart=on-failure
RestartSec=10
# Sandboxes are in this unit's control group, and must outlive it and each other.
KillMode=process
OOMPolicy=continue
TasksMax=infinity
${variables.join("\n")}

[Install]
WantedBy=default.target
`;
}
