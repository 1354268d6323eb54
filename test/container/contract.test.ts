import { ISOLATION } from "../activities/sandbox/contract/isolation.ts";
import { JOBS } from "../activities/sandbox/contract/jobs.ts";
import { runLegs } from "../activities/sandbox/contract/legs.ts";
import { IMAGES, podmanSettings } from "./images.ts";

// A container has its image's programs, and none of the caller's.
const cases = Object.entries({ ...JOBS, ...ISOLATION }).filter(([name]) => !name.startsWith("programs under nvm"));
const env = { ...podmanSettings(), CONTRACT_IMAGE: IMAGES.full };

runLegs([{ leg: "podman", backend: "container", cases: Object.fromEntries(cases), env }]);
