import assert from "node:assert/strict";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import { sniff } from "../../dist/src/store/sniff.js";
import { plain } from "../support/pictures.js";

test("first bytes tell a file's type, and give none where they are plain text or end too soon", async () => {
  const pictures = await Promise.all(["jpeg", "png", "webp"].map((format) => plain(8, 8)[format]().toBuffer()));
  const heads = [...pictures, gzipSync("text"), Buffer.from("plain text"), pictures[1].subarray(0, 3), Buffer.alloc(0)];
  assert.deepEqual(
    (await Promise.all(heads.map(sniff))).map((type) => type?.ext),
    ["jpg", "png", "webp", "gz", undefined, undefined, undefined],
  );
});

test("pages and drawings are told by their first tag", async () => {
  const texts = ["\ufeff\n <!DOCTYPE html><p>", '<?xml version="1.0"?>\n<svg width="1">', "about <svg > and <html>"];
  const types = await Promise.all(texts.map((text) => sniff(Buffer.from(text))));
  assert.deepEqual(
    types.map((type) => type?.ext),
    ["html", "svg", undefined],
  );
});
