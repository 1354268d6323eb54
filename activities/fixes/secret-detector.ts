// Recognises the secrets that a fixer has had, so that none leaves its sandbox in a patch.

import { join } from "node:path";
import type { ScanConfig } from "../../workflows/contract/index.ts";
import { resolveAgent } from "../agents/index.ts";
import { readUntrusted } from "../platform/index.ts";
import { createScrubber, hasLettersAndDigits, loadSensitiveValues } from "../secrets/index.ts";
import type { FixContext } from "./context.ts";

/** A shorter secret's encoded forms would match ordinary text. */
const MIN_ENCODED_LENGTH = 12;
const MAX_LOGIN_BYTES = 2 ** 20;

/** Returns a function that says whether a text holds a secret of the session, also in base64 or hexadecimal. */
export async function createSecretDetector({ host, target, config }: FixContext): Promise<(text: string) => boolean> {
  const values = [...(await loadSensitiveValues(host, target.sessionId)), ...readLoginTokens(config.fix.fixer)];
  const encoded = values.filter((value) => value.length >= MIN_ENCODED_LENGTH).flatMap(encodingsOf);
  const scrub = createScrubber(values);
  return (text) => {
    // An encoder may break its output into lines or groups, and write hexadecimal in either case.
    const joined = text.replace(/\s+/g, "").toLowerCase();
    return scrub(text) !== text || encoded.some((form) => joined.includes(form.toLowerCase()));
  };
}

function encodingsOf(value: string): string[] {
  // The base64 form depends on the value's offset in what was encoded, and its ends on the bytes around the value.
  const base64 = ["", " ", "  "].map((shift) =>
    Buffer.from(shift + value)
      .toString("base64")
      .slice(4, -4),
  );
  return [Buffer.from(value).toString("hex"), ...base64];
}

/** Returns the long, random words in the login that the fixer shares with the user. */
function readLoginTokens(fixer: ScanConfig): string[] {
  const folder = fixer.options?.loginFolder;
  if (folder === undefined) return [];
  return (resolveAgent(fixer).app?.login.files ?? [])
    .flatMap(
      (file) =>
        readUntrusted(join(folder, file), { limit: MAX_LOGIN_BYTES })
          ?.data.toString()
          .match(/[\w+=-]{32,}/g) ?? [],
    )
    .filter(hasLettersAndDigits);
}
