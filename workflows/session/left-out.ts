import { type LeftOut, leftOutNotice, leftOutSubject } from "../contract/briefing.ts";
import { emit, type SessionState } from "./state.ts";

/** Takes in which MCP servers a launch went without. A conversation is told of each once. */
export function absorbLeftOut(state: SessionState, leftOut: LeftOut[], { resume }: { resume: boolean }): void {
  const isAmong = (list: LeftOut[], { server }: LeftOut): boolean => list.some((each) => each.server === server);
  const outdated = state.leftOut.filter((each) => !resume || !isAmong(leftOut, each));
  const news = leftOut.filter((each) => !resume || !isAmong(state.leftOut, each));
  state.leftOut = leftOut;
  for (const { server, cause } of news) emit(state, "mcp:skipped", { server, cause });
  // A scan's agent is told in its prompt.
  if (state.kind === "scan") return;
  const isCurrent = (notice: string): boolean => !outdated.some((each) => notice === leftOutNotice(each));
  state.notices = [...state.notices.filter(isCurrent), ...news.map(leftOutNotice)];
}

export function noteOnLeftOut({ leftOut, phase }: SessionState): string | null {
  if (phase !== "running" || leftOut.length === 0) return null;
  const lines = leftOut.map(({ server, cause }) => `${leftOutSubject(server)}. ${cause}`);
  return [...lines, "Provide what is missing, and run: holdfast up --restart"].join("\n");
}
