import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { Header } from "tar/header";
import { BLOCK, LARGEST, writeHeader } from "../../dist/src/store/archives/tar-header.js";

test("a header has a right checksum, and says what the library's own would say", () => {
  const name = fc.stringMatching(/^[a-z\d.]{1,40}$/);
  const upToLargest = fc.integer({ min: 0, max: LARGEST });
  const size = fc.oneof(upToLargest, fc.constantFrom(LARGEST, LARGEST + 1, 2 ** 40));
  const read = (bytes, at) => {
    const { cksumValid, type, path, size, mtime, mode, uid, gid } = new Header(bytes, at);
    return { cksumValid, type, path, size, mtime, mode, uid, gid };
  };
  const agrees = fc.property(name, size, upToLargest, (path, size, seconds) => {
    const bytes = Buffer.alloc(3 * BLOCK);
    new Header({ type: "File", mode: 0o644, uid: 0, gid: 0, path, size, mtime: new Date(seconds * 1000) }).encode(
      bytes,
    );
    writeHeader(bytes, BLOCK, path, size, seconds);
    assert.deepEqual(read(bytes, BLOCK), { ...read(bytes, 0), cksumValid: true, size });
    assert.deepEqual(bytes.subarray(2 * BLOCK), Buffer.alloc(BLOCK));
  });
  fc.assert(agrees, { seed: 1, numRuns: 500 });
});
