import { escapeControlChars } from "../platform/index.ts";
import { maskSecrets } from "../secrets/index.ts";

/** Returns a patch for a person to read. A secret that it removes is masked, and no character can hide a change. */
export const showPatch = (patch: Buffer): string => escapeControlChars(maskSecrets(patch.toString()));
