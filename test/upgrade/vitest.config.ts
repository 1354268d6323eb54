import { defineConfig } from "vitest/config";
import base from "../../vitest.config.ts";

export default defineConfig({
  test: {
    ...base.test,
    include: ["test/upgrade/*.test.ts"],
    exclude: [],
    globalSetup: ["test/support/global-setup.ts", "test/upgrade/releases.ts"],
    // The tests of one home build on each other, so after a failure the rest would only wait for their time-outs.
    bail: 1,
  },
});
