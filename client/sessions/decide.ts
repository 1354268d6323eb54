import { randomUUID } from "node:crypto";
import { userInfo } from "node:os";
import { WorkflowNotFoundError } from "@temporalio/client";
import { isValidToken, resolveAgent } from "../../activities/agents/index.ts";
import type { LiveSession } from "../../activities/cluster/index.ts";
import { encodeRecord } from "../../activities/home/index.ts";
import { digest, pollUntil, replaceFile, shellQuoteIfNeeded, waitUntil } from "../../activities/platform/index.ts";
import { holdsSensitive, keptSecretFile, resolveSecret } from "../../activities/secrets/index.ts";
import { journalKey, loadConfig, readEvents } from "../../activities/store/index.ts";
import {
  type Answer,
  CHOICES,
  type Choice,
  type Decision,
  type DecisionResult,
  HoldfastError,
  isStanding,
  openDecisionsOf,
  QUERIES,
  type Reason,
  SIGNALS,
  sessionOfDecision,
  wrapToken,
} from "../../workflows/contract/index.ts";
import type { Context } from "../context/context.ts";
import type { Link } from "../engine/link.ts";
import { listSessions } from "../engine/list-sessions.ts";
import { chooseDecision, findAnswerFault, offersChoice } from "./choose-decision.ts";
import { findJournal } from "./events.ts";
import { findSession, getSession, querySession, requireWorkflow } from "./lookup.ts";
import { awaitOrder } from "./orders.ts";

/** For this long after one permission request has replaced another, `allow` must give the decision's id. */
const JUST_REPLACED_MS = 30_000;
/** How long `decide` stays to see a seat stop for its budget. The seat stops without it, too. */
const STOP_WAIT_MS = 30_000;
const STOP_POLL_MS = 100;

export interface DecideOptions {
  /** The decision's id. Defaults to the open decision of the session `name` that offers the choice. */
  decision?: string;
  name?: string;
  choice: Choice;
  /** Defaults to the user's login name. */
  by?: string;
  /** A remark for the journal. With the choice `answer`, this is the answer, which the agent gets whole. */
  note?: string;
  /** The resume token, for the choice `token`. */
  token?: string;
  /** For `turn-failed`: save those of this process's `env` secrets that are new to the session. Defaults to true. */
  renewSecrets?: boolean;
}

export interface Decided {
  outcome: "applied" | "already-decided" | "withdrawn";
  decision: string;
  name: string;
  /** The choice that took effect, which may be another caller's. */
  choice: Choice | null;
  /** Present for a question or a budget that was still open when this call began. */
  reason?: Reason;
  /** True if an agent's question was already answered, and the text that stands is not known to be this one. */
  hasOtherAnswer?: boolean;
}

const OTHER_ANSWER = { hasOtherAnswer: true };

/** Lists the open decisions of the fleet, or with `all` of every fleet, oldest first. */
export async function decisions(context: Context, { all = false } = {}): Promise<Decision[]> {
  const sessions = await listSessions(await context.link(), all ? undefined : await context.fleet());
  return sessions.flatMap(openDecisionsOf).sort((a, b) => a.since.localeCompare(b.since));
}

/** Answers a decision. The first answer wins, and the result says whether it was this one. */
export async function decide(context: Context, options: DecideOptions): Promise<Decided> {
  const { choice, token, note, renewSecrets = true } = options;
  if (!CHOICES.includes(choice)) {
    throw new HoldfastError("usage", `That is not a choice. The choices: ${CHOICES.join(", ")}.`);
  }
  const fault = choice === "answer" && findAnswerFault(note);
  if (fault) throw new HoldfastError("usage", fault);
  const link = await context.link();
  const { id, session } = await locateDecision(link, await context.fleet(), options);
  // The request's id comes back with the result. Its digest then tells a repeat of this answer from a different one.
  const prefix = choice === "answer" ? `${digest(note)}:` : "";
  const request = prefix + randomUUID();
  const allOpen = session ? openDecisionsOf(session) : [];
  const open = allOpen.find((decision) => decision.id === id);
  if (session && open) {
    checkChoice(open, options, options.decision === undefined ? allOpen : [open]);
    if (choice === "token") await checkToken(link, session, token);
    const isKeyFailure = open.failure === "auth" || open.failure === "billing";
    if (renewSecrets && isKeyFailure && choice !== "stop") await saveRenewedSecrets(context, session);
  }

  const answer: Answer = {
    decision: id,
    choice,
    token: token ? wrapToken(token) : undefined,
    note,
    request,
    by: options.by ?? currentUserName(),
  };
  const result = session && (await submitAnswer(context, session, answer));
  if (!session || !result) return readResultFromJournal(link, id, options);

  // Wait for the list to catch up, so that the next `decisions` no longer shows this decision.
  const list = (): Promise<LiveSession[]> => listSessions(link, session.fleet);
  await pollUntil(async () => !(await list()).flatMap(openDecisionsOf).some((decision) => decision.id === id));
  // A live agent takes a moment to stop. The order to stop has the decision's id.
  const stopsAgent = session.kind === "seat" && (open?.reason === "turn-failed" || open?.reason === "needs-input");
  if (stopsAgent && result.choice === "stop") await awaitOrder(link, [session.workflowId], id);
  if (open?.reason === "budget" && result.choice === "stop") {
    const isUp = ({ sessionId, state }: LiveSession): boolean => sessionId === session.sessionId && state !== "stopped";
    await waitUntil(async () => !(await list()).some(isUp), STOP_WAIT_MS, STOP_POLL_MS);
  }
  const outcome = result.request === request ? "applied" : "already-decided";
  return {
    outcome: result.choice ? outcome : "withdrawn",
    decision: id,
    name: session.name,
    choice: result.choice,
    ...(open && isStanding(open) && { reason: open.reason }),
    ...(choice === "answer" && result.choice === choice && !result.request?.startsWith(prefix) && OTHER_ANSWER),
  };
}

async function locateDecision(
  link: Link,
  fleet: string | undefined,
  { name, decision, choice }: DecideOptions,
): Promise<{ id: string; session?: LiveSession }> {
  if (decision === undefined) {
    if (name === undefined) throw new HoldfastError("usage", "Name a session or a decision.");
    if (choice === "publish" || choice === "discard") {
      const located = await locatePublishDecision(link, fleet, name);
      if (located) return located;
    }
    const session = await getSession(link, fleet, name);
    requireWorkflow(session);
    const id =
      chooseDecision(openDecisionsOf(session), choice)?.id ??
      (choice === "answer" ? await findClosedQuestion(link, session) : undefined) ??
      session.lastDecision;
    if (id !== null) return { id, session };
    throw new HoldfastError("not-found", `${name} awaits no decision, so nothing was changed.`);
  }
  const session = await findSession(link, undefined, sessionOfDecision(decision));
  if (
    session &&
    name !== undefined &&
    ![session.name, session.sessionId].includes(name) &&
    session.name !== `${name}@fix`
  ) {
    throw new HoldfastError("usage", `That decision is ${session.name}'s, not ${name}'s, so nothing was changed.`);
  }
  if (session) requireWorkflow(session);
  return { id: decision, session };
}

/** Finds the question that a late answer was meant for. The seat may have asked other decisions since. */
async function findClosedQuestion({ host }: Link, session: LiveSession): Promise<string | undefined> {
  const events = await readEvents(host.store, journalKey(session));
  const closed = new Set(events.filter(({ type }) => type !== "decision:requested").map(({ decision }) => decision));
  const asked = events.filter(({ type, reason }) => type === "decision:requested" && reason === "question");
  return asked.findLast(({ decision }) => closed.has(decision))?.decision as string | undefined;
}

/**
 * Only a fix asks about publishing, so `SCAN/REPO` means its fix. A fix ends soon after the answer, so a repeated
 * answer finds its decision in the journal.
 */
async function locatePublishDecision(
  link: Link,
  fleet: string | undefined,
  name: string,
): Promise<{ id: string; session?: LiveSession } | undefined> {
  const target = name.includes("/") && !name.endsWith("@fix") ? `${name}@fix` : name;
  const session = await findSession(link, fleet, target);
  if (session) {
    requireWorkflow(session);
    if (session.lastDecision !== null) return { id: session.lastDecision, session };
    throw new HoldfastError("not-found", `${target} awaits no decision, so nothing was changed.`);
  }
  const journal = await findJournal(link.host.store, fleet, target);
  const events = journal ? await readEvents(link.host.store, journal) : [];
  const asked = events.findLast(({ type, reason }) => type === "decision:requested" && reason === "publish");
  const isClosed = events.some(({ type, decision }) => decision === asked?.decision && type !== "decision:requested");
  if (asked && isClosed) return { id: String(asked.decision) };
  if (!events[0]?.name.endsWith("@fix")) return undefined;
  const hint = asked
    ? `Its workflow was lost, and its patch is kept. To be asked again: holdfast fix ${events[0].name.split("/")[0]}`
    : `See what became of it: holdfast fixes ${events[0].sessionId}`;
  throw new HoldfastError(
    "not-found",
    `${target} has ended, and awaits no decision, so nothing was changed.\n  ${hint}`,
  );
}

/** `candidates` are all the decisions that the caller may have meant. */
function checkChoice(open: Decision, { choice, decision }: DecideOptions, candidates: readonly Decision[]): void {
  const { id, name, replaces, since, message } = open;
  if (!offersChoice(open, choice)) {
    const choices = [...new Set(candidates.flatMap((each) => each.choices))];
    const cause =
      choice === "restore" && choices.includes("fresh")
        ? "has no snapshot that would help"
        : `was not asked about "${choice}"`;
    throw new HoldfastError("usage", `${name} ${cause}, so nothing was changed. Its choices: ${choices.join(", ")}.`);
  }
  if (choice === "allow" && decision === undefined && replaces && Date.now() - Date.parse(since) < JUST_REPLACED_MS) {
    throw new HoldfastError(
      "usage",
      `This request has just taken the place of another, so nothing was allowed.\n${message}\n` +
        `To allow this one: holdfast decide ${shellQuoteIfNeeded(name)} allow --decision ${id}`,
    );
  }
}

/**
 * Saves those of this shell's `env` secrets that are new to the session, as `up` would. A value that the session has
 * already held is skipped, because it is this shell's stale copy of a key that failed. A value that `up` has saved and
 * the session has not yet tried is not overwritten.
 */
async function saveRenewedSecrets(
  { home, env, link, onProgress }: Context,
  { config: ref, sessionId, reach }: LiveSession,
): Promise<void> {
  const { host } = await link();
  if (host.inCluster || reach !== "here") return;
  const config = await loadConfig(host, ref);
  const { secrets, secretSources } = config;
  for (const [name, source] of Object.entries(secretSources)) {
    const value = "env" in source && secrets.includes(name) ? env[source.env] : undefined;
    if (!value) continue;
    const saved = await resolveSecret(host, config, name, source).catch(() => undefined);
    if (value === saved) continue;
    const isSavedUntried = saved !== undefined && !holdsSensitive(host, sessionId, saved);
    if (isSavedUntried || holdsSensitive(host, sessionId, value)) {
      const cause = isSavedUntried ? "the last up gave one that is yet to be tried" : "it is an earlier one";
      onProgress?.(`This shell's ${name} was not taken, since ${cause}. To use it all the same: holdfast up`);
    } else {
      await replaceFile(keptSecretFile(home, config.fleet, name), encodeRecord({ value }));
      onProgress?.(`The secret ${name} now has this shell's value.`);
    }
  }
}

async function checkToken({ host }: Link, session: LiveSession, token: string | undefined): Promise<void> {
  const { idPattern } = resolveAgent(await loadConfig(host, session.config));
  if (idPattern === undefined) throw new HoldfastError("usage", `${session.name}'s agent cannot resume from a token.`);
  if (!isValidToken(token, idPattern)) {
    throw new HoldfastError("usage", `That is not a token of ${session.name}'s agent, so nothing was changed.`);
  }
}

/** Returns the decision's result, or null if the workflow has ended or does not remember the decision. */
async function submitAnswer(context: Context, session: LiveSession, answer: Answer): Promise<DecisionResult | null> {
  const link = await context.link();
  let isAccepted = false;
  try {
    await link.use((client) => client.workflow.getHandle(session.workflowId).signal(SIGNALS.decide, answer));
    isAccepted = true;
    return await querySession<DecisionResult | null>(context, session, QUERIES.verdict, answer.decision);
  } catch (error) {
    if (error instanceof WorkflowNotFoundError) return null;
    if (!(isAccepted && error instanceof HoldfastError)) throw error;
    const notice = "Your answer is kept, and stands unless another came first. Only its outcome could not be read.";
    throw new HoldfastError(error.code, `${notice}\n${error.message}`, { cause: error });
  }
}

/** A workflow remembers only its last few results, and none once it has ended. The journal has them all. */
async function readResultFromJournal({ host }: Link, id: string, given: DecideOptions): Promise<Decided> {
  const journal = await findJournal(host.store, undefined, sessionOfDecision(id));
  const events = journal ? await readEvents(host.store, journal) : [];
  const last = events.findLast(({ decision, type }) => decision === id && type !== "decision:requested");
  if (!last) throw new HoldfastError("not-found", `There is no decision ${id} to answer. Run: holdfast decisions`);
  const choice = (last.choice ?? null) as Choice | null;
  const isOther = choice === "answer" && given.choice === choice && last.note !== given.note;
  const outcome = choice ? "already-decided" : "withdrawn";
  return { outcome, decision: id, name: last.name, choice, ...(isOther && OTHER_ANSWER) };
}

function currentUserName(): string | undefined {
  try {
    return userInfo().username;
  } catch {
    return undefined;
  }
}
