import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { fileTypeFromBuffer } from "file-type";
import { sniff } from "../../dist/src/store/sniff.js";
import { seeded } from "../support/scene.js";

/** Each signature that the library's source spells out, as its offset and bytes. */
function signatures() {
  const source = readFileSync(new URL("core.js", import.meta.resolve("file-type")), "utf8");
  const found = source.matchAll(/this\.check(?:\((\[[\dA-Fx, ]+\])|String\('([\w ./!#%-]+)')(?:, \{offset: (\d+))?/g);
  return [...found].map(([, numbers, text, offset]) => [
    Number(offset ?? 0),
    Buffer.from(text ?? numbers.match(/\w+/g).map(Number)),
  ]);
}

test("first bytes get the type that file-type gives them, whether it is asked or not", async () => {
  const random = seeded(7);
  const types = new Set();
  for (const [offset, bytes] of signatures()) {
    for (const length of [offset + bytes.length, 300, 600]) {
      const head = Buffer.from(Array.from({ length }, () => random() * 256));
      bytes.copy(head, Math.min(offset, length));
      const expected = await fileTypeFromBuffer(head).catch(() => undefined);
      assert.deepEqual(await sniff(head), expected, head.toString("hex", 0, 40));
      types.add(expected?.ext);
    }
  }
  assert.ok(types.size > 80 && types.has(undefined), `${types.size} types`);
});

test("no first byte hides a signature that stands behind it", async () => {
  const types = new Set();
  for (const [offset, bytes] of signatures().filter(([offset]) => offset > 0 && offset < 4)) {
    for (let first = 0; first < 256; first++) {
      const head = Buffer.alloc(300, first);
      bytes.copy(head, offset);
      const expected = await fileTypeFromBuffer(head).catch(() => undefined);
      assert.deepEqual(await sniff(head), expected, head.toString("hex", 0, 12));
      types.add(expected?.ext);
    }
  }
  assert.ok(types.has("swf"));
});
