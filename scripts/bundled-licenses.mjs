// Most licences require that a copy of the code comes with their text, and a bundle is such a copy.
import { readdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";

const folders = new Set();

/** An esbuild plugin that notes each package that a build reads. */
export const noteBundledPackages = {
  name: "note-bundled-packages",
  setup(build) {
    build.onLoad({ filter: /\/node_modules\// }, ({ path }) => {
      folders.add(/^.*\/node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path)[0]);
    });
  },
};

export async function writeBundledLicenses(file) {
  const sections = await Promise.all([...folders].map(describePackage));
  await writeFile(file, [...new Set(sections)].sort().join("\n\n"));
}

async function describePackage(folder) {
  const { name, version, license } = JSON.parse(await readFile(join(folder, "package.json"), "utf8"));
  const names = (await readdir(folder)).filter((each) => /^(licen[cs]e|notice)/i.test(each)).sort();
  const texts = await Promise.all(names.map((each) => readFile(join(folder, each), "utf8")));
  return [`== ${name} ${version} (${license}) ==`, ...texts.map((text) => text.trim())].join("\n\n");
}
