import { defineConfig } from "vitest/config";
import base from "../../vitest.config.ts";

const globalSetup = ["test/support/global-setup.ts", "test/container/global-setup.ts"];

export default defineConfig({
  test: { ...base.test, include: ["test/container/*.test.ts"], exclude: [], globalSetup },
});
