import { cpSync, existsSync, mkdirSync, realpathSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { cacheHome, ensureProgram, which } from "../../activities/platform/index.ts";

export const IMAGES = {
  full: "localhost/holdfast-test:full",
  /** This image has just enough for a scan without a network. */
  small: "localhost/holdfast-test:small",
  empty: "localhost/holdfast-test:empty",
};

const BASIC_PROGRAMS = "sh env cat head mkfifo mv sleep sort tail wc setsid grep true".split(" ");
const EXTRA_PROGRAMS =
  "tmux socat git node curl sed ls rm ln mkdir touch seq stty id tr cut dirname prlimit cp chmod mktemp git-upload-pack".split(
    " ",
  );
const DATA_FOLDERS = ["/usr/lib/locale/C.utf8", "/lib/terminfo"];

/** Makes the images from this machine's own programs, so that no registry is needed. */
export async function importImages(scratch: string): Promise<void> {
  const root = join(scratch, "root");
  const publish = async (image: string): Promise<void> => {
    const tar = join(scratch, "image.tar");
    await execa("tar", ["-cf", tar, "-C", root, "--owner=0", "--group=0", "--mode=a+rX", "."]);
    await execa("podman", ["import", "--change", "ENV PATH=/opt/image/bin:/usr/bin:/bin", tar, image]);
  };
  for (const folder of ["usr/bin", "etc", "tmp", "opt/image/bin"]) mkdirSync(join(root, folder), { recursive: true });
  symlinkSync("usr/bin", join(root, "bin"));
  writeFileSync(join(root, "etc/passwd"), "root:x:0:0::/root:/bin/sh\n");
  await publish(IMAGES.empty);

  await addPrograms(root, BASIC_PROGRAMS);
  await publish(IMAGES.small);

  await addPrograms(root, EXTRA_PROGRAMS);
  for (const path of DATA_FOLDERS.filter(existsSync))
    cpSync(path, join(root, path), { recursive: true, dereference: true });
  writeFileSync(join(root, "opt/image/bin/only-in-image"), "#!/bin/sh\necho from the image\n", { mode: 0o755 });
  // The program `npm` is a link to `bin/npm-cli.js` in npm's package, so copy the whole package.
  cpSync(join(realpathSync(which("npm", process.env.PATH) ?? "npm"), "../.."), join(root, "opt/npm"), {
    recursive: true,
  });
  symlinkSync("/opt/npm/bin/npm-cli.js", join(root, "usr/bin/npm"));
  for (const name of ["agent.mjs", "mcp-client.mjs"])
    cpSync(`test/fixtures/${name}`, join(root, "opt/image/bin", name));
  await publish(IMAGES.full);
}

async function programNamed(name: string): Promise<string | undefined> {
  if (name === "node") return process.execPath;
  return name === "tmux" || name === "socat" ? ensureProgram(name) : which(name, "/usr/bin:/bin");
}

async function addPrograms(root: string, names: readonly string[]): Promise<void> {
  for (const name of names) {
    const program = await programNamed(name);
    if (!program) throw new Error(`The test image needs ${name}. Install it, as .ci/run does.`);
    // A program from conda finds its libraries relative to its own path, so it keeps that path in the image.
    const isConda = program.startsWith(cacheHome());
    cpSync(realpathSync(program), join(root, isConda ? program : join("usr/bin", name)));
    if (isConda) symlinkSync(program, join(root, "usr/bin", name));
    const { stdout } = await execa("ldd", [program], { reject: false });
    for (const library of stdout.match(/\/\S+(?= \()/g) ?? []) cpSync(realpathSync(library), join(root, library));
  }
}

/** Returns the environment variables that point Podman at these images. */
export function podmanSettings(): NodeJS.ProcessEnv {
  const { CONTAINERS_CONF, CONTAINERS_STORAGE_CONF, HOLDFAST_CONTAINER_ENGINE, XDG_RUNTIME_DIR } = process.env;
  return { CONTAINERS_CONF, CONTAINERS_STORAGE_CONF, HOLDFAST_CONTAINER_ENGINE, XDG_RUNTIME_DIR };
}
