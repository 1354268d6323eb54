import { type AgentStatus, NO_STATUS } from "../../../workflows/contract/jobs.ts";
import { sumUsage } from "../../../workflows/contract/usage.ts";
import { isValidToken } from "../../agents/token.ts";
import { readUntrusted } from "../untrusted-file.ts";

export interface Folded {
  offset: number;
  status: AgentStatus;
}

const NOTHING_FOLDED: Folded = { offset: 0, status: NO_STATUS };

const CHUNK_BYTES = 1024 * 1024;

/** Years of turns fit. What lies beyond is not read, so that a flood cannot hold up the worker. */
const LIMIT_BYTES = 64 * CHUNK_BYTES;

/** Folds the whole lines that were added since `known`. It also gives every conversation id among them. */
export function foldStatusFile(
  path: string,
  idPattern: string | undefined,
  known = NOTHING_FOLDED,
): Folded & { ids: string[] } {
  let { offset, status } = known;
  const ids = new Set<string>();
  while (offset < LIMIT_BYTES) {
    const data = readUntrusted(path, { from: offset, limit: CHUNK_BYTES })?.data ?? Buffer.alloc(0);
    const whole = data.lastIndexOf("\n") + 1 || (data.length === CHUNK_BYTES ? CHUNK_BYTES : 0);
    if (whole === 0) break;
    for (const line of data.toString("utf8", 0, whole).split("\n")) {
      status = foldLine(status, parseLine(line), idPattern);
      if (status.conversation && status.conversation !== known.status.conversation) ids.add(status.conversation);
    }
    offset += whole;
  }
  return { offset, status, ids: [...ids] };
}

function parseLine(line: string): Record<string, unknown> {
  try {
    return line.includes('"event"') ? Object(JSON.parse(line)) : {};
  } catch {
    return {};
  }
}

function foldLine(status: AgentStatus, line: Record<string, unknown>, idPattern: string | undefined): AgentStatus {
  switch (line.event) {
    case "ready":
      return { ...status, ready: true, activity: status.activity === "working" ? "working" : "idle" };
    case "conversation": {
      const { id } = line;
      if (idPattern === undefined || !isValidToken(id, idPattern) || id === status.conversation) return status;
      return {
        ...status,
        firstConversation: status.firstConversation ?? id,
        conversation: id,
        conversationHasTurns: status.conversation ? status.activity === "working" : status.conversationHasTurns,
      };
    }
    case "turn-start":
      return {
        ...status,
        activity: "working",
        conversationHasTurns: true,
        turnsStarted: status.turnsStarted + 1,
        error: null,
      };
    case "turn-end":
      return { ...status, activity: "idle", conversationHasTurns: true, turnsEnded: status.turnsEnded + 1 };
    case "needs-input":
      return { ...status, activity: "needs-input" };
    case "usage": {
      const [inputTokens, outputTokens] = [amount(line.inputTokens) ?? 0, amount(line.outputTokens) ?? 0];
      return {
        ...status,
        usage: sumUsage([status.usage, { inputTokens, outputTokens, costUsd: amount(line.costUsd) }]),
      };
    }
    case "error":
      return { ...status, error: (typeof line.message === "string" && line.message.trim()) || "no cause given" };
    default:
      return status;
  }
}

/** A negative cost would give a budget back. */
function amount(value: unknown): number | null {
  return typeof value === "number" && value >= 0 && value <= Number.MAX_SAFE_INTEGER ? value : null;
}
