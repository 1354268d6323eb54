/** Node ends a process whose output cannot be written, as on a full disk. A lost line of a log is the lesser harm. */
export function dropUnwritableLogs(): void {
  for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});
}
