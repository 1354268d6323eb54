import { expect, test } from "vitest";
import { redactConfig } from "../../../activities/secrets/redact-config.ts";

const X = "[redacted]";

test.each([
  [
    { env: { OPENAI_API_KEY: "sk-1", access_token: "t", DB_PASS: "p", PORT: "80" } },
    { env: { OPENAI_API_KEY: X, access_token: X, DB_PASS: X, PORT: "80" } },
  ],
  [
    { headers: { Authorization: "Bearer abc" }, credentials: { user: "me" } },
    { headers: { Authorization: X }, credentials: X },
  ],
  [
    { env: { API_KEY: "typed-in" }, prompt: "Use typed-in." },
    { env: { API_KEY: X }, prompt: `Use ${X}.` },
  ],
  [{ prompt: "It is known value." }, { prompt: `It is ${X}.` }],
  [{ run: "TOKEN=known value" }, { run: `TOKEN=${X}` }],
  [
    { args: ["--api-key", "abc", "--token=def", "--port", "80"] },
    { args: ["--api-key", X, `--token=${X}`, "--port", "80"] },
  ],
  [{ run: "A=1 MY_SECRET='a b' go --password hunter2" }, { run: `A=1 MY_SECRET=${X} go --password ${X}` }],
  [{ run: 'curl -H "Authorization: Bearer abc" x' }, { run: `curl -H "Authorization: Bearer ${X}" x` }],
  [
    { url: "https://me:pw@example.com/a?access_token=abc&b=1" },
    { url: `https://${X}@example.com/a?access_token=${X}&b=1` },
  ],
])("%j is redacted", (config, shown) => {
  expect(redactConfig(config, ["known value"])).toEqual(shown);
});

test.each([
  { secrets: ["NPM_TOKEN"], setup: [{ secrets: [] }] },
  { env: { GIT_AUTHOR_NAME: "Ada" }, permissions: "bypass", timeoutMs: 5 },
  { run: "TOKEN=$NPM_TOKEN npm ci", url: "ssh://git@example.com/a" },
])("%j is left as it is", (config) => {
  expect(redactConfig(config, [])).toEqual(config);
});
