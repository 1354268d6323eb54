import type { Bucket } from "./bucket.ts";
import { type Reply, s3Sender } from "./s3-request.ts";
import { textsOf } from "./s3-xml.ts";
import { checkKey, type Store } from "./store.ts";

const DELETES_AT_ONCE = 16;

/** Any service that has S3's conditional writes, and lists what it has just written. */
export function s3Store(bucket: Bucket): Store {
  const send = s3Sender(bucket);
  const objectOf = (key: string): string => bucket.prefix + checkKey(key);
  const pathOf = (object: string): string => object.split("/").map(encode).join("/");

  async function listObjects(under: string, delimiter: string): Promise<string[]> {
    const found: string[] = [];
    for (let page = ""; ; ) {
      const { body } = await send(`?list-type=2&prefix=${encode(under)}${delimiter}${page}`, {});
      found.push(...textsOf(body, "Key"), ...textsOf(body, "Prefix").filter((name) => name !== under));
      const [token] = textsOf(body, "NextContinuationToken");
      if (!token || textsOf(body, "IsTruncated")[0] !== "true") return found;
      page = `&continuation-token=${encode(token)}`;
    }
  }

  async function get(key: string): Promise<Buffer | undefined> {
    const { status, body } = await send(pathOf(objectOf(key)), {}, 404);
    return status === 404 ? undefined : body;
  }

  return {
    get,
    async put(key, data) {
      await send(pathOf(objectOf(key)), { method: "PUT", body: Buffer.from(data) });
    },
    async create(key, data) {
      const body = Buffer.from(data);
      const init = { method: "PUT", body, headers: { "If-None-Match": "*" } };
      const { status, isRepeat } = await send(pathOf(objectOf(key)), init, 412);
      return status !== 412 || (isRepeat && (await get(key))?.equals(body) === true);
    },
    async list(key) {
      const under = `${objectOf(key)}/`;
      const names = (await listObjects(under, "&delimiter=%2F")).map((name) =>
        name.slice(under.length).replace("/", ""),
      );
      return [...new Set(names)].filter((name) => name !== "" && !name.startsWith(".")).sort();
    },
    async remove(key) {
      const drop = (object: string): Promise<Reply> => send(pathOf(object), { method: "DELETE" }, 404);
      const below = await listObjects(`${objectOf(key)}/`, "");
      const folders = foldersOf(below, objectOf(key));
      while (below.length > 0) await Promise.all(below.splice(0, DELETES_AT_ONCE).map(drop));
      for (const object of [...folders, objectOf(key)]) await drop(object);
    },
  };
}

/** Deepest first. A service that is built on a file system would go on listing them when they are empty. */
function foldersOf(objects: readonly string[], top: string): string[] {
  const folders = objects.flatMap((object) =>
    [...object.matchAll(/\//g)].map(({ index }) => object.slice(0, index + 1)),
  );
  return [...new Set(folders)].filter((folder) => folder.length > top.length).sort((a, b) => b.length - a.length);
}

const encode = (text: string): string =>
  encodeURIComponent(text).replace(/[!'()*]/g, (mark) => `%${mark.charCodeAt(0).toString(16).toUpperCase()}`);
