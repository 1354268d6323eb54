import { visibleText } from "../../../activities/host/visible-text.ts";

export const asJson = (data: unknown): string => visibleText(JSON.stringify(data, null, 2));
