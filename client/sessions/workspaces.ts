// Chooses the workspace of an agent whose seat has neither `dir` nor `repo`, and words the warnings of `up` about it.

import { dirname, relative } from "node:path";
import { gitForSeat, hasClone } from "../../activities/clones/index.ts";
import type { LiveSession } from "../../activities/cluster/index.ts";
import { hostEnvironment, openLocalRepository, readUserGitSettings } from "../../activities/git/index.ts";
import { sessionPaths } from "../../activities/home/index.ts";
import { readIdentity } from "../../activities/sandbox/index.ts";
import { digestSessionDefinition } from "../../activities/sessions/index.ts";
import { loadConfig } from "../../activities/store/index.ts";
import { type Fleet, isAgent, type SeatConfig } from "../../workflows/contract/index.ts";
import { findFleetRepository } from "../config/compile/fleet-repository.ts";
import type { Context } from "../context/context.ts";
import type { Link } from "../engine/link.ts";

const MAX_NAMES_SHOWN = 4;

type Workspace = Pick<SeatConfig, "dir" | "dirIsDefault" | "repo">;

const hasDefaultWorkspace = ({ program, repo, dirIsDefault }: SeatConfig): boolean =>
  isAgent(program) && Boolean(repo?.isDefault || dirIsDefault);

/**
 * Returns the seats as `up` should run them, and warns about any choice that may surprise the user. An existing seat
 * keeps its workspace even if today's default differs: its files are there, and its conversation is saved under that
 * path.
 */
export async function resolveWorkspaces(
  context: Context,
  link: Link | undefined,
  { fleet, seats, live }: { fleet: Fleet; seats: readonly SeatConfig[]; live: readonly LiveSession[] },
): Promise<SeatConfig[]> {
  const folder = dirname(fleet.file);
  const sessionOf = (seat: SeatConfig): LiveSession | undefined => live.find(({ name }) => name === seat.name);
  const resolved = await Promise.all(
    seats.map((seat) => {
      const session = sessionOf(seat);
      return link && session ? keepExistingWorkspace(link, session, seat, folder) : seat;
    }),
  );

  const warn = (affected: readonly SeatConfig[], text: (names: string) => string): void => {
    if (affected.length > 0) context.onWarning?.(text(formatNames(affected.map(({ name }) => name))));
  };
  warn(
    resolved.filter(({ dir }, index) => dir !== undefined && seats[index]?.repo),
    (names) =>
      `${names}: began in ${folder}, and stays there until rm. To say that this is meant, add dir: . to the seat. ` +
      "For a private clone, remove the seat and run up again.",
  );
  const newSeats = resolved.filter((seat) => hasDefaultWorkspace(seat) && !sessionOf(seat));
  const inFolder = newSeats.filter(({ dirIsDefault }) => dirIsDefault);
  const obstacle = inFolder.length > 0 && findFleetRepository({ baseDir: folder, env: context.env }).obstacle;
  warn(
    obstacle ? inFolder : [],
    (names) => `${names}: nothing is cloned, since ${obstacle}. It works in ${folder} itself, and cannot commit there.`,
  );
  const cloned = newSeats.filter(({ repo }) => repo);
  const uncloned = cloned[0] && (await describeUnclonedFiles(context, cloned[0], fleet.file).catch(() => undefined));
  warn(
    uncloned ? cloned : [],
    (names) =>
      `${names}: a private clone has only what is committed, so ${uncloned} stay behind. Commit what is needed, pass ` +
      "keys as secrets, or share your folder with dir: .",
  );
  return resolved;
}

export async function keepExistingWorkspace(
  link: Link,
  session: LiveSession,
  seat: SeatConfig,
  folder: string,
): Promise<SeatConfig> {
  if (!hasDefaultWorkspace(seat) || session.definition === digestSessionDefinition(seat)) return seat;
  return { ...seat, ...(await findExistingWorkspace(link, session, seat, folder)) };
}

async function findExistingWorkspace(
  { host }: Link,
  session: LiveSession,
  seat: SeatConfig,
  folder: string,
): Promise<Workspace | undefined> {
  const earlier = await loadConfig<SeatConfig>(host, session.config).catch(() => undefined);
  if (earlier) {
    const { dir, dirIsDefault, repo } = earlier;
    // After `up --adopt`, the clone's work belongs in the repository that the fleet is in now.
    if (repo?.isDefault && seat.repo) return { repo: { ...repo, url: seat.repo.url } };
    return repo || dir === folder ? { dir, dirIsDefault, repo } : undefined;
  }
  const paths = sessionPaths(host.home, session.sessionId);
  return readIdentity(paths) && !hasClone(paths) ? { dir: folder, dirIsDefault: true, repo: undefined } : undefined;
}

/** Describes the uncommitted and ignored files that a clone of the seat's repository will lack. */
async function describeUnclonedFiles(
  host: Pick<Context, "home">,
  seat: SeatConfig,
  fleetFile: string,
): Promise<string> {
  const top = seat.repo?.url ?? "";
  const source = await openLocalRepository(gitForSeat({ host, config: seat }, top), top);
  // A seat with a `dir` may have written the repository's git config, so disable every filter that the config names.
  const { local } = await readUserGitSettings(hostEnvironment(seat), source.gitDir);
  const filters = [...local.keys()].filter((key) => /^(filter\.|lfs\.extension\..*\.(clean|smudge)$)/.test(key));
  const env = Object.fromEntries([
    ["GIT_CONFIG_COUNT", String(filters.length)],
    ...filters.flatMap((key, index) => [
      [`GIT_CONFIG_KEY_${index}`, key],
      [`GIT_CONFIG_VALUE_${index}`, ""],
    ]),
  ]);
  const options = ["--porcelain", "-z", "--no-renames", "--ignored=matching", "--untracked-files=normal"];
  const entries = (await source.git(["status", ...options, "--ignore-submodules=dirty"], "", env)).split("\0");

  const pathsOf = (isIgnored: boolean): string[] =>
    entries
      .filter((entry) => entry !== "" && entry.startsWith("!!") === isIgnored)
      .map((entry) => entry.slice(3))
      .filter((path) => path !== relative(top, fleetFile))
      // List files before folders: a file such as .env matters more than a folder of build products.
      .sort((a, b) => Number(a.endsWith("/")) - Number(b.endsWith("/")));
  const kinds = { "uncommitted changes": pathsOf(false), "ignored files": pathsOf(true) };
  return Object.entries(kinds)
    .flatMap(([kind, paths]) => (paths.length > 0 ? [`${kind} (${formatNames(paths)})`] : []))
    .join(" and ");
}

function formatNames(names: readonly string[]): string {
  const more = names.length - MAX_NAMES_SHOWN;
  return `${names.slice(0, MAX_NAMES_SHOWN).join(", ")}${more > 0 ? ` and ${more} more` : ""}`;
}
