import { expect, test } from "vitest";
import { redactSettings } from "../../../../activities/sandbox/toolchain/redact.ts";

test.each([
  ["index-url = https://me:p@ss@a.test/simple", "index-url = https://a.test/simple"],
  ["url = https://ghp_abc@a.test/r.git", "url = https://a.test/r.git"],
  ["  - https://a.test/t/ab-12/channel", "  - https://a.test/channel"],
  ["//a.test/:_authToken=abc\nfund=false", "//a.test/:_authToken=\nfund=false"],
  ["_auth = abc", "_auth = "],
  ["//a.test/:_password=$ecret", "//a.test/:_password="],
  ['token = "a\\"b" # mine', 'token = "" # mine'],
  ["export MY_API_KEY='abc'", 'export MY_API_KEY=""'],
  ['{"env":{"A_KEY":"abc","B":"b"}}', '{"env":{"A_KEY":"","B":"b"}}'],
  ['"HEADERS": "x=Bearer abcdefghijklmnopqrst"', '"HEADERS": "x=Bearer"'],
  ["systemProp.https.proxyPassword=abc", "systemProp.https.proxyPassword="],
  ['<add key="ClearTextPassword" value="abc" />', '<add key="ClearTextPassword" value="" />'],
  ["credentials { password 'abc' }", 'credentials { password "" }'],
  ["<a><repo.password>abc</repo.password></a>", "<a><repo.password></repo.password></a>"],
  ["<settings><!-- <servers> --><a/><servers><b>abc</b></servers></settings>", "<settings><a/></settings>"],
  ["<settings><proxies><proxy/></proxies></settings>", "<settings></settings>"],
  ["proxy = http://proxy.test:3128\ntimeout = 5", "\ntimeout = 5"],
  ["a\n-----BEGIN EC PRIVATE KEY-----\nabc\n-----END EC PRIVATE KEY-----\nb", "a\n\nb"],
])("%j becomes %j", (text, redacted) => expect(redactSettings(text)).toBe(redacted));

test.each([
  "registry=https://a.test/@scope/",
  '{ "apiKeyHelper": "/bin/key", "credentials": { "store": true } }',
  "use_token = false",
  "private_key = $dir/private/cakey.pem",
  "keystore.type=pkcs12",
])("%j stays", (text) => expect(redactSettings(text)).toBe(text));
