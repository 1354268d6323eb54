import { once } from "node:events";
import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import fc from "fast-check";
import { expect, test } from "vitest";
import { scrubbingStream } from "../../../activities/secrets/scrubbing-stream.ts";

const VALUES = ["s3cret", "s3cret-and-more", "pässwört"];
const newStream = () =>
  scrubbingStream(
    async () => VALUES,
    () => {},
  );
const through = (chunks: Buffer[]): Promise<Buffer> => buffer(Readable.from(chunks).pipe(newStream()));

test("values are replaced and no other byte changes, wherever the chunks are cut", async () => {
  const noise = fc.uint8Array({ maxLength: 12 }).map((bytes) => Buffer.from([...bytes, 0xff]));
  const parts = fc.array(fc.oneof(noise, fc.constantFrom(...VALUES), fc.constant(Buffer.from("s3cre\xff", "latin1"))));
  await fc.assert(
    fc.asyncProperty(parts, fc.integer({ min: 1, max: 20 }), async (list, size) => {
      const input = Buffer.concat(list.map((part) => Buffer.from(part)));
      const chunks = Array.from({ length: Math.ceil(input.length / size) }, (_, at) =>
        input.subarray(at * size, (at + 1) * size),
      );
      const expected = list.map((part) => (typeof part === "string" ? Buffer.from("[redacted]") : part));
      expect(await through(chunks)).toEqual(Buffer.concat(expected));
    }),
  );
});

test.each([
  ["key: s3cret-and-m", "key: [redacted]"],
  ["key: s3c", "key: s3c"],
])("output that ends in %j shows %j", async (printed, shown) => {
  expect(String(await through([Buffer.from(printed)]))).toBe(shown);
});

test("a typed letter is not held back for good, and the rest of a value that it began is still hidden", async () => {
  const stream = newStream();
  stream.write("s");
  expect(String((await once(stream, "data"))[0])).toBe("s");
  stream.pause().end("3cret!");
  expect(String(await buffer(stream))).toBe("[redacted]!");
});
