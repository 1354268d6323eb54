const MOST_CWES = 20;

/** The weaknesses that tags and the like name, as in `external/cwe/cwe-078` or `CWE-78: OS Command Injection`. */
export function cwesIn(texts: readonly unknown[]): string[] {
  const cwes = new Set<string>();
  for (const text of texts) {
    if (typeof text !== "string") continue;
    for (const [, number] of text.slice(0, 1000).matchAll(/(?<![a-z])cwe[-_:/ ]?0*([1-9]\d{0,4})\b/gi)) {
      if (cwes.size < MOST_CWES) cwes.add(`CWE-${number}`);
    }
  }
  return [...cwes];
}

/** The weaknesses in a field that holds nothing else, so that a bare number is one too. It may be a list. */
export function cwesOfField(field: unknown): string[] {
  const isBare = (value: unknown): boolean =>
    typeof value === "number" || (typeof value === "string" && /^\d+$/.test(value));
  return field ? cwesIn([field].flat().map((value) => (isBare(value) ? `CWE-${value}` : value))) : [];
}
