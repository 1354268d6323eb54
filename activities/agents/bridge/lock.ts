import { createHash } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { statusFile } from "./status.ts";

/**
 * Runs `work` while no other process of this job holds the lock of that name. The lock is an abstract socket, which
 * the kernel frees when an app kills its hook. An image need not have flock(1).
 */
export async function withLock<T>(name: "status" | "dialog", work: () => T | Promise<T>): Promise<T> {
  const job = createHash("sha256").update(`${process.env.HOLDFAST_SESSION_ID}:${statusFile()}`).digest("hex");
  const lock = createServer();
  while (!lock.listening) {
    await once(lock.listen(`\0holdfast-${name}-${job}`), "listening").catch((error: NodeJS.ErrnoException) => {
      if (error.code !== "EADDRINUSE") throw error;
      return sleep(name === "status" ? 20 : 200);
    });
  }
  try {
    return await work();
  } finally {
    lock.close();
  }
}
