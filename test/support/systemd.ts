import { execa } from "execa";
import { which } from "../../activities/host/which.ts";

/** The machine's `systemd-analyze`. A container that lacks it gets Debian's, which starts no systemd. */
export async function systemdAnalyze(): Promise<string> {
  const find = () => which("systemd-analyze", process.env.PATH);
  if (!find() && process.getuid?.() === 0 && which("apt-get", process.env.PATH)) {
    await execa("apt-get", ["update"]);
    await execa("apt-get", ["install", "--yes", "--no-install-recommends", "systemd"], {
      env: { DEBIAN_FRONTEND: "noninteractive" },
    });
  }
  const path = find();
  if (!path) throw new Error("This test needs systemd-analyze. Install the package systemd.");
  return path;
}
