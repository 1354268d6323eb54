import { resolveAgent } from "../../../activities/agents/index.ts";
import { isGitRepository, isUrl } from "../../../activities/git/index.ts";
import {
  type Heartbeat,
  isAgent,
  type RepoEntry,
  type SeatConfig,
  TEAM_LIMITS,
} from "../../../workflows/contract/index.ts";
import { parseNode } from "../schema/check.ts";
import { interval } from "../schema/duration.ts";
import type { YamlNode } from "../yaml/report.ts";
import type { FleetContext } from "./context.ts";
import { parseCron } from "./cron.ts";
import type { Declaration } from "./declaration.ts";
import { findFleetRepository } from "./fleet-repository.ts";
import { absolutePath, hostPath, namedPath } from "./paths.ts";
import { checkExposure } from "./sandbox.ts";
import { compileCron, compileTimeZone } from "./schedule.ts";
import { compileSession } from "./session.ts";
import { compileBudget, compileTeam } from "./team.ts";

export function compileSeat(seat: Declaration, context: FleetContext): SeatConfig | undefined {
  const isDefault = seat.keys.dir === undefined && seat.keys.repo === undefined;
  const isCloned = isDefault && seat.keys.agent !== undefined;
  const repo = compileRepo(seat, context) ?? (isCloned ? findFleetRepository(context).repo : undefined);
  const dir = seat.keys.repo === undefined && !repo ? compileDir(seat, context) : undefined;
  const shared = compileSession(seat, dir, context);
  if (seat.isRole && seat.node.at("host").isWritten) {
    seat.nodeOf("host").key.error("a child runs on its parent's host. Remove it, or move it to the seat that spawns");
  }
  if (!shared || (dir === undefined && repo === undefined)) return undefined;
  return {
    ...shared,
    host: seat.isRole ? undefined : shared.host,
    kind: "seat",
    dir,
    dirIsDefault: (isDefault && !repo) || undefined,
    repo,
    restart: seat.keys.restart ?? "on-failure",
    launchGapMs: context.launchGapMs,
    suspendAfterMs: compileSuspendAfter(seat, { ...shared, kind: "seat" }),
    turnTimeoutMs: compileTurnTimeout(seat, { ...shared, kind: "seat" }),
    heartbeat: compileHeartbeat(seat),
    team: compileTeam(seat, { ...shared, kind: "seat" }),
    budgetUsd: compileBudget(seat, { ...shared, kind: "seat" }),
  };
}

function compileDir(seat: Declaration, context: FleetContext): string | undefined {
  if (seat.keys.dir === undefined && !seat.isValid) return undefined;
  const node = seat.nodeOf("dir");
  const dir = hostPath(seat.keys.dir ?? ".", "folder", node, context);
  // Whether a role's default folder is ever used depends on its parents, so roles.ts checks that one.
  if (dir !== undefined && !(seat.isRole && seat.keys.dir === undefined)) checkExposure(dir, node, seat, context);
  return dir;
}

function compileRepo(seat: Declaration, context: FleetContext): RepoEntry | undefined {
  const { repo, ref, dir } = seat.keys;
  if (repo === undefined) {
    const isStray = seat.node.at("ref").isWritten && seat.isValid;
    return isStray ? seat.nodeOf("ref").key.error("expected repo beside ref: a dir is used as it is") : undefined;
  }
  const node = seat.nodeOf("repo");
  if (dir !== undefined) return node.key.error("expected dir or repo, got both");
  if (isUrl(repo)) return { url: repo, ref };
  const url = namedPath(absolutePath(repo, context), "folder", node, context.files);
  if (url === undefined) return undefined;
  return isGitRepository(url) ? { url, ref } : node.error(`${url} is not a git repository. To work in it, use dir`);
}

function compileSuspendAfter(seat: Declaration, config: Parameters<typeof resolveAgent>[0]): number | undefined {
  const node = seat.nodeOf("suspend_after");
  const { name, conversation, reportsTurns } = resolveAgent(config).traits;
  const canSuspend = conversation === "resumable" && reportsTurns;
  if (seat.isRole && seat.keys.suspend_after === undefined) return canSuspend ? TEAM_LIMITS.suspendAfterMs : undefined;
  const afterMs = intervalOrNever(seat.keys.suspend_after, node);
  if (afterMs === undefined || canSuspend) return afterMs;

  const cause =
    conversation === "resumable"
      ? `${name} does not report its turns, so nobody can tell when it is idle`
      : `${name ?? "a plain command"} cannot resume`;
  return node.error(`${cause}. Give ${seat.name} suspend_after: never`);
}

function compileTurnTimeout(seat: Declaration, config: Parameters<typeof resolveAgent>[0]): number | undefined {
  const node = seat.nodeOf("turn_timeout");
  const timeoutMs = intervalOrNever(seat.keys.turn_timeout, node);
  if (timeoutMs === undefined) return undefined;
  const { name, reportsTurns } = resolveAgent(config).traits;
  if (reportsTurns) return timeoutMs;
  // A timeout that a plain command inherits from `defaults` is meant for the fleet's agents, and is no error.
  if (name === null && !seat.node.at("turn_timeout").isWritten) return undefined;
  return node.error(`${name ?? "a plain command"} does not report its turns. Give ${seat.name} turn_timeout: never`);
}

function intervalOrNever(written: string | undefined, node: YamlNode): number | undefined {
  return written === undefined || written === "never" ? undefined : parseNode(interval, node, written);
}

function compileHeartbeat(seat: Declaration): Heartbeat | undefined {
  if (!seat.keys.heartbeat || !seat.isValid) return undefined;
  const { every, cron, prompt } = seat.keys.heartbeat;
  const node = seat.nodeOf("heartbeat");
  if (!prompt?.trim()) return node.error("expected a prompt, got none");
  if (cron !== undefined && every !== undefined) return node.error("expected cron or every, got both");
  if (every !== undefined) return { prompt, when: { everyMs: every } };
  if (cron === undefined) return node.error("expected cron or every, got neither");

  const timezone = compileTimeZone(seat.keys.heartbeat.timezone, seat.nodeOf("heartbeat", "timezone"));
  const when = compileCron(cron, timezone, seat.nodeOf("heartbeat", "cron"));
  if (!when || "everyMs" in when) return when && { prompt, when };
  const parsed = parseCron(when.cron);
  return "fields" in parsed ? { prompt, when: { fields: parsed.fields, timezone } } : undefined;
}

/** Warns of each agent that shares its `dir` with an earlier agent. `section` is the fleet file's `seats`. */
export function warnOfSharedDirs(seats: readonly SeatConfig[], section: YamlNode): void {
  const agents = seats.filter(({ program, dir, dirIsDefault }) => isAgent(program) && dir && !dirIsDefault);
  for (const seat of agents) {
    const first = agents.find(({ dir }) => dir === seat.dir);
    if (!first || first === seat) continue;
    const hint = "To give each a clone of its own, replace dir with repo, or leave both out";
    section
      .at(seat.name)
      .key.warn(`shares its dir with ${first.name}, so either can commit or undo the other's files. ${hint}`);
  }
}
