import { statSync } from "node:fs";
import type { SandboxSpec } from "../backend.ts";
import type { Bind } from "../mount-plan.ts";
import type { ContainerEngine, Privileges } from "./engine.ts";

type Kind = ContainerEngine["kind"];

export interface Container extends Pick<SandboxSpec, "network" | "limits"> {
  binds: readonly Bind[];
}

const PROXY_VARIABLES = ["HTTP", "HTTPS", "FTP", "ALL", "NO"].flatMap((name) => [
  `${name}_PROXY`,
  `${name.toLowerCase()}_proxy`,
]);

/** The options of `podman run` or `docker run`. */
export function runArguments(kind: Kind, privileges: Privileges, { network, limits, binds }: Container): string[] {
  const cgroups = [`--pids-limit=${limits?.threads ?? -1}`, ...(limits ? [`--memory=${limits.memoryBytes}`] : [])];
  return [
    ...["--rm", "--interactive", "--pull=never", "--no-healthcheck", "--stop-signal=SIGKILL", "--workdir=/"],
    // The engine would keep a copy of the output, with no secret scrubbed.
    "--log-driver=none",
    // What setup wrote to the image would be gone at the next boot, and setup would not run again.
    ...["--read-only", "--tmpfs=/tmp:rw,exec,nosuid,nodev,mode=1777"],
    ...["--cap-drop=ALL", "--security-opt=no-new-privileges"],
    // Under SELinux, the other way to show the user's files is to relabel them.
    "--security-opt=label=disable",
    `--network=${network === "host" ? "host" : "none"}`,
    ...(privileges.hasCgroups ? cgroups : []),
    ...(kind === "podman" ? forPodman(privileges) : forDocker(privileges)),
    ...binds.map((bind) => `--mount=${mountFields(kind, bind).map(csvField).join(",")}`),
  ];
}

function forPodman({ uid, gid, rootless }: Privileges): string[] {
  return [`--user=${uid}:${gid}`, ...(rootless ? ["--userns=keep-id"] : []), "--detach-keys="];
}

function forDocker({ uid, gid, rootless }: Privileges): string[] {
  // Unlike Podman, Docker gives the user no account, and ssh does not start without one.
  const accounts = ["passwd", "group"].map(
    (file) => `--mount=type=bind,source=/etc/${file},target=/etc/${file},readonly`,
  );
  return [
    // A rootless daemon's root is the user.
    ...(rootless ? ["--user=0:0"] : [`--user=${uid}:${gid}`, "--userns=host", ...accounts]),
    // These cannot be turned off, and the usual ones would hold back each Ctrl-P.
    "--detach-keys=ctrl-^,ctrl-^",
    // Named without a value, they stay unset. The client would fill them in from its config, passwords and all.
    ...PROXY_VARIABLES.map((name) => `--env=${name}`),
  ];
}

function mountFields(kind: Kind, { from, to, access }: Bind): string[] {
  if (access === "cover" && statSync(from).isDirectory()) {
    // Podman would fill it with a copy of what it is there to hide, and give it to root.
    return ["type=tmpfs", `target=${to}`, ...(kind === "podman" ? ["notmpcopyup", "chown=true"] : [])];
  }
  const source = access === "cover" ? "/dev/null" : from;
  return ["type=bind", `source=${source}`, `target=${to}`, ...(access === "write" ? [] : ["readonly"])];
}

const csvField = (text: string): string => (/[",\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text);
