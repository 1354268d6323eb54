/** A connection that the egress proxy refused. */
export interface Denial {
  /** In epoch milliseconds. It is later than the session's previous one, whatever the clock does. */
  at: number;
  /** The host and port, as the sandbox wrote them. */
  target: string;
  reason: "not-listed" | "private" | "link-local" | "loopback";
  /** The entry of `sandbox.network` that would let it through. */
  add: string;
}

export function explainDenial({ target, reason, add }: Omit<Denial, "at">): string {
  const why = reason === "not-listed" ? "is not listed" : `is a ${reason} address`;
  return `${target} ${why}. To allow it, add to sandbox.network: - '${add}'`;
}
