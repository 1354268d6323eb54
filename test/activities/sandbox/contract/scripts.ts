/** A script that prints those of the paths that exist. */
export const seen = (...paths: string[]) => `for path in ${paths.join(" ")}; do [ ! -e "$path" ] || echo "$path"; done`;
/** A script that prints those of the commands that succeed. */
export const allowed = (...commands: string[]) =>
  commands.map((command) => `if (${command}) 2>/dev/null; then echo '${command}'; fi`).join("\n");
