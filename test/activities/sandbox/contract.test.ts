import { ISOLATION } from "./contract/isolation.ts";
import { JOBS } from "./contract/jobs.ts";
import { type Leg, runLegs } from "./contract/legs.ts";

const NOBODY = 65534;

const LEGS: Leg[] = [
  { leg: "unsandboxed", backend: "unsandboxed", cases: JOBS },
  { leg: "bubblewrap", backend: "bubblewrap", cases: { ...JOBS, ...ISOLATION } },
];
// Where the tests run as an ordinary user, the leg above is that user's.
if (process.getuid?.() === 0) {
  const user = { uid: NOBODY, gid: NOBODY };
  LEGS.push({ leg: "bubblewrap as an ordinary user", backend: "bubblewrap", cases: { ...JOBS, ...ISOLATION }, user });
}

runLegs(LEGS);
