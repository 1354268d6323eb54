import { resetTime } from "./reset-time.ts";

export type FailureKind = "limit" | "unavailable" | "auth" | "billing" | "context" | "other";

/** Why a turn failed. */
export interface Failure {
  kind: FailureKind;
  message: string;
  /** When a limit resets, as an ISO time. */
  until?: string;
  /** The conversation does not have the turn's prompt, so "continue" would mean nothing. */
  promptDropped?: true;
}

/** What an app tells of an error. */
export interface ErrorFacts {
  message: string;
  /** The HTTP status, where the app gives it apart from the message. */
  status?: number;
  /** More words to go by, which no person is shown: the app's name for the error, or the response's body. */
  detail?: string;
  /** In epoch milliseconds. It comes before any time that the message names. */
  resetsAt?: number;
}

const LONGEST_MESSAGE = 4000;

const anyOf = (...patterns: RegExp[]): RegExp => new RegExp(patterns.map(({ source }) => source).join("|"), "i");

const STATUS = /(?:^|\(|\b(?:status(?:.?code)?|code|error|HTTP)\W{1,3})([45]\d\d)(?![\w.-])/i;
const CONTEXT = anyOf(
  /(?:prompt|input) is too long|input token count.*exceeds|request_too_large|too large to compact/,
  /context.?(?:window|length|overflow)|maximum context/,
);
const BILLING = anyOf(
  /credit balance|insufficient.?(?:quota|credit|balance|funds)|credits_balance|billing_error|payment required/,
  /out of (?:\w+ )?(?:credits|usage)|credits are depleted|spend(?:ing)? (?:cap|limit)|usage_not_included/,
  /quota exceeded\. check your plan|exceeded your current quota/,
);
/** Google words a passing limit just as OpenAI words an empty account. */
const GOOGLE_LIMIT = /ai\.google\.dev\/gemini-api\/docs\/rate-limits|quota exceeded for metric/i;
/** Google's limit of zero: the plan does not include the model, and no wait will change that. */
const NO_ALLOWANCE = /\blimit: 0(?![\d.]\d|\d)/;
const AUTH = anyOf(
  /authentication|unauthori[sz]ed|unauthenticated|permission_(?:error|denied)|ProviderAuthError/,
  /(?:invalid|incorrect|no|missing)\W(?:x-)?api.?key|api.?key.(?:is )?(?:not valid|invalid|missing|expired)/,
  /not logged in|\/login\b|(?:log|sign) in again|auth method|token (?:has |was |is )?(?:expired|revoked)|invalid_grant/,
);
const LIMIT = anyOf(/rate.?limit|usage.?limit|too many requests|quota|resource.?exhausted|hit your .{0,30}limit/);
const UNAVAILABLE = anyOf(
  /overloaded|unavailable|high demand|capacity|(?:server|internal|api)_error|internal (?:server )?error|bad gateway/,
  /connection|(?:cannot|unable to) connect|fetch failed|network.?error|error sending request|stream disconnected/,
  /timed? ?out|socket|terminated|\bE(?:CONN[A-Z]+|NOTFOUND|AI_AGAIN|TIMEDOUT|NETUNREACH|HOSTUNREACH|PIPE)\b/,
);

/** Sorts any app's error into a kind, and finds when it will be over. */
export function classifyFailure(facts: ErrorFacts, now: number = Date.now()): Failure {
  const message = facts.message.trim().slice(0, LONGEST_MESSAGE) || "No cause was given.";
  const words = `${message}\n${facts.detail?.slice(0, LONGEST_MESSAGE) ?? ""}`;
  const resetsAt = facts.resetsAt ?? resetTime(words, now);
  const kind = kindOf(words, facts.status ?? Number(STATUS.exec(message)?.[1]), resetsAt !== undefined);
  const until = new Date(resetsAt ?? Number.NaN);
  const isAhead = (kind === "limit" || kind === "unavailable") && until.getTime() > now;
  return { kind, message, ...(isAhead && { until: until.toISOString() }) };
}

/** The order matters: providers send an empty account as a 429, and a bad key or a full context as a 400. */
function kindOf(words: string, status: number, resets: boolean): FailureKind {
  if (status === 402 || NO_ALLOWANCE.test(words)) return "billing";
  if (BILLING.test(words)) return resets || GOOGLE_LIMIT.test(words) ? "limit" : "billing";
  if (status === 429) return "limit";
  if (status === 401) return "auth";
  if (status >= 500 || status === 408) return "unavailable";
  if (status === 413 || CONTEXT.test(words)) return "context";
  if (LIMIT.test(words)) return "limit";
  if (AUTH.test(words)) return "auth";
  // Any other refusal would only be repeated, whatever its words.
  return Number.isNaN(status) && UNAVAILABLE.test(words) ? "unavailable" : "other";
}
