const ENTITIES: Record<string, string> = { amp: "&", lt: "<", gt: ">", quot: '"', apos: "'" };

/** The text of each element with this tag. */
export function textsOf(xml: Buffer, tag: string): string[] {
  return [...xml.toString().matchAll(new RegExp(`<${tag}>([^<]*)</${tag}>`, "g"))].map(([, text = ""]) =>
    text.replace(/&(#?)(\w+);/g, (entity, isNumber, name) =>
      isNumber ? String.fromCodePoint(Number(`0${name}`)) : (ENTITIES[name] ?? entity),
    ),
  );
}
