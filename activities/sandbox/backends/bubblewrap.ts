import { existsSync, lstatSync, readlinkSync, realpathSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { isWithin } from "../../host/folder.ts";
import { ensureProgram } from "../../host/programs/ensure-program.ts";
import type { SandboxFolders } from "../session-paths.ts";
import type { Backend, SandboxSpec } from "./backend.ts";
import { toolchainPaths } from "./toolchain.ts";

interface Bind {
  from: string;
  to: string;
  writable: boolean;
}

const SYSTEM_FOLDERS = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64"];

// Not all of /etc: under root, the sandbox could read /etc/shadow and the host's keys.
const SYSTEM_SETTINGS = [
  ...["alternatives", "ld.so.cache", "passwd", "group", "nsswitch.conf", "hosts", "localtime", "os-release"],
  ...["resolv.conf", "ssl/certs", "ssl/cert.pem", "ssl/openssl.cnf", "ca-certificates", "pki/tls/certs"],
  ...["pki/ca-trust", "crypto-policies", "terminfo", "services", "protocols"],
].map((name) => `/etc/${name}`);

export const bubblewrap: Backend = {
  containsProcesses: true,
  foldersInside,
  async wrap(spec, argv) {
    const binds = bindsOf(spec);
    const covered = new Set(placesShowing(realpathSync(spec.hidden), binds).map(({ to }) => to));
    return [
      await ensureProgram("bwrap", { env: { ...process.env, PATH: `${spec.path}:${process.env.PATH}` } }),
      ...["--unshare-user", "--unshare-pid", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try"],
      ...(spec.network === "host" ? [] : ["--unshare-net"]),
      ...["--die-with-parent", "--new-session", "--cap-drop", "ALL"],
      ...SYSTEM_FOLDERS.filter(existsSync).flatMap(systemFolder),
      ...SYSTEM_SETTINGS.filter(existsSync).flatMap((path) => ["--ro-bind", path, path]),
      ...["--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"],
      ...binds.flatMap(({ from, to, writable }) => [writable ? "--bind" : "--ro-bind", from, to]),
      ...[...covered].flatMap((to) => ["--tmpfs", to]),
      ...["--chdir", "/", "--", ...argv],
    ];
  },
};

function foldersInside({ folders, inPlace, namedHome }: SandboxSpec): SandboxFolders {
  return {
    workspace: inPlace ? folders.workspace : "/holdfast/workspace",
    home: namedHome ? folders.home : "/holdfast/home",
    out: "/holdfast/out",
    inbox: "/holdfast/inbox",
    run: "/holdfast/run",
  };
}

function systemFolder(path: string): string[] {
  return lstatSync(path).isSymbolicLink() ? ["--symlink", readlinkSync(path), path] : ["--ro-bind", path, path];
}

function bindsOf(spec: SandboxSpec): Bind[] {
  const inside = foldersInside(spec);
  const own = (["workspace", "home", "out", "inbox", "run"] as const).map((name) => ({
    from: spec.folders[name],
    to: inside[name],
    writable: name !== "inbox",
  }));
  const named = [...spec.mounts.map(({ path, writable }) => ({ from: path, to: path, writable })), ...own];
  // Programs in the workspace, such as those of its node_modules, stay as writable as the rest of it.
  const tools = toolchainPaths(spec)
    .filter((path) => ![...SYSTEM_FOLDERS, ...named.map(({ to }) => to)].some((shown) => isWithin(path, shown)))
    .map((path) => ({ from: path, to: path, writable: false }));
  const guards = spec.protectedPaths.filter(existsSync).flatMap((path) => guard(path, named));
  // Holdfast's home is covered, not shown, but the folders above it must stay in place as well.
  const aboveHidden = guard(realpathSync(spec.hidden), named).filter(({ writable }) => writable);
  const byPlace = new Map([...tools, ...named, ...aboveHidden, ...guards].map((bind) => [bind.to, bind]));
  // A later mount covers an earlier one, so the outer go first.
  return [...byPlace.values()].sort((a, b) => a.to.length - b.to.length);
}

/** Where the sandbox would see a host path, and through which mount. */
function placesShowing(path: string, binds: readonly Bind[]): { to: string; through: Bind }[] {
  return binds.flatMap((through) => {
    const from = existsSync(through.from) ? realpathSync(through.from) : through.from;
    return isWithin(path, from) ? [{ to: join(through.to, relative(from, path)), through }] : [];
  });
}

/** Makes a file read-only. The folders above it become mount points, or it could be swapped by renaming one. */
function guard(path: string, binds: readonly Bind[]): Bind[] {
  return placesShowing(path, binds)
    .filter(({ through }) => through.writable)
    .flatMap(({ to, through }) => {
      const guards = [{ from: path, to, writable: false }];
      for (let at = dirname(to), from = dirname(path); at.length > through.to.length; ) {
        const covered = binds.some((bind) => !bind.writable && isWithin(at, bind.to) && isWithin(bind.to, through.to));
        if (!covered) guards.push({ from, to: at, writable: true });
        [at, from] = [dirname(at), dirname(from)];
      }
      return guards;
    });
}
