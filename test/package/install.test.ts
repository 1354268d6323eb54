import { chmodSync, cpSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { execa } from "execa";
import { expect, onTestFinished, test } from "vitest";
import { scratchFolder } from "../support/engine-home.ts";
import { copyProgramsForOtherUser } from "../support/other-user.ts";

const NOBODY = 65534;
const user = process.getuid?.() === 0 ? { uid: NOBODY, gid: NOBODY } : undefined;

const FLEET = {
  fleet: "installed",
  seats: { notes: { agent: "./agents/notes.yaml" } },
  scans: { lint: { scanner: "oxlint", repos: ["./code"] } },
};

const PROGRAM = `import { connect, type Decision } from "holdfast";
const holdfast = await connect({ fleet: "installed" });
const waiting: Decision[] = await holdfast.decisions();
// @ts-expect-error: were the types not found, any choice would pass.
void (() => holdfast.decide({ decision: "", choice: "nonsense" }));
await holdfast.close();
`;

const SOURCES = {
  "npm pack": async (scratch: string) => {
    await execa("npm", ["pack", "--pack-destination", scratch]);
    return (await execa("sh", ["-c", 'ls "$0"/*.tgz', scratch])).stdout;
  },
  // Commit the working tree to a new repository, so that uncommitted changes are tested too.
  "a git URL": async (scratch: string) => {
    const repository = join(scratch, "source.git");
    const git = (...args: string[]) => execa("git", ["--git-dir", repository, ...args]);
    await git("init", "--bare");
    await git("--work-tree", ".", "add", "--all");
    await git("--work-tree", ".", "-c", "user.name=tests", "-c", "user.email=tests@example.com", "commit", "-m", "All");
    return `git+${pathToFileURL(repository)}`;
  },
};

test.each(Object.entries(SOURCES))(
  "installed from %s, it runs a scan and a seat as an ordinary user",
  async (_, source) => {
    const scratch = scratchFolder();
    const [project, home] = [join(scratch, "project"), join(scratch, "user")];
    cpSync("examples/fleet", project, { recursive: true });
    for (const folder of [home, join(project, "code")]) mkdirSync(folder);
    writeFileSync(join(project, "package.json"), '{ "type": "module" }');
    writeFileSync(join(project, "holdfast.yaml"), JSON.stringify(FLEET));
    writeFileSync(join(project, "code/a.js"), "debugger;\n");
    writeFileSync(join(project, "program.ts"), PROGRAM);
    const packages = [await source(scratch), "oxlint@1", "@types/node@20"];
    await execa("npm", ["install", "--prefer-offline", "--no-audit", "--no-fund", ...packages], { cwd: project });
    const chunks = readdirSync(join(project, "node_modules/holdfast/dist/cli"));
    expect(chunks, "the code cache").toContain(`main.js.${process.version}-${process.arch}`);
    const dist = join(project, "node_modules/holdfast/dist");
    expect(readdirSync(dist)).toContain("mcp-server.mjs");
    expect(readFileSync(join(dist, "THIRD-PARTY-LICENSES.txt"), "utf8")).toMatch(
      /^== @modelcontextprotocol\/sdk .* ==\n\nMIT License/m,
    );

    const check = ["--noEmit", "--strict", "--skipLibCheck", "--module", "nodenext", "--types", "node", "program.ts"];
    await execa(resolve("node_modules/.bin/tsc"), check, { cwd: project });

    const { PATH } = await copyProgramsForOtherUser(scratch, ["temporal", "bwrap", "tmux", "socat"]);
    chmodSync(scratch, 0o755);
    if (user) await execa("chown", ["-R", `${NOBODY}:${NOBODY}`, scratch]);
    const env = { HOME: home, PATH: `${join(project, "node_modules/.bin")}:${PATH}` };
    const holdfast = async (...args: string[]) =>
      (await execa("holdfast", args, { ...user, cwd: project, env, extendEnv: false, stdin: "ignore" })).stdout;
    onTestFinished(async () => {
      await holdfast("down");
      await holdfast("engine", "stop");
    });

    expect(JSON.parse(await holdfast("scan", "lint", "--json")).repos).toMatchObject([
      { outcome: "scanned", findings: { total: 1 } },
    ]);
    expect(JSON.parse(await holdfast("up", "--json"))).toMatchObject([{ name: "notes", state: "running" }]);
    await holdfast("send", "notes", "hello", "--wait");
    await expect.poll(() => holdfast("logs", "notes")).toContain("notes: noted");
  },
);
