import { defineConfig } from "vitest/config";
import base from "../../vitest.config.ts";

export default defineConfig({
  test: {
    ...base.test,
    include: ["test/forges/*.test.ts"],
    exclude: [],
    globalSetup: [...(base.test?.globalSetup ?? []), "test/forges/global-setup.ts"],
  },
});
