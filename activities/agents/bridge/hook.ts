import { dirname, join } from "node:path";
import { quote } from "../../host/shell-word.ts";

type HookEvent = "ready" | "conversation" | "turn-start" | "turn-end" | "needs-input";

/** A file that the host put beside the bridge. */
export const inboxFile = (name: string): string => join(dirname(process.argv[1] ?? ""), name);

/** A shell command that reports these events. It takes a conversation's id from the `session_id` on its input. */
function hookCommand(...events: HookEvent[]): string {
  return ["/bin/sh", ...[inboxFile("hook.sh"), process.env.HOLDFAST_STATUS_FILE ?? ""].map(quote), ...events].join(" ");
}

/** That command, in the form that most apps' settings take. */
export const hook = (...events: HookEvent[]): object => ({
  hooks: [{ type: "command", command: hookCommand(...events) }],
});
