// A temporary home for the example fleets, and functions that run the built command in it.
import { cpSync, mkdtempSync, readdirSync, readFileSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { execa } from "execa";
import colors from "picocolors";

const inPackage = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));
const TIMEOUT_MS = 90_000;

export function echo(words) {
  const quoted = words.map((word) => (/^[\w./-]+$/.test(word) ? word : `'${word}'`));
  console.log(colors.cyan(`$ ${quoted.join(" ")}`));
}

/** Once `signal` is aborted, the running command is ended and no other starts. */
export function createScratchHome(signal) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "holdfast-demo-")));
  const home = join(root, "home");
  let cwd = inPackage("examples/fleet");
  // The demo must never use the user's own cluster, key or store.
  const inherited = Object.entries(process.env).filter(([name]) => !/^(TEMPORAL|HOLDFAST)_/.test(name));
  const PATH = `${inPackage("node_modules/.bin")}:${process.env.PATH}`;
  const env = { ...Object.fromEntries(inherited), PATH, HOLDFAST_HOME: home };

  async function run(args, stderr) {
    signal.throwIfAborted();
    const options = { cwd, env, extendEnv: false, stdin: "ignore", stderr };
    const result = await execa(process.execPath, [inPackage("dist/holdfast.cjs"), ...args], {
      ...options,
      cancelSignal: signal,
      reject: false,
    });
    if (result.exitCode !== 0) {
      throw new Error([`holdfast ${args.join(" ")} failed.`, result.stdout, result.stderr].filter(Boolean).join("\n"));
    }
    return result.stdout;
  }

  return {
    /** Echoes a command, runs it, and prints and returns its output. */
    async show(...args) {
      echo(["holdfast", ...args]);
      const output = await run(args, "inherit");
      if (output) console.log(output);
      return output;
    },
    /** Runs a command without printing anything, and returns its output. */
    read: (...args) => run(args, "pipe"),
    /** Polls until `check` returns a truthy value, and returns that value. */
    async until(claim, check) {
      for (const deadline = performance.now() + TIMEOUT_MS; performance.now() < deadline; await sleep(100)) {
        const seen = await check();
        if (seen) return seen;
      }
      throw new Error(`Gave up waiting until ${claim}.`);
    },
    /** Copies an example, commits its folder `repo` to a new repository, and runs later commands in the copy. */
    async enterCopyOf(example, repo) {
      cwd = join(root, "example");
      cpSync(inPackage(example), cwd, { recursive: true });
      // The user's own settings could ask for a signature, run hooks, or name another repository.
      const gitEnv = { PATH, GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" };
      const git = (...args) => execa("git", args, { cwd: join(cwd, repo), env: gitEnv, extendEnv: false });
      await git("init");
      await git("add", ".");
      await git("-c", "user.name=Demo", "-c", "user.email=demo@example.com", "commit", "-m", "Add the code");
    },
    processes: () => processesOf(home),
    /** Kills the home's processes and removes the home. This needs no working engine, so it works after a failure. */
    async close() {
      for (let left = processesOf(home); left.length > 0; left = processesOf(home)) {
        for (const pid of left) ignoreErrors(() => process.kill(pid, "SIGKILL"));
        await sleep(50);
      }
      rmSync(root, { recursive: true, force: true, maxRetries: 5 });
    },
  };
}

/** The engine's processes name the home in their arguments or environment, and a sandbox's carry their session's id. */
function processesOf(home) {
  const marks = (ignoreErrors(() => readdirSync(join(home, "sessions"))) ?? []).map(
    (name) => `HOLDFAST_BOOT=${name.replace(/\.ended$/, "")}/`,
  );
  const read = (pid, file) => ignoreErrors(() => readFileSync(`/proc/${pid}/${file}`, "utf8")) ?? "";
  return readdirSync("/proc")
    .filter((name) => /^\d+$/.test(name))
    .filter((pid) => [home, ...marks].some((mark) => (read(pid, "cmdline") + read(pid, "environ")).includes(mark)))
    .map(Number);
}

function ignoreErrors(work) {
  try {
    return work();
  } catch {
    return undefined;
  }
}
