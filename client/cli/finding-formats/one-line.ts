import { plainText } from "../../../activities/host/plain-text.ts";
import { visibleText } from "../../../activities/host/visible-text.ts";
import type { Finding } from "../../index.ts";

/** A scanner's text as one line, which can neither steer a terminal nor reorder what stands beside it. */
export const oneLine = (text: string): string => visibleText(plainText(text).replace(/\s+/g, " ").trim());

export const placeOf = ({ path, line }: Finding): string =>
  path === null ? "" : oneLine(line === null ? path : `${path}:${line}`);
