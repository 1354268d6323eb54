import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { nameRepos } from "../../../activities/git/index.ts";
import {
  baseBranchOf,
  fallbackBranchOf,
  isUsableBranch,
  usualBranchOf,
} from "../../../activities/publishing/branches.ts";
import { formatMarker } from "../../../activities/publishing/marker.ts";
import type { KnownPull, Proposal } from "../../../activities/publishing/records.ts";
import { describePushError } from "../../../activities/publishing/remote.ts";
import { type BranchState, nextStep, recognizePull } from "../../../activities/publishing/rules.ts";
import { HoldfastError, Unreachable } from "../../../workflows/contract/index.ts";

const URL = "https://git.example.com/acme/api";
const proposal = (commit: string, fixed = ["a1"], selected = fixed): Proposal => ({
  commit,
  base: "b",
  selected,
  fixed,
});
const NEW = proposal("c2", ["a1", "a2", "a3"], ["a1", "a2", "a4"]);
const pull = (state: KnownPull["state"], held?: Proposal, fields: Partial<KnownPull> = {}): KnownPull => ({
  ...{ number: 1, url: "PULL", state, base: "main", branch: "h", proposal: held },
  ...fields,
});
const OLD = proposal("c1");
const published = { outcome: "published", pullRequest: "PULL" };
const blocked = (note: RegExp) => ({ outcome: "deferred", note: expect.stringMatching(note) });

test.for<[string, Partial<BranchState>, object]>([
  ["no branch", {}, { do: "push" }],
  ["pushed, and then cut off", { tip: "c2" }, { do: "create" }],
  ["created, and then cut off", { tip: "c2", pulls: [pull("open", NEW)] }, published],
  ["created, and then added to", { tip: "ff", pulls: [pull("open", NEW)] }, published],
  ["created, and then merged", { pulls: [pull("merged", NEW)] }, published],
  ["an older fix is open", { tip: "c1", pulls: [pull("open", OLD)] }, { do: "push" }],
  ["an older fix was pushed, with no pull request", { tip: "c1", pushed: ["c1"] }, { do: "push" }],
  ["replaced, and then cut off", { tip: "c2", pulls: [pull("open", OLD)] }, { do: "update" }],
  ["replaced, and then merged", { mergedTip: "c2", pulls: [pull("merged", OLD)] }, published],
  ["an older push has landed late", { tip: "c1", pushed: ["c1"], pulls: [pull("open", NEW)] }, { do: "push" }],
  ["a person opened the pull request", { tip: "c2", pulls: [pull("open")] }, { do: "update" }],
  ["a person made the branch", { tip: "ff" }, blocked(/did not push.*Rename or delete/)],
  ["a person added to it", { tip: "ff", pulls: [pull("open", OLD)] }, blocked(/did not push.*Merge PULL/)],
  ["their commit was merged", { tip: "ff", mergedTip: "ff", pulls: [pull("merged", OLD)] }, { do: "push" }],
  ["they added more since", { tip: "fe", mergedTip: "ff", pulls: [pull("merged", OLD)] }, blocked(/did not push/)],
  ["their commit was not merged", { tip: "ff", pulls: [pull("closed", OLD)] }, blocked(/did not push/)],
  ["open into another base", { tip: "c1", pulls: [pull("open", OLD, { base: "dev" })] }, blocked(/into main/)],
  ["some findings were declined", { pulls: [pull("closed", OLD)] }, { do: "push" }],
  [
    "all that are selected and fixed were",
    { pulls: [pull("closed", proposal("c1", ["a1", "a2"]))] },
    { outcome: "discarded" },
  ],
  [
    "two pull requests declined them",
    { pulls: [pull("closed", OLD), pull("closed", proposal("c0", ["a2"]))] },
    { outcome: "discarded" },
  ],
  ["created, and then closed", { tip: "c2", pulls: [pull("closed", NEW)] }, { outcome: "discarded" }],
  ["a merge declines nothing", { pulls: [pull("merged", proposal("c1", ["a1", "a2"]))] }, { do: "push" }],
])("the next step: %s", ([, state, step]) => {
  expect(nextStep({ branch: "h", base: "main", pushed: [], pulls: [], ...state }, NEW)).toMatchObject(step);
});

test("a pull request's fix is known by its marker, or else from the store", () => {
  const whole = { ...OLD, paths: ["a.js"] };
  const recognize = (body: string, pulls: KnownPull[]) =>
    recognizePull({ ...pull("open"), title: "", body }, "h", { pulls }).proposal;
  expect(recognize(`A note\r\n${formatMarker(NEW)}\r\nText`, [])).toEqual(NEW);
  expect(recognize(formatMarker(NEW), [pull("open", whole)])).toEqual(NEW);
  expect(recognize(formatMarker(OLD), [pull("open", whole)])).toEqual(whole);
  expect(recognize("Rewritten", [pull("open", whole)])).toEqual(whole);
  expect(recognize(`- ${formatMarker(NEW)}`, [])).toBeUndefined();
});

test("each scan and each listed ref has a valid branch of its own", () => {
  const repos = nameRepos([undefined, "dev", "a/b", "a-b", "x".repeat(300)].map((ref) => ({ url: URL, ref })));
  const names = ["lint", "a.", "a-", "a..b", "a.lock", "a-lock", "a.b"];
  const usual = names.flatMap((name) => repos.map((repo) => usualBranchOf({ fleet: name, name }, repo)));
  expect(usual.slice(0, 2)).toEqual(["holdfast/lint/lint", "holdfast/lint/lint@dev"]);
  const branches = [...usual, ...usual.map(fallbackBranchOf)];
  expect(new Set(branches).size).toBe(branches.length);
  for (const branch of branches) execFileSync("git", ["check-ref-format", `refs/heads/${branch}`]);
});

test.for<[string[], string[], boolean]>([
  [["main", "holdfast/acme/lint", "holdfast/acme/lint2", "holdfast/a"], ["main"], true],
  [["holdfast"], [], false],
  [["holdfast/acme"], [], false],
  [["holdfast/acme/lint/mine"], [], false],
  [[], ["holdfast/acme/lint"], false],
])("beside the branches %j, and with %j reserved, the usual branch is usable: %s", ([existing, reserved, usable]) => {
  expect(isUsableBranch("holdfast/acme/lint", existing, reserved)).toBe(usable);
});

test.for([
  [undefined, "main"],
  ["HEAD", "main"],
  ["dev", "dev"],
  ["refs/heads/dev", "dev"],
  ["refs/tags/dev", undefined],
  ["v1", undefined],
  ["a".repeat(40), undefined],
])("the ref %s has the base %s", ([ref, base]) => {
  expect(baseBranchOf(ref, "main", new Map(["main", "dev", "a".repeat(40)].map((name) => [name, ""])))).toBe(base);
});

const failed = (output: string) => new HoldfastError("repository-failed", `Cannot get ${URL}: ${output}`);
const rejected = (reason: string) => `\n   ! [remote rejected] c -> h (${reason})\n  error: failed to push some refs`;

test.for<[Error, string]>([
  [new Unreachable("", "Failed to connect"), "unreachable"],
  [failed("Authentication failed"), "repository-failed"],
  [failed(`remote: Not allowed to push${rejected("pre-receive hook declined")}`), "repository-failed"],
  [new Unreachable("", `remote: Connection refused${rejected("pre-receive hook declined")}`), "repository-failed"],
  [failed(`remote: error: cannot lock ref${rejected("failed to update ref")}`), "unreachable"],
  [failed(" ! [rejected] c -> h (stale info)"), "unreachable"],
])("a push that fails with %s is %s", ([error, code]) => {
  expect(describePushError(error, "h", URL.replace("//", "//me:token@"))).toMatchObject({
    code,
    message: expect.stringContaining(`Cannot push the branch h to ${URL}:`),
  });
});
