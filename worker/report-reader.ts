// The process in which a large report is read: see runtime/large-reports.ts.

import { withFence } from "../activities/cluster/index.ts";
import { judgeCheck, loadFixContext } from "../activities/fixes/index.ts";
import { onDamage, readMember } from "../activities/home/index.ts";
import { createRepoListCache, finishRepo } from "../activities/scans/index.ts";
import { openHost } from "../activities/store/index.ts";
import { HoldfastError, messageOf } from "../workflows/contract/index.ts";
import type { ReaderReply, ReaderRequest } from "./runtime/large-reports.ts";

onDamage(({ message }) => console.error(message));
// Exit if the worker dies, since the next worker starts a reader of its own.
process.once("disconnect", () => process.exit(1));
process.once("message", (report: ReaderRequest) => void readReport(report).then((reply) => process.send?.(reply)));

async function readReport(report: ReaderRequest): Promise<ReaderReply> {
  try {
    const opened = await openHost({ home: process.argv[2] });
    const member = readMember(opened.home);
    const host = member ? withFence(opened, member.queue, () => report.sessionId) : opened;
    const readRepoList = createRepoListCache(host);
    if (report.check) return { ending: await judgeCheck(await loadFixContext(host, readRepoList, report), report) };
    return { ending: await finishRepo(host, readRepoList, report) };
  } catch (error) {
    return { error: messageOf(error), code: error instanceof HoldfastError ? error.code : undefined };
  }
}
