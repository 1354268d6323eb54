import type { ListedConversation } from "./agent.ts";
import { isValidToken } from "./token.ts";

/** When a job ran, in epoch milliseconds. One that still runs has no end. */
export interface Span {
  from: number;
  to: number;
}

export interface ListingFacts {
  /** The launch that began the conversation. */
  launch: Span;
  /** The seat's directory, in each way that it may be spelt. */
  directories: readonly string[];
  idPattern: string;
  isHeldByAnother(id: string): boolean;
  /** The launches of other sessions with the same app, home and directory. */
  siblings: readonly Span[];
}

/** The one listed conversation that can only be this session's. Where there is any doubt, there is none. */
export function pickListed(rows: readonly ListedConversation[], facts: ListingFacts): string | null {
  const during = ({ from, to }: Span, time: number): boolean => from <= time && time <= to;
  const candidates = rows.filter(
    ({ id, created, directory }) =>
      during(facts.launch, created) &&
      directory !== undefined &&
      facts.directories.includes(directory.replace(/(.)\/+$/, "$1")) &&
      isValidToken(id, facts.idPattern) &&
      !facts.isHeldByAnother(id),
  );
  const [only] = candidates;
  if (!only || candidates.some(({ id }) => id !== only.id)) return null;
  return facts.siblings.some((span) => during(span, only.created)) ? null : only.id;
}
