// Runs test/network. Arguments go to vitest.
import { runOffline } from "./offline.mjs";

await runOffline("test/network/vitest.config.ts", {
  packages: { sshd: "openssh", curl: "curl", openssl: "openssl", cargo: "rust", uv: "uv" },
});
