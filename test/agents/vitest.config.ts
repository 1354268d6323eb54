import { defineConfig } from "vitest/config";
import base from "../../vitest.config.ts";

export default defineConfig({
  test: {
    ...base.test,
    include: ["test/agents/*.test.ts"],
    exclude: [],
    maxWorkers: 2,
    maxConcurrency: 3,
    // Some of these apps take many seconds to start, and a test starts one several times.
    testTimeout: 600_000,
  },
});
