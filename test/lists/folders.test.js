import assert from "node:assert/strict";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import { ParquetEncoder } from "../../dist/src/store/parquet.js";
import { assertStored, scene } from "../support/scene.js";

function writeEmptyParts(s) {
  s.write("l/a.csv", "url,n\n");
  s.write("l/b.csv", "link,n\n");
  s.write("l/c.csv.gz", gzipSync(""));
  s.write("l/d.json", "[]");
  s.write("l/e.xml", "<urlset></urlset>");
  s.write("l/z.parquet", new ParquetEncoder(new Map([["link", "STRING"]])).end());
}

for (const flags of [[], ["--url-column", "link"], ["--base", "http://a.test/"]]) {
  test(`parts without rows are passed over, with flags [${flags}]`, async (t) => {
    const s = await scene(t);
    const site = await s.web.site("a.test");
    writeEmptyParts(s);
    s.write("l/m.csv", ["link,n", ...site.urls(2).map((url) => `${url},1`)]);
    const { code, rows, stderr } = await s.get("l", flags);
    assert.deepEqual([code, rows?.length], [0, 2], stderr);
    assertStored(s, rows);
  });
}

test("a folder without a URL is refused, and so are an empty list and a part of other text", async (t) => {
  const s = await scene(t);
  writeEmptyParts(s);
  s.write("k/a.txt", "http://a.test/a\n");
  s.write("k/b.txt", "some words\nand more words\n");
  for (const [list, named] of [
    ["l", "the folder l"],
    ["l/a.csv", "a.csv"],
    ["k", "b.txt"],
  ]) {
    const { code, stderr } = await s.get(list);
    assert.equal(code, 2);
    assert.ok(stderr.includes(`${named} has no URL`), stderr);
  }
});
