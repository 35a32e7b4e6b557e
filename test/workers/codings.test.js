import assert from "node:assert/strict";
import { test } from "node:test";
import { brotliCompressSync, deflateSync, gzipSync } from "node:zlib";
import { unpack, unpackingFailure } from "../../dist/workers/response/codings.js";
import { noise } from "../support/answers.js";

const TEXT = Buffer.from("a line of text\n".repeat(20_000));

/** The bytes, or the error's code. `packed` arrives in chunks of `size`. */
async function unpacked(coding, packed, size) {
  const starts = Array.from({ length: Math.ceil(packed.length / size) }, (_, index) => index * size);
  const chunks = [];
  try {
    const input = starts.map((start) => packed.subarray(start, start + size));
    for await (const chunk of unpack(coding, packed, input)) chunks.push(chunk);
    return Buffer.concat(chunks);
  } catch (error) {
    return unpackingFailure(coding, error).error;
  }
}

test("what follows a packed body is ignored, wherever the chunks end", async () => {
  for (const [coding, pack] of Object.entries({ gzip: gzipSync, deflate: deflateSync, br: brotliCompressSync }))
    for (const after of ["", "\n", "\0\0\0", "<!-- from the cache -->"])
      for (const size of [1, 7, pack(TEXT).length, 65_536]) {
        const got = await unpacked(coding, Buffer.concat([pack(TEXT), Buffer.from(after)]), size);
        assert.ok(TEXT.equals(Buffer.from(got)), `${coding} ${JSON.stringify(after)} ${size}`);
      }
});

test("every member of a gzip body counts, whatever its header holds", async () => {
  const random = noise("member", 300_000);
  const fields = Buffer.from("\x1f\x8b\x08\x1e\0\0\0\0\0\x03\x02\0abname\0comment\0cc", "latin1");
  const packed = Buffer.concat([gzipSync(random), gzipSync(""), fields, gzipSync(TEXT).subarray(10), Buffer.from("x")]);
  for (const size of [61, 65_536])
    assert.ok(Buffer.concat([random, TEXT]).equals(await unpacked("gzip", packed, size)));
});

test("a gzip body that is cut anywhere or damaged is never whole", async () => {
  const member = gzipSync("some text");
  const two = Buffer.concat([member, member]);
  for (let length = 1; length < two.length; length++)
    if (length !== member.length) assert.equal(await unpacked("gzip", two.subarray(0, length), 5), "truncated");
  for (const index of [0, 13, member.length - 8, member.length - 1]) {
    const damaged = Buffer.from(member);
    damaged[index] ^= 1;
    assert.equal(await unpacked("gzip", damaged, 5), "bad_response");
  }
});
