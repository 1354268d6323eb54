import { installedBuild } from "../../activities/host/build.ts";
import { packageFile } from "../../activities/host/package-file.ts";
import type { Supervised } from "./supervised.ts";

export async function keepWorker(worker: Supervised, address: string): Promise<void> {
  if (worker.last?.address !== address) await worker.stop();
  await worker.keep(async () => {
    const script = packageFile("dist/worker.js");
    const { root } = worker.home;
    return {
      argv: [process.execPath, script, "--home", root, "--address", address],
      marks: [script, root],
      address,
      build: installedBuild(),
      cwd: "/",
      env: process.env,
    };
  });
}
