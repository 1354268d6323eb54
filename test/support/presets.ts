// Presets for test/fixtures/agent.mjs: one for each way to capture a token, those that capture none, and `team`, which
// calls tools and reports a cost.

const agent = (...args: string[]) => ["agent.mjs", ...args];
const id = "{session_id}";
const resumes = { id_pattern: "^[a-f0-9-]{36}$", resume: agent("resume", id), exists: agent("exists", id) };
const forks = { ...resumes, fork: agent("fork", id) };
const everything = ["ready", "conversation", "turns"];

export const PRESETS = {
  assigned: { session: { ...resumes, start: agent("start", id) }, status: everything },
  reported: { session: resumes, status: everything },
  copied: { session: { ...forks, files: ["conversations"] }, status: everything },
  exported: {
    session: { ...forks, files: ["conversations/app.db"], export: agent("export", id), import: agent("import") },
    status: everything,
  },
  team: {
    session: { ...forks, start: agent("start", id), files: ["conversations"] },
    status: [...everything, "usage"],
    tools: true,
  },
  listed: { session: { ...resumes, list: agent("list") }, status: ["ready"] },
  tokenless: { session: resumes, status: ["ready"] },
  "launch-only": { status: ["ready"] },
};

export type PresetName = keyof typeof PRESETS;

export const presetFile = (name: PresetName) =>
  JSON.stringify({ format: 2, name, maintainer: "tests", command: agent("new"), ...PRESETS[name] });

/** Returns the keys of a seat that runs the test agent. */
export function agentSeat(
  preset: PresetName = "assigned",
  { quirks = "", env = {}, ...keys }: Record<string, unknown> = {},
) {
  return {
    agent: `./${preset}.yaml`,
    env: { AGENT_REPORTS: PRESETS[preset].status.join(" "), AGENT_QUIRKS: quirks, ...(env as object) },
    ...keys,
  };
}
