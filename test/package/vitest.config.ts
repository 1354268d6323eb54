import { defineConfig } from "vitest/config";
import base from "../../vitest.config.ts";

export default defineConfig({
  test: { ...base.test, include: ["test/package/*.test.ts"], exclude: [], testTimeout: 1_200_000 },
});
