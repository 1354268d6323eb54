import { tmpdir } from "node:os";
import { afterEach, expect, test, vi } from "vitest";
import { recordToolEnv, resolveToolEnv } from "../../../../activities/sandbox/toolchain/variables.ts";
import { digestSessionDefinition } from "../../../../activities/sessions/index.ts";
import { scanConfig } from "../../../support/repositories.ts";

afterEach(() => void vi.unstubAllEnvs());

test("of the caller's variables, only paths and versions are recorded", () => {
  const MAVEN_OPTS = "-Djavax.net.ssl.trustStore=/ca.jks -Djavax.net.ssl.trustStorePassword=abc";
  const env = { JAVA_HOME: "/jdk/", PYENV_VERSION: "3.12", MISE_GITHUB_TOKEN: "abc", GOROOT: "", MAVEN_OPTS };
  expect(recordToolEnv(env)).toEqual({ JAVA_HOME: "/jdk", PYENV_VERSION: "3.12", JAVA_TRUST_STORE: "/ca.jks" });
});

test("the recorded variables are not part of a session's definition", () => {
  expect(digestSessionDefinition({ ...scanConfig(), toolEnv: { JAVA_HOME: "/jdk" } })).toBe(
    digestSessionDefinition(scanConfig()),
  );
});

test("the worker's variables replace only recorded paths that this machine lacks", () => {
  vi.stubEnv("SSL_CERT_FILE", "/worker.pem");
  vi.stubEnv("JAVA_HOME", "/worker/jdk");
  const HOME = tmpdir();
  expect(resolveToolEnv({ toolEnv: { HOME } })).toEqual({ HOME });
  expect(resolveToolEnv({ toolEnv: { HOME, SSL_CERT_FILE: "/no/such.pem" } })).toEqual({
    HOME,
    SSL_CERT_FILE: "/worker.pem",
  });
  expect(resolveToolEnv({ toolEnv: { HOME: "/no/such/home" } })).toMatchObject({ JAVA_HOME: "/worker/jdk" });
});
