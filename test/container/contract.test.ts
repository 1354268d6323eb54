import { ISOLATION } from "../activities/sandbox/contract/isolation.ts";
import { JOBS } from "../activities/sandbox/contract/jobs.ts";
import { runLegs } from "../activities/sandbox/contract/legs.ts";
import { IMAGES, podmanSettings } from "./images.ts";

const env = { ...podmanSettings(), CONTRACT_IMAGE: IMAGES.full };

runLegs([{ leg: "podman", backend: "container", cases: { ...JOBS, ...ISOLATION }, env }]);
