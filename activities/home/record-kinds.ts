// The kinds of record that Holdfast keeps in a home: where each lies, how an intact one is recognized, and what its
// loss costs. `doctor` reads every record of each kind. store/record-kinds.ts lists the kinds in the store.

type FieldType = "string" | "number" | "boolean" | "object" | "array";

export interface RecordKind {
  /** The records' key in the store, or their path in the home. `*` matches any text within one segment. */
  pattern: string;
  /** The fields that every release has written, and that readers rely on. */
  fields?: Readonly<Record<string, FieldType>>;
  /** The records are sealed with the home's key. */
  sealed?: true;
  /** Set if the fields alone do not show that a record is intact. Each layout has its own reader. */
  layout?: "findings" | "journal" | "snapshot";
  /** Tells the user what the loss of a record costs, and how to repair it. */
  cost: string;
}

export const COSTS_NOTHING = "Nothing is lost but Holdfast's own bookkeeping.";

export const HOME_RECORDS = {
  claim: {
    pattern: "sessions/*/jobs/*.claim",
    fields: { boot: "string", claimedAt: "number" },
    cost: "The job goes on if it runs, and is not started again.",
  },
  ending: {
    pattern: "sessions/*/jobs/*.end",
    fields: { state: "object", at: "number" },
    cost: "The job counts as cut off, and is not started again.",
  },
  watch: { pattern: "sessions/*/jobs/*.watch", fields: { workflowId: "string" }, cost: COSTS_NOTHING },
  tools: {
    pattern: "sessions/*/jobs/*.tools",
    fields: { ref: "object", hasTeam: "boolean", pluginTools: "array" },
    cost: "The agent's calls of Holdfast's tools may be refused until its next launch. For a seat: holdfast up --restart NAME",
  },
  checkpoint: {
    pattern: "sessions/*/jobs/*.fold",
    fields: { offset: "number", status: "object" },
    sealed: true,
    cost: COSTS_NOTHING,
  },
  timeLeft: {
    pattern: "sessions/*/jobs/*.left",
    fields: { leftMs: "number" },
    cost: "The agent may get more time than its timeout.",
  },
  sensitive: {
    pattern: "sessions/*/sensitive/*",
    fields: { value: "string" },
    sealed: true,
    cost: "It held a value to scrub. Where no copy is left, the fleet's output is withheld until that session is given the value again or is removed.",
  },
  launchSecrets: {
    pattern: "sessions/*/launch-secrets",
    fields: { fingerprints: "object" },
    cost: "Until the seat's next launch, up may miss that one of its secrets was rotated.",
  },
  fleet: { pattern: "sessions/*/fleet", fields: { fleet: "string" }, cost: COSTS_NOTHING },
  checkout: {
    pattern: "sessions/*/checkout",
    fields: { empty: "boolean" },
    cost: "The repository may be checked out again.",
  },
  clone: {
    pattern: "sessions/*/clone",
    cost: "The seat's branch goes to the repository that the fleet file names now.",
  },
  child: {
    pattern: "sessions/*/child",
    fields: { parent: "object", route: "string", remark: "string" },
    cost: "The seat's replies offer its parent no branch. If it has no clone yet, that begins at its repository's HEAD.",
  },
  lastExport: {
    pattern: "sessions/*/last-export",
    fields: { tip: "string", branch: "string" },
    cost: COSTS_NOTHING,
  },
  mirrorStamp: {
    pattern: "sources/*/stamp",
    fields: { gitDir: "string", commonDir: "string", times: "string" },
    cost: COSTS_NOTHING,
  },
  mirrorClaim: {
    pattern: "sources/*/seats/*",
    fields: { config: "string" },
    cost: "The seat can fetch your later commits only from its next message on.",
  },
  identity: {
    pattern: "sessions/*/sandbox/identity*",
    fields: { identity: "string" },
    cost: "The sandbox keeps its files. Where no copy of the record is left, its setup runs again.",
  },
  folder: {
    pattern: "sessions/*/sandbox/folder",
    fields: { device: "string", number: "string" },
    cost: "If the seat's dir was replaced since its last boot, its setup does not run again by itself.",
  },
  guards: {
    pattern: "sessions/*/jobs/*.guards",
    fields: { readOnly: "array", frozen: "array", inodes: "object", placeholders: "array" },
    cost: "The sandbox boots again, since nothing tells whether its guards hold.",
  },
  firstLaunch: {
    pattern: "sessions/*/sandbox/first-launch",
    fields: { key: "string", reports: "array" },
    cost: "A scanner that was cut off cannot start over, so that repository fails in this run.",
  },
  secret: {
    pattern: "secrets/*/*",
    fields: { value: "string" },
    cost: "No job can be given this secret until it is stored again. With its variable set, run: holdfast up",
  },
  grant: {
    pattern: "grants/*",
    fields: { hosts: "array" },
    cost: "The sandbox reaches no host until it boots again. For a seat: holdfast down NAME && holdfast up NAME",
  },
  launch: {
    pattern: "shared-homes/*/*",
    fields: { sessionId: "string", key: "string", directory: "string", from: "number" },
    cost: "Sessions that share that home may have to ask you which conversation is theirs.",
  },
  sharer: {
    pattern: "logins/*/sharers/*",
    fields: { files: "array", boot: "string" },
    cost: "A refreshed login may not pass between you and that sandbox until it boots again.",
  },
  member: {
    pattern: "host.json",
    fields: { queue: "string", name: "string" },
    cost: "This home no longer knows which host of the cluster it is. Restore the file, or delete it to join as a new host.",
  },
} satisfies Record<string, RecordKind>;
