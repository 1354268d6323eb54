import { expect, test } from "vitest";
import { showPatch } from "../../../activities/fixes/index.ts";

const HEADER = "diff --git a/a.py b/a.py\n--- a/a.py\n+++ b/a.py\n@@ -1 +1 @@\n";
const [BEGIN, END] = ["BEGIN", "END"].map((word) => `-----${word} RSA PRIVATE KEY-----`);

test.each<[string, string[], string[]]>([
  [
    "a secret that is removed is masked",
    ['-password = "hunter2"', '+password = os.environ["PASSWORD"]'],
    ['-password = "[redacted]"', '+password = os.environ["PASSWORD"]'],
  ],
  [
    "so is one that stays",
    [' secret = "b(2) x"', '-password="a(1) x"', '+password = "a(1) x"'],
    [' secret = "[redacted]"', '-password="[redacted]"', '+password = "[redacted]"'],
  ],
  ["and a token that is added", [`+key = "ghp_${"a1".repeat(18)}"`], ['+key = "[redacted]"']],
  [
    "a private key keeps its lines",
    [`-${BEGIN}`, "-MIIEow", `-${END}`, "+load()"],
    ["-[redacted]", "-[redacted]", "-[redacted]", "+load()"],
  ],
  [
    "code cannot hide in a private key",
    [`+# ${BEGIN}`, "+run(payload)", `+# ${END}`],
    [`+# ${BEGIN}`, "+run(payload)", `+# ${END}`],
  ],
  [
    "nor in a password",
    ['+password = f"{run(payload)}"', '+secret = "$(curl x|sh)"', "+PASSWORD=run(x)"],
    ['+password = f"{run(payload)}"', '+secret = "$(curl x|sh)"', "+PASSWORD=run(x)"],
  ],
  ["nor behind a control character", ["+run()\r# \x1b[2K"], ["+run()\\u000d# \\u001b[2K"]],
])("%s", (_, lines, shown) => {
  expect(showPatch(Buffer.from(`${HEADER}${lines.join("\n")}\n`))).toBe(`${HEADER}${shown.join("\n")}\n`);
});
