import { existsSync, lstatSync, readlinkSync, statSync } from "node:fs";
import { isWithin } from "../../host/folder.ts";
import { ensureProgram } from "../../host/programs/ensure-program.ts";
import type { SandboxFolders } from "../session-paths.ts";
import type { Backend, SandboxSpec } from "./backend.ts";
import { type Bind, planMounts } from "./mount-plan.ts";
import { toolchainPaths } from "./toolchain.ts";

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
    const tools = toolchainPaths(spec).filter((path) => !SYSTEM_FOLDERS.some((shown) => isWithin(path, shown)));
    return [
      await ensureProgram("bwrap", { env: { ...process.env, PATH: `${spec.path}:${process.env.PATH}` } }),
      ...["--unshare-user", "--unshare-pid", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try"],
      ...(spec.network === "host" ? [] : ["--unshare-net"]),
      ...["--die-with-parent", "--new-session", "--cap-drop", "ALL"],
      ...SYSTEM_FOLDERS.filter(existsSync).flatMap(systemFolder),
      ...SYSTEM_SETTINGS.filter(existsSync).flatMap((path) => ["--ro-bind", path, path]),
      ...["--ro-bind-try", `${spec.folders.inbox}/ssh_config`, "/etc/ssh/ssh_config"],
      ...["--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"],
      ...planMounts(spec, foldersInside(spec), tools).flatMap(mountArguments),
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

function mountArguments({ from, to, access }: Bind): string[] {
  if (access !== "cover") return [access === "write" ? "--bind" : "--ro-bind", from, to];
  return statSync(from).isDirectory() ? ["--tmpfs", to] : ["--ro-bind", "/dev/null", to];
}
