export { recordBranchPaths } from "./branch-paths.ts";
