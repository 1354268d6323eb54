import type { Finding } from "../../index.ts";
import { findingsCsv } from "./csv.ts";
import { asJson } from "./json.ts";
import { findingsMarkdown } from "./markdown.ts";
import { findingsSarif } from "./sarif.ts";
import { findingsTable } from "./table.ts";
import type { View } from "./view.ts";

/** What `--format` takes. In each, a scanner's text stays text. */
export const FORMATS = {
  table: findingsTable,
  json: asJson,
  sarif: findingsSarif,
  csv: findingsCsv,
  markdown: findingsMarkdown,
} satisfies Record<string, (findings: readonly Finding[], view?: View) => string>;

export type Format = keyof typeof FORMATS;
