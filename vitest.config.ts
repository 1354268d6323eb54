import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts"],
    // These need Chromium, Podman, Gitea, a cluster, a registry or a network of their own, and have
    // `npm run test:*` scripts.
    exclude: [
      "test/agents/**",
      "test/browser/**",
      "test/container/**",
      "test/forges/**",
      "test/network/**",
      "test/cluster/**",
      "test/package/**",
      "test/upgrade/**",
    ],
    globalSetup: ["test/support/global-setup.ts", "test/support/shared-home-setup.ts"],
    // Most tests wait on real processes, so more files than cores run well together.
    maxWorkers: 4,
    // Or each file would load Temporal's client anew, which is a tenth of the whole run.
    isolate: false,
    // These limits only end a test that hangs.
    testTimeout: 300_000,
    hookTimeout: 300_000,
    expect: { poll: { timeout: 240_000, interval: 100 } },
  },
});
