// Runs test/agents against the real agent CLIs, in a network namespace that has only loopback. Arguments go to vitest.
import { readFile } from "node:fs/promises";
import { runOffline } from "./offline.mjs";
import { installPackages } from "./test-packages.mjs";

// These two install scripts only move the native programs into place.
const scripts = ["@anthropic-ai/claude-code/install.cjs", "opencode-ai/postinstall.mjs"];
const clis = await installPackages("agents", await readFile("test/agents/clis/package.json"), scripts);
await runOffline("test/agents/vitest.config.ts", { env: { AGENT_CLIS: clis } });
