// Which sessions have the built-in MCP server, and with which tools.

import type { SessionConfig, ToolEntry } from "../../workflows/contract/index.ts";
import { usesTools } from "../agents/index.ts";

export const hasTeam = (config: SessionConfig): boolean => config.kind === "seat" && config.team !== undefined;

export const listPluginTools = ({ plugins }: SessionConfig): readonly ToolEntry[] => plugins?.tools ?? [];

export const hasToolServer = (config: SessionConfig): boolean =>
  usesTools(config.program) && (hasTeam(config) || listPluginTools(config).length > 0);
