export { host } from "./host.ts";
export { inquire } from "./inquire.ts";
export { notify } from "./notify.ts";
export { run } from "./run.ts";
export { scan } from "./scan.ts";
export { seat } from "./seat.ts";
