import { defineConfig } from "vitest/config";
import base from "../../vitest.config.ts";

export default defineConfig({
  test: {
    ...base.test,
    include: ["test/package/*.test.ts"],
    exclude: [],
    // `npm pack` builds anew what the other file runs.
    fileParallelism: false,
    testTimeout: 1_200_000,
  },
});
