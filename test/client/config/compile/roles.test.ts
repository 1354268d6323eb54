import { expect, test } from "vitest";
import { toPublicConfig } from "../../../../activities/sessions/public-config.ts";
import { deriveChildConfig } from "../../../../activities/teams/index.ts";
import { TEAM_LIMITS } from "../../../../workflows/contract/index.ts";
import { project } from "../project.ts";

const PRESETS = {
  "mute.yaml": "{ format: 2, name: mute, maintainer: me, command: [mute] }",
  "brief.yaml": "{ format: 2, name: brief, maintainer: me, command: [brief], status: [turns] }",
  "shared/file": "",
};

/** The lines begin on line 2. */
const fleetOf = (...lines: string[]) => project(["fleet: acme", ...lines, ""].join("\n"), PRESETS);
const lead = (keys: string): string => `seats: { lead: { agent: claude, ${keys} } }`;
const WORKER = "roles: { worker: { agent: pi } }";
const SPAWNS = lead("team: { spawn: worker }");

test("a seat carries each role that it can reach, and the names that no child may take", async () => {
  const { seats, roles } = await fleetOf(
    "roles:",
    "  manager: { agent: claude, team: { spawn: [manager, worker], max_depth: 1 } }",
    "  worker: { agent: codex, suspend_after: never }",
    "  other: { agent: ./brief.yaml }",
    "seats:",
    "  lead: { agent: claude, team: { spawn: [manager, manager], message: peer, max_children: 2, max_depth: 3 } }",
    "  peer: { agent: pi, team: { spawn: other } }",
    "  alone: { agent: pi, team: , budget_usd: 2.50 }",
    "scans: { lint: { scanner: ruff, repos: [.] } }",
  ).load();
  expect(seats).toMatchObject([
    {
      team: { spawn: ["manager"], message: ["peer"], maxChildren: 2, maxDepth: 3 },
      roles: [{ name: "manager", team: { maxDepth: 1 } }, { name: "worker" }],
      reservedNames: ["lead", "peer", "alone", "lint"],
    },
    { roles: [{ name: "other" }] },
    { team: { spawn: [], message: [], maxChildren: 4, maxDepth: undefined }, budgetUsd: 2.5 },
  ]);
  expect([...roles, seats[2]].map((config) => config?.roles ?? config?.reservedNames)).toEqual(
    Array(4).fill(undefined),
  );
  expect(roles.map((role) => role.suspendAfterMs)).toEqual([TEAM_LIMITS.suspendAfterMs, undefined, undefined]);
});

test("a child carries only the roles beneath it, so that an edit of another leaves it unchanged", async () => {
  const { seats } = await fleetOf(
    "defaults: { agent: pi }",
    "roles: { manager: { team: { spawn: worker } }, worker: , other: }",
    "seats: { lead: { team: { spawn: [manager, other], max_depth: 2 } } }",
  ).load();
  const place = { parent: "lead", role: "manager", depth: 1 };
  expect(seats.map((seat) => deriveChildConfig(seat, "m", place))).toMatchObject([{ roles: [{ name: "worker" }] }]);
});

test("of the defaults, each seat and role takes what applies to it", async () => {
  const { seats, roles, scans } = await fleetOf(
    "defaults: { agent: pi, host: big, budget_usd: 5, team: { spawn: worker, message: [a, b] } }",
    "roles: { worker: }",
    "seats: { a: , b: { team: { max_children: 1 } }, server: { run: serve } }",
    "scans: { audit: { prompt: Look., repos: [.] } }",
  ).load();
  expect(seats).toMatchObject([
    { host: "big", budgetUsd: undefined, team: { message: ["b"] } },
    { team: { spawn: ["worker"], message: ["a"], maxChildren: 1 } },
    { team: undefined },
  ]);
  expect(roles).toMatchObject([{ host: undefined, budgetUsd: undefined, team: { message: ["a", "b"] } }]);
  expect(scans).toMatchObject([{ budgetUsd: 5 }]);
});

test("a seat neither gets nor shows its roles' secrets and variables", async () => {
  const { seats } = await fleetOf(
    "secrets: { DEPLOY: { env: DEPLOY } }",
    "roles: { worker: { agent: pi, secrets: [DEPLOY], env: { ZONE: private } } }",
    SPAWNS,
  ).load();
  expect(seats).toMatchObject([{ secrets: [], roles: [{ secretSources: { DEPLOY: { env: "DEPLOY" } } }] }]);
  expect(seats[0]?.secretSources).toEqual({});
  expect(JSON.stringify(seats.map(toPublicConfig))).not.toMatch(/DEPLOY|ZONE/);
});

const NESTED = "roles: { manager: { agent: pi, team: { spawn: worker } }, worker: { agent: codex } }";

test.each([
  [[WORKER, lead("team: { spawn: [worker, wroker] }")], /^\S+:3:57: seats.lead.team.spawn\[1\]: .*mean "worker"\?$/],
  [[WORKER, lead("team: { spawn: wroker }")], /^\S+:3:48: seats.lead.team.spawn: "wroker" is not declared/],
  [[lead("team: { spawn: lead }")], /top-level roles\. To let it message that seat, use message$/],
  [[lead("team: { message: laed }")], /top-level seats\. Did you mean "lead"\?$/],
  [[WORKER, lead("team: { message: worker }")], /It is a role/],
  [["defaults: { team: { spawn: x } }", "seats: { a: { agent: pi }, b: { agent: pi } }"], /:2:28: defaults.team.spawn/],
  [["seats: { a: { agent: pi, team: { message: sh } }, sh: { run: sh } }"], /sh cannot take .* a plain command could/],
  [["seats: { a: { agent: pi, team: { message: b } }, b: { agent: ./mute.yaml } }"], /mute does not report its turns/],
  [["roles: { worker: { run: sh } }", SPAWNS], /roles.worker.run: the role worker cannot take an agent's messages/],
  [["roles: { worker: { agent: ./mute.yaml } }", SPAWNS], /roles.worker.agent: .* mute does not report its turns/],
  [["seats: { a: { run: sh, team: } }"], /seats.a.team: a plain command cannot call tools/],
  [["roles: { worker: { agent: pi, host: big } }", SPAWNS], /roles.worker.host: a child runs on its parent's host/],
  [["roles: { worker: { agent: pi, prompt_file: gone.md } }"], /roles.worker.prompt_file: gone.md/],
  [["roles: { worker: { agent: pi, sandbox: { mounts: [/] } } }"], /would open the whole machine/],
  [["roles: { worker: { agent: pi, schedule: '@daily' } }"], /unknown key "schedule"/],
  [[lead("team: { max_children: 101 }")], /expected a whole number from 0 to 100, got 101/],
  [[lead("team: { max_depth: -1 }")], /expected a whole number from 0 to 100, got -1/],
  [[lead("team: { spawn: { worker: 1 } }")], /expected a name, or a list of names, got a map/],
  [[lead("team: { spwan: [] }")], /the nearest valid key is "spawn"/],
  [[lead("team: true")], /seats.lead.team: expected a map/],
  [[lead("budget_usd: 0")], /expected more than 0/],
  [["seats: { a: { agent: gemini, budget_usd: 1 } }"], /seats.a.budget_usd: gemini reports no cost/],
  [["seats: { a: { run: sh, budget_usd: 1 } }"], /a plain command reports no cost/],
  [["roles: { worker: { agent: codex, budget_usd: 1 } }", SPAWNS], /roles.worker.budget_usd: codex reports no cost/],
  [[NESTED, lead("budget_usd: 1, team: { spawn: manager, max_depth: 2 }")], /the role worker, and codex reports no/],
  [
    [NESTED.replace("pi,", "pi, budget_usd: 1,"), lead("team: { spawn: manager, max_depth: 2 }")],
    /roles.manager.budget_usd: it covers the role worker/,
  ],
  [
    [
      "secrets: { T: { file: shared/file } }",
      "forges: [{ type: github, url: 'https://github.com', token: T }]",
      "roles: { worker: { agent: pi, dir: shared } }",
      lead("repo: 'https://example.com/a.git', team: { spawn: worker }"),
    ],
    /worker could read shared\/file, which holds the token T/,
  ],
])("%j is refused", async (lines, error) => {
  expect(await fleetOf(...lines).errors()).toEqual([expect.stringMatching(error)]);
});

const SHARED = "roles: { worker: { agent: pi, dir: shared } }";

test.each([
  [[WORKER, SPAWNS], []],
  [[WORKER, lead("team: ")], [/roles.worker: no seat can spawn this role\. Give/]],
  [
    [NESTED, lead("budget_usd: 1, team: { spawn: manager }")],
    [/manager.team.spawn: has no effect, since no max_depth/, /roles.worker: no seat .* within its max_depth/],
  ],
  [
    [WORKER, lead("team: { spawn: worker, max_children: 0 }")],
    [/lead.team.spawn: has no effect, since max_children is 0/, /roles.worker: no seat/],
  ],
  [["defaults: { team: { spawn: worker } }", WORKER, lead("model: m")], []],
  [["roles: { worker: { agent: pi, team: { spawn: worker } } }", lead("team: { spawn: worker, max_depth: 100 }")], []],
  [[SHARED, SPAWNS], [/roles.worker: all its children share one dir/]],
  [[SHARED, lead("team: { spawn: worker, max_children: 1 }")], []],
  [[SHARED, lead("dir: shared, team: { spawn: worker, max_children: 1 }")], [/shares its dir with lead/]],
  [["defaults: { budget_usd: 1 }", "seats: { a: { agent: codex } }"], [/defaults.budget_usd: has no effect/]],
  [["defaults: { budget_usd: 1, agent: pi }", "seats: { a: }", "scans: { b: { prompt: x, repos: [.] } }"], []],
  [
    ["defaults: { budget_usd: 1, agent: pi }", "seats: { a: { team: } }", "scans: { b: { prompt: x, repos: [.] } }"],
    [/defaults.budget_usd: does not limit a/],
  ],
])("%j warns of %s", async (lines, warnings) => {
  expect((await fleetOf(...lines).load()).warnings).toEqual(warnings.map((warning) => expect.stringMatching(warning)));
});

test("the fleet's folder is checked for a role only if a child would work in it", async () => {
  const inRepo = fleetOf(WORKER, lead("repo: 'https://example.com/a.git', team: { spawn: worker }"));
  expect((await inRepo.load({ HOME: inRepo.dir })).roles).toHaveLength(1);
  const inFolder = fleetOf(WORKER, lead("dir: shared, team: { spawn: worker }"));
  await expect(inFolder.load({ HOME: inFolder.dir })).rejects.toThrow(
    /roles.worker.dir: .* would open your whole home/,
  );
});
