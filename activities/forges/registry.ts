import type { ForgeKind } from "./forge.ts";

/** The kinds of forge, by their `type` in a fleet file. Each is loaded only when it is used. */
const FORGE_KINDS = {
  gitea: () => import("./gitea.ts"),
  github: () => import("./github.ts"),
} satisfies Record<string, () => Promise<ForgeKind>>;

type ForgeType = keyof typeof FORGE_KINDS;

export const FORGE_TYPES = Object.keys(FORGE_KINDS) as ForgeType[];

export const loadForgeKind = (type: string): Promise<ForgeKind> => FORGE_KINDS[type as ForgeType]();
