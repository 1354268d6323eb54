import { randomBytes } from "node:crypto";
import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import {
  createSealer,
  DAMAGE_REPORTS_FOLDER,
  DAMAGED_BYTES_FOLDER,
  locateHome,
  onDamage,
} from "../../../activities/home/index.ts";
import { listFolderNames } from "../../../activities/platform/index.ts";
import { loadConfig, saveConfig } from "../../../activities/store/configs.ts";
import { locateBucket } from "../../../activities/store/drivers/bucket.ts";
import { folderStore } from "../../../activities/store/drivers/folder.ts";
import { s3Store } from "../../../activities/store/drivers/s3.ts";
import type { Store } from "../../../activities/store/drivers/store.ts";
import type { Host } from "../../../activities/store/host.ts";
import { getRecord, putRecord } from "../../../activities/store/records.ts";
import { loadSeat, saveSeat } from "../../../activities/store/seats.ts";
import type { SessionConfig } from "../../../workflows/contract/index.ts";
import { DAMAGES, LOSSES } from "../../support/damage.ts";
import { serve } from "../../support/proxies.ts";

const CONFIG = { kind: "seat", fleet: "acme", name: "dev" } as SessionConfig;

function newHost(): Host & { announced: string[] } {
  const home = locateHome(mkdtempSync(join(tmpdir(), "holdfast-damage-")));
  const announced: string[] = [];
  onTestFinished(onDamage(({ message }) => announced.push(message)));
  onTestFinished(() => rmSync(home.root, { recursive: true }));
  return { home, store: folderStore(home.store), sealer: createSealer(randomBytes(32)), announced };
}

test("a seat's record is found although a writer replaces it between the listing and the read", async () => {
  const host = newHost();
  const save = (revision: number) =>
    saveSeat(host, { sessionId: "session", fleet: "acme", name: "dev", revision, state: { revision } });
  await save(1);
  const { list } = host.store;
  vi.spyOn(host.store, "list").mockImplementationOnce(async (prefix) => {
    const names = await list(prefix);
    await save(2);
    return names;
  });
  expect(await loadSeat(host, "acme", "dev")).toEqual({ revision: 2 });
});

describe("a stored configuration", () => {
  test.each(Object.entries(LOSSES))("that is %s is named, and saving it again repairs it", async (_, damage) => {
    const host = newHost();
    const ref = await saveConfig(host, CONFIG);
    const path = join(host.home.store, "configs", ref);
    damage(path);

    await expect(loadConfig(host, ref)).rejects.toMatchObject({
      code: "damaged-record",
      message: expect.stringMatching(new RegExp(`${path} .*holdfast up$`)),
    });
    expect(await saveConfig(host, CONFIG)).toBe(ref);
    expect(await loadConfig(host, ref)).toEqual(CONFIG);
    expect(host.announced).toHaveLength(1);
  });

  test("of another key is refused and left as it is, and this key stores its own", async () => {
    const host = newHost();
    const ref = await saveConfig(host, CONFIG);
    const other = { ...host, sealer: createSealer(randomBytes(32)) };

    await expect(loadConfig(other, ref)).rejects.toMatchObject({ code: "missing-key" });
    expect(await loadConfig(other, await saveConfig(other, CONFIG))).toEqual(CONFIG);
    expect(await loadConfig(host, ref)).toEqual(CONFIG);
    expect([host.announced, await host.store.list("damaged")]).toEqual([[], []]);
  });
});

describe("setting aside", () => {
  test("keeps the bytes, also once the record is rewritten", async () => {
    const { home, store } = newHost();
    await store.put("fleets/acme", '{"format":1,"fi');
    expect(await getRecord(store, "fleets/acme")).toBeUndefined();
    await putRecord(store, "fleets/acme", { file: "a.yaml" });

    const kept = listFolderNames(join(home.store, DAMAGED_BYTES_FOLDER)).map((name) =>
      readFileSync(join(home.store, DAMAGED_BYTES_FOLDER, name), "utf8"),
    );
    expect(kept).toEqual(['{"format":1,"fi']);
  });

  test("keeps a folder that stood in the record's place", async () => {
    const { home, store } = newHost();
    await putRecord(store, "fleets/acme", { file: "a.yaml" });
    DAMAGES["a folder"](join(home.store, "fleets/acme"));
    await putRecord(store, "fleets/acme", { file: "b.yaml" });

    expect(await getRecord(store, "fleets/acme")).toEqual({ file: "b.yaml" });
    expect(readdirSync(join(home.store, "fleets"), { recursive: true }).join()).toMatch(/\.acme\.[\w-]+\/inside/);
  });

  test("leaves what a writer has put there since the reader read it", async () => {
    const { store } = newHost();
    await store.put("fleets/acme", "");
    const overtaken: Store = {
      ...store,
      async get(key) {
        const data = await store.get(key);
        if (key === "fleets/acme") await putRecord(store, key, { file: "new.yaml" });
        return data;
      },
    };
    expect(await getRecord(overtaken, "fleets/acme")).toBeUndefined();
    expect(await getRecord(store, "fleets/acme")).toEqual({ file: "new.yaml" });
  });

  test("works in a bucket, where it only adds objects", async () => {
    const { announced } = newHost();
    const objects = new Map([["/acme/fleets/acme", "{"]]);
    const address = await serve(async (request, response) => {
      const [path, body] = [request.url ?? "", await text(request)];
      const isAdded = request.method === "PUT" && request.headers["if-none-match"] === "*" && !objects.has(path);
      if (isAdded) objects.set(path, body);
      const status = request.method === "GET" ? (objects.has(path) ? 200 : 404) : isAdded ? 200 : 403;
      response.writeHead(status).end(request.method === "GET" ? objects.get(path) : "");
    });
    const env = { AWS_ACCESS_KEY_ID: "id", AWS_SECRET_ACCESS_KEY: "key", AWS_ENDPOINT_URL: `http://${address}` };
    for (const name of Object.keys(process.env)) if (/^AWS_|_proxy$/i.test(name)) vi.stubEnv(name, undefined);
    onTestFinished(() => void vi.unstubAllEnvs());

    expect(await getRecord(s3Store(locateBucket("s3://acme", env)), "fleets/acme")).toBeUndefined();
    expect(announced).toEqual([expect.stringContaining("fleets/acme in the store is cut short")]);
    expect([...objects].map(([path, body]) => [path.replace(/\.\w+$/, ""), body])).toEqual([
      ["/acme/fleets/acme", "{"],
      [`/acme/${DAMAGE_REPORTS_FOLDER}/fleets_acme`, expect.stringContaining("cut short")],
      [`/acme/${DAMAGED_BYTES_FOLDER}/fleets_acme`, "{"],
    ]);
  });

  test("does not apply to a record of a newer format", async () => {
    const { store, announced } = newHost();
    await store.put("fleets/acme", '{"format":2}');
    await expect(getRecord(store, "fleets/acme")).rejects.toMatchObject({ code: "unsupported-format" });
    expect([announced, await store.list("damaged")]).toEqual([[], []]);
  });

  test("is not announced again once its report is deleted, unless the damage is new", async () => {
    const { store } = newHost();
    await store.put("fleets/acme", "");
    await getRecord(store, "fleets/acme");
    await store.remove(DAMAGE_REPORTS_FOLDER);

    const { announced } = newHost();
    await getRecord(store, "fleets/acme");
    expect(announced).toEqual([]);
    await store.put("fleets/acme", '{"format":1}');
    await getRecord(store, "fleets/acme");
    expect(announced).toEqual([expect.stringContaining("does not hold what Holdfast wrote")]);
  });
});
