// The layout of one session's files in a home.
import { join } from "node:path";
import type { Home } from "./paths.ts";

/** The folders that a sandbox sees. */
export interface SandboxFolders {
  workspace: string;
  home: string;
  /** A scan's reports. */
  out: string;
  /** The runner and the jobs to start. The host writes this folder, and the sandbox can only read it. */
  inbox: string;
  /** Each job's output, status and exit code, and the terminal's socket. The sandbox writes this folder. */
  run: string;
}

/** One session's files on its host. Of these, the sandbox sees only its `SandboxFolders`. */
export interface SessionPaths extends SandboxFolders {
  root: string;
  /** This file appears beside `root` once the session has ended, so that a late attempt starts nothing. */
  tombstone: string;
  /** The jobs' claims and final outcomes. */
  jobs: string;
  sandbox: string;
  /** What the egress proxy lets the sandbox reach. */
  grant: string;
  /** The connections that the egress proxy has refused. */
  denials: string;
}

export function sessionPaths(home: Home, sessionId: string): SessionPaths {
  const root = join(home.sessions, sessionId);
  const sandbox = join(root, "sandbox");
  return {
    root,
    tombstone: `${root}.ended`,
    jobs: join(root, "jobs"),
    sandbox,
    grant: join(home.grants, sessionId),
    denials: join(root, "denials"),
    workspace: join(sandbox, "workspace"),
    home: join(sandbox, "home"),
    out: join(sandbox, "out"),
    inbox: join(root, "inbox"),
    run: join(root, "run"),
  };
}

/**
 * Returns a job's file in the `run` folder. `log` has all its output, or only standard error if `stdout` is separate.
 */
export function runFile(
  folders: Pick<SandboxFolders, "run">,
  key: string,
  kind: "log" | "stdout" | "status" | "alive" | "ending" | "exit" | "late" | "pane" | "group" | "pong",
): string {
  return join(folders.run, `${key}.${kind}`);
}
