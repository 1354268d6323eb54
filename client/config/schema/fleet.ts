// Every key of the fleet file. A new key gets a line here, and its default and its meaning in ../compile/. Each schema
// is built from those above it, so the whole file, `fleetKeys`, is at the end.

import * as z from "zod";
import { SEVERITIES } from "../../../activities/findings/index.ts";
import { FORGE_TYPES } from "../../../activities/forges/index.ts";
import {
  hasParentSegment,
  isNegated,
  parseUntil,
  UNTIL_FORMATS,
  withCommaParts,
} from "../../../activities/platform/index.ts";
import { NOTIFICATION_TYPES } from "../../../workflows/contract/index.ts";
import { duration, interval, timeLimit } from "./duration.ts";
import {
  command,
  flag,
  HOST_NAME,
  listOf,
  mapOf,
  matching,
  numeric,
  orEmpty,
  safeName,
  sessionVariableName,
  text,
  variableName,
  word,
} from "./values.ts";

const headerName = matching(/^[\w!#$%&'*+.^`|~-]+$/, "a header's name");

const server = mapOf({
  command: command.describe("Starts a local server"),
  args: listOf(word),
  env: orEmpty(z.record(sessionVariableName, word)),
  secrets: listOf(text).describe("The declared secrets that a local server gets as variables"),
  url: text.describe("A remote server's address"),
  headers: orEmpty(z.record(headerName, text)).describe("Sent to a remote server. A value may name a secret"),
}).partial();

// The name is restricted because agents build the names of the server's tools from it.
const serverName = matching(/^[A-Za-z][\w-]{0,31}$/, 'a name of up to 32 letters, digits, "_" and "-", a letter first');

const briefingShape = {
  instructions: word.describe("Text that is added to a built-in agent's own instructions"),
  context_files: listOf(text).describe("Files whose text is added after the instructions"),
  skills: listOf(text).describe("Folders that hold a SKILL.md, or folders of such folders"),
  mcp: orEmpty(z.record(serverName, server)).describe("MCP servers, by name"),
};

export type ServerKeys = z.infer<typeof server>;

const severity = z.enum(SEVERITIES);

const PATH_GLOB = "a glob from the repository's top, such as src/**, with no .. and no leading !";
const isPathGlob = (glob: string): boolean => !isNegated(glob) && !hasParentSegment(glob);
const pathGlob = text.refine(isPathGlob, PATH_GLOB);

/** Accepts one pattern, several separated by commas, or a list. */
function patterns(isValid: (pattern: string) => boolean, expected: string) {
  const some = text.refine((given) => withCommaParts(given).every(isValid), expected);
  return z.union([some, z.array(some).min(1, "at least one name or glob")], "a name, a glob, or a list of them");
}

const names = patterns((glob) => !isNegated(glob), "a name or a glob, with no leading !");

const until = z
  .string(UNTIL_FORMATS)
  .refine((date) => parseUntil(date) !== undefined, UNTIL_FORMATS)
  .transform(parseUntil);

const ignoreRule = mapOf({
  rule: names.optional().describe("Rules' ids, or globs"),
  path: patterns(isPathGlob, PATH_GLOB).optional().describe("Paths in the repository, or globs"),
  repo: names.optional().describe("Repositories' names, or globs"),
  reason: matching(/\S/, "the reason why these findings need no fix"),
  until: until.optional().describe("The last day on which it holds"),
})
  .refine(({ rule, path, repo }) => rule ?? path ?? repo, {
    error: "at least one of rule, path and repo",
    // Skip this rule after another issue, such as a mistyped key, which already explains what is missing.
    when: ({ issues }) => issues.length === 0,
  })
  .meta({ required: ["reason"] });

/** The keys of a scan that select repositories by their files, and that suppress findings. */
const findingShape = {
  files: z
    .preprocess((value) => (typeof value === "string" ? [value] : value), listOf(pathGlob))
    .describe("Globs. A repository in which none matches is not-applicable"),
  ignore: listOf(ignoreRule).describe("Findings to suppress"),
};

export const receiverKeys = mapOf({
  webhook: text.describe("A URL to post to, or the name of a declared secret that holds one"),
  secret: text.describe("The declared secret that signs a webhook's body"),
  command: command.describe("A command that gets the body on its standard input"),
  on: z.array(z.enum(NOTIFICATION_TYPES)).min(1, "at least one type").describe("What to tell of. By default, all"),
  severity: severity.describe("The least severity of new findings to tell of"),
  remind_every: text.describe("The time between reminders of a decision, or never"),
}).partial();

const step = mapOf({
  run: command,
  name: matching(/^[^\n\0]{1,100}$/, "one line of up to 100 characters").optional(),
  secrets: listOf(text).optional(),
  required: flag.optional(),
  once: z.enum(["sandbox", "boot"]).optional(),
  timeout: timeLimit.optional(),
  retry_interrupted: flag.optional(),
  background: flag.optional(),
  needs: z.union([text, z.array(text)], "a step's name, or a list of names").optional(),
  // `required` is spelt out because zod's JSON Schema treats a union of preprocessed values as optional.
}).meta({ required: ["run"] });

const NETWORK = 'none, host, or a list such as ["*"]';

const sandbox = mapOf({
  backend: text.describe("A built-in backend, such as bubblewrap, container or unsandboxed, or a plugin's"),
  image: text.describe("The image of the container backend"),
  network: z.union([z.enum(["none", "host"], NETWORK), z.array(text)], NETWORK),
  ssh_agent: flag.describe("Forward the SSH agent and known hosts"),
  mounts: listOf(text).describe("PATH (read-only) or PATH:rw"),
  home: text.describe("A folder to use as the home"),
}).partial();

const schedule = mapOf({
  cron: text,
  every: interval,
  timezone: text,
  overlap: z.enum(["skip", "buffer", "cancel", "allow"]),
  jitter: duration,
  catch_up: duration,
}).partial();

const repo = mapOf({ url: text, ref: text.optional(), name: text.optional() });

const org = mapOf({
  url: text,
  archived: flag.optional().describe("Whether to list archived repositories too"),
  forks: flag.optional().describe("Whether to list forks too"),
});

const wholeNumber = (min: number, max: number) => {
  const expected = `a whole number from ${min} to ${max}`;
  return numeric(z.int(expected).min(min, expected).max(max, expected));
};

const sessionShape = {
  agent: text.describe("An agent's name, or the path of a preset"),
  run: command.describe("A shell command, or a program and its arguments"),
  prompt: text.describe("The first message of each new conversation"),
  prompt_file: text.describe("A file that holds the prompt"),
  model: text.describe("The model, as a built-in agent names it"),
  permissions: z.enum(["ask", "bypass"]).describe("Whether a built-in agent asks before it uses a tool"),
  login: z.enum(["user", "private"]).describe("Whether a built-in agent shares your own login"),
  ...briefingShape,
  args: listOf(word).describe("Extra arguments for the agent, command or scanner"),
  env: orEmpty(z.record(sessionVariableName, word)).describe("Variables for the session's jobs"),
  secrets: listOf(text).describe("The declared secrets that the agent, command or scanner gets"),
  setup: listOf(z.union([text, step], "a shell command, or a map with run")).describe("Steps before the launch"),
  sandbox: orEmpty(sandbox),
  emit_config: flag.describe("Whether to emit session:config, with the configuration redacted"),
  when_unresumable: z.enum(["ask", "fresh", "stop"]).describe("What to do when a conversation cannot be resumed"),
  decision_timeout: timeLimit.describe("How long a decision waits before the choice is stop"),
  host: matching(HOST_NAME.pattern, HOST_NAME.expected).describe("In a cluster: the name or label of its host"),
  host_timeout: timeLimit.describe("In a cluster: how long its host may be silent before it counts as lost"),
};

const dollars = numeric(z.number("dollars, such as 20").positive("more than 0"));

const nameList = z.preprocess(
  (value) => value ?? [],
  z.union([text.transform((name) => [name]), z.array(text)], "a name, or a list of names"),
);

const team = mapOf({
  spawn: nameList.describe("The roles that its agent may start"),
  message: nameList.describe("The seats that its agent may message, beside its parent and its children"),
  max_children: wholeNumber(0, 100).describe("How many children may be live at once"),
  max_depth: wholeNumber(0, 100).describe("How many generations may follow it"),
}).partial();

const seatShape = {
  dir: text.describe("The folder to work in"),
  repo: text.describe("A repository's path or URL, to work in a private clone of"),
  ref: text.describe("The branch, tag or commit that the clone begins at"),
  restart: z.enum(["on-failure", "always", "never"]),
  suspend_after: text.describe("The idle time after which the agent is stopped until it is needed, or never"),
  turn_timeout: text.describe("How long a turn may work before it is interrupted and a person is asked, or never"),
  heartbeat: mapOf({ every: interval, cron: text, timezone: text, prompt: text })
    .partial()
    .describe("A scheduled message"),
  team: orEmpty(team).describe("Gives its agent the tools to start and message other seats"),
  budget_usd: dollars.describe("What the seat and its descendants may spend in 24 hours"),
};

/** The limits of a run, which scans and their fixes both take. */
const runShape = {
  concurrency: wholeNumber(1, 10_000).describe("Repositories at once"),
  timeout: timeLimit.describe("The limit for each repository"),
  ok_exit_codes: z.array(wholeNumber(0, 255)).min(1, "at least one exit code"),
  budget_usd: dollars.describe("What one run of an agent may spend"),
};

const fix = mapOf({
  ...sessionShape,
  ...runShape,
  select: orEmpty(
    mapOf({
      severity: severity.describe("The least severity"),
      rules: names.describe("Rules' ids, or globs"),
      paths: patterns(isPathGlob, PATH_GLOB).describe("Paths in the repository, or globs"),
    }).partial(),
  ).describe("Which open findings to fix. By default, all"),
  verify: command.describe("A command that must pass with the patch"),
  attempts: wholeNumber(1, 20).describe("How many patches the fixer may make for one repository"),
  publish: z.enum(["ask", "auto", "never"]).describe("Whether a verified patch becomes a pull request"),
  max_open: wholeNumber(1, 10_000).describe("How many pull requests of the scan may be open"),
  after_scan: flag.describe("Whether to fix after each scheduled run"),
}).partial();

const scanShape = {
  scanner: text.describe("A built-in scanner's name"),
  repos: listOf(z.union([text, repo], "a path, a glob, a URL, or a map with url")),
  repos_file: text.describe("A file that lists repositories"),
  repos_command: command.describe("A command that prints a list of repositories"),
  orgs: listOf(z.union([text, org], "the URL of an organisation or a user, or a map with url")).describe(
    "Organisations and users on the fleet's forges, whose repositories are listed at each run",
  ),
  schedule: z.union(
    [text.transform((cron): ScheduleKeys => ({ cron })), schedule],
    "cron text, or a map with cron or every",
  ),
  ...runShape,
  rescan: z.enum(["changed", "always"]),
  ...findingShape,
  fix: fix.describe("How to fix the scan's findings"),
};

export const seatKeys = mapOf({ ...sessionShape, ...seatShape }).partial();
export const scanKeys = mapOf({ ...sessionShape, ...scanShape }).partial();
export const anyKeys = mapOf({ ...sessionShape, ...seatShape, ...scanShape }).partial();

export const secretKeys = mapOf({ env: variableName, file: text, command })
  .partial()
  .refine((keys) => Object.keys(keys).length === 1, "exactly one of env, file and command");

export const forgeKeys = mapOf({
  type: z.enum(FORGE_TYPES),
  url: text.describe("The forge's front page"),
  token: text.describe("The declared secret that holds its token"),
}).meta({ required: ["type", "url", "token"] });

export const fleetKeys = mapOf({
  fleet: safeName.describe("The fleet's name"),
  secrets: orEmpty(z.record(sessionVariableName, secretKeys)).optional(),
  forges: listOf(forgeKeys).optional().describe("The servers on which to list repositories and open pull requests"),
  defaults: orEmpty(anyKeys).optional().describe("Keys that sessions inherit"),
  plugins: listOf(text).optional().describe("The paths of modules that add setup callbacks or backends"),
  launch_gap: duration.optional().describe("The pause between launches after a reboot"),
  seats: orEmpty(z.record(safeName, orEmpty(seatKeys))).optional(),
  roles: orEmpty(z.record(safeName, orEmpty(seatKeys)))
    .optional()
    .describe("The kinds of seat that agents may spawn"),
  scans: orEmpty(z.record(safeName, orEmpty(scanKeys))).optional(),
  notify: listOf(receiverKeys).optional().describe("Who is told of decisions, failures and new findings"),
});

/** Matches the top-level keys that Holdfast ignores, which exist only to hold YAML anchors. */
export const EXTENSION_KEY = /^x-/;

export type SessionKeys = z.infer<typeof anyKeys>;
export type FixKeys = z.infer<typeof fix>;
export type StepKeys = z.infer<typeof step>;
type ScheduleKeys = z.infer<typeof schedule>;
