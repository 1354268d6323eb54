import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { liveHosts, refuseOtherStore, signStore } from "../../activities/cluster/hosts.ts";
import { type Member, readMember, saveMember } from "../../activities/cluster/member.ts";
import { replaceFile } from "../../activities/host/atomic-file.ts";
import { engineFile } from "../../activities/host/engine-files.ts";
import { makePrivateDir } from "../../activities/host/home.ts";
import { sharedQueue } from "../../activities/host/host.ts";
import { tryLock } from "../../activities/host/lock.ts";
import { encodeRecord } from "../../activities/host/record.ts";
import { requireConditionalWrites } from "../../activities/store/store.ts";
import type { Link } from "../../client/engine/link.ts";
import { HoldfastError } from "../../workflows/contract/errors.ts";

/** Makes this process the one worker of its home, and the home a host of the cluster. */
export async function join(link: Link, { name, labels }: Pick<Member, "name" | "labels">): Promise<Member> {
  const { host } = link;
  const { home } = host;
  makePrivateDir(home.engine);
  if ((await tryLock(engineFile(home, "worker", "lock"))) === undefined) {
    throw new HoldfastError("usage", `A worker already runs in ${home.root}. For a second, set another HOLDFAST_HOME.`);
  }
  const queue = readMember(home)?.queue ?? `${sharedQueue(host.sealer)}-${randomBytes(6).toString("hex")}`;
  const others = (await link.use((client) => liveHosts(host, client))).filter((other) => other.queue !== queue);
  if (others.some((other) => other.name === name)) {
    throw new HoldfastError("usage", `A host named ${name} is already up. Give this one another: --name NAME`);
  }
  await refuseOtherStore(host, others);
  await requireConditionalWrites(host.store);
  await signStore(host, queue);

  const member = { queue, name, labels, path: process.env.PATH ?? "" };
  await saveMember(home, member);
  const marks = readFileSync("/proc/self/cmdline", "utf8").split("\0").slice(1, -1);
  await replaceFile(engineFile(home, "worker", "json"), encodeRecord({ pid: process.pid, marks }));
  return member;
}
