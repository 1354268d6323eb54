// A parent and its children, with real clones and sandboxes but no engine. Each test plays the workflow's part.

import { execFileSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { PassThrough } from "node:stream";
import { expect } from "vitest";
import { stringify } from "yaml";
import { exportBranch, offerBranch, prepareChildClone } from "../../../activities/clones/index.ts";
import { describeWorkAtRisk } from "../../../activities/cluster/index.ts";
import { which } from "../../../activities/platform/index.ts";
import { execInSandbox } from "../../../activities/sandbox/index.ts";
import { loadSession, prepareSandbox, type SessionContext } from "../../../activities/sessions/index.ts";
import { openHost, saveConfig } from "../../../activities/store/index.ts";
import { deriveChildConfig } from "../../../activities/teams/index.ts";
import { loadFleet } from "../../../client/config/compile/fleet.ts";
import type { SeatConfig } from "../../../workflows/contract/index.ts";
import { condaPackage } from "../../support/conda-package.ts";
import { scratchFolder } from "../../support/engine-home.ts";
import { PATH } from "../../support/fleet.ts";
import { agentSeat, presetFile } from "../../support/presets.ts";
import { commitFiles, writeFiles } from "../../support/repositories.ts";
import { IDENTITY, LFS } from "../../workflows/seat/clones/project.ts";

export type Seat = SessionContext & { sh(script: string): Promise<string> };

/** Creates a repository with one commit, whose user has Git LFS. */
export async function createFamily() {
  const scratch = scratchFolder();
  const dir = join(scratch, "api");
  const lfs = which("git-lfs", PATH) ? [] : [await condaPackage("git-lfs")];
  const user = writeFiles(join(scratch, "user"), { ".gitconfig": IDENTITY + LFS });
  const env = { HOME: user, GIT_CONFIG_NOSYSTEM: "1", PATH: [...lfs, PATH].join(":") };
  const host = await openHost({ home: join(scratch, "home") }, env);
  commitFiles(dir, { ".gitignore": ".env\nholdfast.yaml\n", file: "first\n", "team.yaml": presetFile("team") });

  async function open(config: SeatConfig, sessionId: string): Promise<Seat> {
    const saved = await saveConfig(host, config);
    const ref = { sessionId, name: config.name, config: saved, pinned: saved, boot: null, env: {} };
    const session = await loadSession(host, ref);
    await prepareSandbox(session);
    async function sh(script: string): Promise<string> {
      const text = { stdout: "", stderr: "" };
      const sink = (name: keyof typeof text) => new PassThrough().on("data", (chunk) => (text[name] += chunk));
      const streams = { stdout: sink("stdout"), stderr: sink("stderr") };
      expect(await execInSandbox(session.sandbox, ["sh", "-ec", script], streams), `${script}\n${text.stderr}`).toBe(0);
      return text.stdout.trim();
    }
    return { ...session, sh };
  }

  return {
    dir,
    /** Runs a script on the host, as the user. */
    onHost: (script: string, cwd = dir) =>
      execFileSync("sh", ["-ec", script], { cwd, env, encoding: "utf8", stdio: "pipe" }).trim(),

    /** Boots the seat `lead`, which may spawn the role `worker`. */
    async lead(keys: object = {}, role: object = {}): Promise<Seat> {
      const seats = { lead: agentSeat("team", { team: { spawn: ["worker"], max_depth: 2 }, ...keys }) };
      const roles = { worker: agentSeat("team", { team: { spawn: ["worker"] }, ...role }) };
      writeFiles(dir, { "holdfast.yaml": stringify({ fleet: "acme", roles, seats }) });
      const [config] = (await loadFleet(join(dir, "holdfast.yaml"), { home: host.home, env })).seats;
      return open(config ?? expect.unreachable(), randomUUID());
    },

    /** Does what the `spawn` call does. The child has no clone until `boot` is called. */
    async spawn(parent: Seat, name = "kid") {
      const place = { parent: parent.ref.name, role: "worker", depth: 1 };
      const config = deriveChildConfig(parent.config as SeatConfig, name, place) ?? expect.unreachable();
      const sessionId = randomUUID();
      const prepare = () => prepareChildClone(parent, { name, sessionId, config });
      const [remark, concurrent] = await Promise.all([prepare(), prepare()]);
      expect(concurrent).toBe(remark);
      return { remark, prepare, boot: () => open(config, sessionId) };
    },

    /** Does what the end of a child's turn does, and returns what its parent is told about the branch. */
    async reply(child: Seat, parent: Seat) {
      await exportBranch(child);
      return { branch: "", fetch: "false", ...(await offerBranch(child, parent.ref)) };
    },

    unsavedWork: (seat: Seat) => describeWorkAtRisk(host, seat.ref),
  };
}
