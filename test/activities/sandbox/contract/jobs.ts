import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { existsSync, rmSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { runFile } from "../../../../activities/home/index.ts";
import { endBoot, startBoot } from "../../../../activities/sandbox/boot.ts";
import { bootClaimFile, findBootPid } from "../../../../activities/sandbox/core/boot-pipe.ts";
import { readJobState, settleJob } from "../../../../activities/sandbox/job-state.ts";
import { createSandbox, destroySandbox } from "../../../../activities/sandbox/sandbox.ts";
import { startJob } from "../../../../activities/sandbox/start-job.ts";
import { certificateEnvironment } from "../../../../activities/sandbox/toolchain/certificates.ts";
import { toolchainEnvironment } from "../../../../activities/sandbox/toolchain/home.ts";
import { loadSession } from "../../../../activities/sessions/index.ts";
import { openHost } from "../../../../activities/store/index.ts";
import type { SandboxRef } from "../../../../workflows/contract/index.ts";
import { allProcesses, signal } from "../../../support/processes.ts";
import { BOOT, type Cases, exited, put, textOf, until } from "./box.ts";

const AWAIT_GO = "until [ -e go ]; do sleep 0.05; done";
const FAMILY = "setsid -f sleep 601; sh -c 'sleep 601; :' & sleep 601";

/** Starts a boot and a job as a worker would, and is then killed with its whole process group. */
export async function starter({ home, ref }: { home: string; ref: SandboxRef }): Promise<void> {
  const { sandbox } = await loadSession(await openHost({ home }), ref);
  await startBoot(sandbox, BOOT);
  await startJob(sandbox, "job", async () => ({ argv: ["sh", "-c", `echo ran >> runs; ${AWAIT_GO}; exit 7`] }));
  process.kill(0, "SIGKILL");
}

/** What every backend must do. */
export const JOBS: Cases = {
  async "a key runs once under racing starts, and not again once it has ended"({ open, dir }) {
    const { sandbox, start, end, processes } = await open({ boot: false });
    const racer = async () => {
      assert.ok(await startBoot(sandbox, BOOT));
      await start("job", "echo ran >> runs");
    };
    await Promise.all(Array.from({ length: 8 }, racer));
    assert.deepEqual(await end("job"), exited(0));
    await racer();
    await until("one boot is left", () => processes().filter(({ argv }) => argv[1]?.endsWith("/boot.sh")).length === 1);
    assert.equal(textOf(join(dir, "runs")), "ran\n");
  },

  async "a boot that cannot write its pid to a full disk does not start"({ open }) {
    const { sandbox, paths } = await open({ boot: false });
    const pidFile = `${bootClaimFile(paths, BOOT)}.pid`;
    symlinkSync("/dev/full", pidFile);
    assert.equal(await startBoot(sandbox, BOOT).finally(() => rmSync(pidFile)), false);
  },

  async "a boot that could not write its exit code does not count as a broken sandbox"({ open }) {
    const { sandbox, paths } = await open({ boot: false });
    for (const suffix of ["", ".exit"]) put(bootClaimFile(paths, BOOT) + suffix, "");
    assert.equal(await startBoot(sandbox, BOOT), false);
  },

  async "a job that cannot record its tmux pane on a full disk is lost, and has not run"({ open, dir }) {
    const { paths, start, end } = await open();
    symlinkSync("/dev/full", join(paths.run, "job.pane"));
    await start("job", "echo ran >> runs", { terminal: true });
    assert.equal((await end("job")).is, "lost");
    assert.equal(textOf(join(dir, "runs")), "");
  },

  async "a job outlives kill -9 of its starter, and is adopted"({ open, dir }) {
    const { ref, sandbox, paths, start, end } = await open({ boot: false });
    const job = JSON.stringify({ home: sandbox.home.root, ref });
    const died = await execa(process.execPath, [process.argv[1] ?? "", "starter", job], {
      detached: true,
      reject: false,
    });
    assert.equal(died.signal, "SIGKILL", died.stderr);
    assert.ok(await startBoot(sandbox, BOOT));
    await start("job", "echo again >> runs");
    assert.deepEqual(readJobState(paths, "job"), { is: "running" });
    put(join(dir, "go"), "");
    assert.deepEqual(await end("job"), exited(7));
    assert.equal(textOf(join(dir, "runs")), "ran\n");
  },

  async "a job's exit code is recorded"({ open }) {
    const { paths, start, end } = await open();
    assert.deepEqual(readJobState(paths, "job-0"), { is: "absent" });
    const scripts = { 0: "true", 3: "exit 3", 127: "no-such-program", 137: "kill -9 $$", 143: "kill $$" };
    for (const [code, script] of Object.entries(scripts)) {
      await start(`job-${code}`, script);
      assert.deepEqual(await end(`job-${code}`), exited(Number(code)));
    }
  },

  async "when the boot is killed its jobs are lost, and all their descendants are gone"({ open }) {
    const { sandbox, paths, start, end, sleepers, processes } = await open();
    await start("plain", FAMILY);
    await start("terminal", FAMILY, { terminal: true });
    await until("all have started", () => sleepers("601") === 6);
    signal([findBootPid(paths, BOOT)]);
    for (const key of ["plain", "terminal"]) assert.deepEqual(await end(key), { is: "lost" });
    await until("all are gone", () => processes().length === 0);
    assert.equal(await startBoot(sandbox, BOOT), false);
  },

  async "a job that kills its own runner is lost alone"({ open }) {
    const { paths, start, end } = await open();
    await start("job", "kill -KILL $PPID");
    assert.deepEqual(await end("job"), { is: "lost", alone: true });
    await until("the boot's runner has answered", () => existsSync(runFile(paths, "job", "pong")));
  },

  async "a job that is the first of its boot to die is not lost alone"({ open }) {
    const { paths, start, processes } = await open();
    const withArguments = (tail: string) => processes().filter(({ argv }) => argv.join(" ").endsWith(tail));
    await start("job", "sleep 601");
    // A stopped process holds its pipes and does nothing, as a killed one does until the kernel has run it once more.
    signal(
      withArguments(`runner.sh serve ${BOOT}`).map(({ pid }) => pid),
      "SIGSTOP",
    );
    signal(withArguments("runner.sh start job").map(({ pid }) => pid));
    await until("the job is lost", () => readJobState(paths, "job").is === "lost");
    const rest = processes().map(({ pid }) => pid);
    const settling = settleJob(paths, "job");
    signal(rest);
    assert.deepEqual(await settling, { is: "lost" });
  },

  async "a boot that is ended while it starts leaves nothing running"({ open }) {
    const { sandbox, paths, processes } = await open({ boot: false });
    const starting = startBoot(sandbox, BOOT);
    await until("the backend is at work", () => processes().length > 1 && findBootPid(paths, BOOT));
    await endBoot(sandbox, BOOT);
    await starting;
    await until("all are gone", () => processes().length === 0);
  },

  async "a script that signals its whole process group as it ends has an exit status"({ open }) {
    const { start, end } = await open();
    await start("job", "trap : TERM; trap 'kill 0' EXIT; sleep 601 &");
    assert.deepEqual(await end("job"), { is: "exited", code: 0, timedOut: false });
  },

  async "a job that answers the end of its boot with exit 0 has not succeeded"({ open, dir }) {
    const { sandbox, start, end, sleepers, processes } = await open();
    await start("job", "trap 'echo saved > state; exit 0' TERM; sleep 601 & wait");
    await until("it has started", () => sleepers("601"));
    await endBoot(sandbox, BOOT);
    assert.deepEqual(await end("job"), { is: "lost" });
    assert.equal(textOf(join(dir, "state")), "saved\n");
    await until("all are gone", () => processes().length === 0);
  },

  async "a boot that is ended before it starts never starts"({ open, dir }) {
    const { sandbox, start, end, processes } = await open({ boot: false });
    await endBoot(sandbox, BOOT);
    assert.equal(await startBoot(sandbox, BOOT), false);
    await start("job", "touch ran");
    assert.deepEqual(await end("job"), { is: "refused" });
    assert.deepEqual([processes(), existsSync(join(dir, "ran"))], [[], false]);
  },

  async "a late attempt brings nothing back of a destroyed sandbox"({ open, dir }) {
    const { sandbox, paths, start, processes } = await open();
    await endBoot(sandbox, BOOT);
    await destroySandbox(paths);
    await assert.rejects(createSandbox(sandbox), { code: "not-found" });
    assert.equal(await startBoot(sandbox, "boot-2"), false);
    await start("job", "touch ran");
    await until("all are gone", () => processes().length === 0);
    assert.deepEqual([paths.root, join(dir, "ran"), dir].map(existsSync), [false, false, true]);
  },

  async "the time limit ends grandchildren, also those that ignore SIGTERM"({ open }) {
    const { start, end, sleepers, output } = await open();
    await start("job", `trap '' TERM; ${FAMILY}`, { limitMs: 4000, linger: true });
    assert.deepEqual(await end("job"), { is: "exited", code: 137, timedOut: true });
    await until("all are gone", () => sleepers("601") === 0);
    assert.equal(await output("echo the boot lives"), "the boot lives");
  },

  async "a step's service lingers and later jobs see it, while another job's children end with it"({ open }) {
    const { output, sleepers } = await open();
    await output("sleep 602 & echo $! > service", { linger: true, limitMs: 603_000 });
    await output("sleep 601 & setsid -f sleep 601");
    await until("only the service is left", () => sleepers("601") + sleepers("603.000") === 0 && sleepers("602"));
    assert.equal(await output('cat "/proc/$(cat service)/comm"'), "sleep");
  },

  async "SIGTERM to everything, as at shutdown, records no status"({ open }) {
    const { start, end, sleepers, processes } = await open();
    await start("plain", "sleep 601");
    await start("terminal", "trap 'exit 0' TERM; sleep 601 & wait", { terminal: true });
    await until("both have started", () => sleepers("601") === 2);
    // The youngest first, so that each runner sees its command die before its own turn comes.
    const pids = processes().map(({ pid }) => pid);
    signal(pids.reverse(), "SIGTERM");
    for (const key of ["plain", "terminal"]) assert.equal((await end(key)).is, "lost");
  },

  async "an exit that a shutdown can cause is recorded only after a pause, in a terminal too"({ open }) {
    const { paths, start, end } = await open();
    for (const code of [129, 143]) {
      for (const terminal of [false, true]) {
        const key = `job-${code}-${terminal}`;
        await start(key, `exit ${code}`, { terminal });
        assert.deepEqual(await end(key), exited(code));
        // The file is written before the pause, and renamed after it.
        const { mtimeMs, ctimeMs } = statSync(runFile(paths, key, "exit"));
        assert.ok(ctimeMs - mtimeMs > 400, key);
      }
    }
  },

  async "only the stated variables enter, and no secret is in any process's arguments"({ open, dir }) {
    const { sandbox, start, sleepers, output } = await open({
      seat: { env: { STATED: "yes" } },
      sandbox: { network: "host" },
    });
    const mark = randomUUID();
    const SECRET = `${mark} '"$(x)\n\\`;
    const ours = ["BOOT", "JOB", "NAME", "SESSION_ID", "STATUS_FILE", "WORKSPACE"].map((name) => `HOLDFAST_${name}`);
    for (const [index, terminal] of [false, true].entries()) {
      await start(`job-${index}`, "env -0 > env; exec sleep 601", { env: { SECRET }, terminal });
      await until("it has started", () => sleepers("601") > index);
      const pairs = textOf(join(dir, "env")).split("\0").filter(Boolean);
      const { PWD, SHLVL, _, ...env } = Object.fromEntries(pairs.map((pair) => pair.split(/=(.*)/s)));
      // Which toolchain and certificate variables a job gets depends on the machine.
      const isForTools = (name: string) =>
        name in toolchainEnvironment(sandbox) ? name !== "PATH" : name in certificateEnvironment(sandbox);
      assert.deepEqual(
        Object.keys(env)
          .filter((name) => !isForTools(name))
          .sort(),
        ["GIT_CONFIG_SYSTEM", ...ours, "HOME", "JAVA_TOOL_OPTIONS", "LANG", "PATH", "SECRET", "STATED", "TERM"],
      );
      assert.deepEqual([env.SECRET, env.HOME, env.HOLDFAST_WORKSPACE, PWD], [SECRET, sandbox.inside.home, dir, dir]);
    }
    assert.equal(allProcesses().filter(({ argv }) => argv.join().includes(mark)).length, 0);
    assert.equal(await output('echo "[$SECRET]"'), "[]");
  },

  async "PATH and HOME in env are the sandbox's own"({ open }) {
    const SHOW_PATH = 'echo "$PATH" | sed "s|$HOME|~|g"';
    const path = await (await open()).output(SHOW_PATH);
    const env = { PATH: `/x:\${PATH}`, JAVA_TOOL_OPTIONS: `-Dcache=\${HOME}/c` };
    const { sandbox, output } = await open({ seat: { env } });
    const { home } = sandbox.inside;
    assert.equal(await output(SHOW_PATH), `/x:${path}`);
    assert.match(await output('echo "$JAVA_TOOL_OPTIONS"'), new RegExp(`^-Duser.home=${home} .*-Dcache=${home}/c$`));
  },

  async "a job has no standard input"({ open }) {
    const { output } = await open();
    assert.equal(await output("cat; [ -t 0 ] || echo closed"), "closed");
  },

  async "a terminal job has a terminal, and its output is logged from the first byte to the last"({ open }) {
    const { start, end, log } = await open();
    await start("job", "[ -t 0 ] && [ -t 1 ] && stty size; seq 2000; printf last; exit 4", { terminal: true });
    assert.deepEqual(await end("job"), exited(4));
    await until("the last is logged", () => log("job").endsWith("2000\r\nlast"));
    assert.match(log("job"), /^\d+ 200\r\n1\r\n/);
  },
};
