import assert from "node:assert/strict";
import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { parse } from "csv-parse/sync";
import { encodeManifest } from "politeget";
import { read } from "../lists/read.js";
import { reply, routes } from "../support/answers.js";
import { assertStored, scene } from "../support/scene.js";

async function encoded(output, options) {
  const pieces = [];
  for await (const piece of encodeManifest(output, options)) pieces.push(Buffer.from(piece));
  return Buffer.concat(pieces);
}

test("a manifest of failures is a list with the same columns, in every format, and no cell is a formula", async (t) => {
  const s = await scene(t);
  const site = await s.web.site("a.test", routes({ "/gone": reply(404) }));
  await s.get(
    s.write("l.csv", ["url,note", `${site.url("/ok")},x`, `${site.url("/gone")},"=1+2, ""x"""`, "@SUM(A1),y", "-1,z"]),
  );
  for (const format of ["jsonl", "csv", "parquet"]) {
    const rows = await read("failed", await encoded(s.out, { format, status: "failed" }));
    assert.deepEqual(
      rows.map(({ url, meta }) => [url, meta]),
      [[site.url("/gone"), { note: '=1+2, "x"' }]],
      format,
    );
  }
  const cells = parse((await s.run(["manifest", s.out, "--format", "csv"])).stdout, { columns: true });
  assert.deepEqual(
    cells.slice(2).map(({ url, status }) => [url, status]),
    [
      ["'@SUM(A1)", "invalid"],
      ["'-1", "invalid"],
    ],
  );
  assert.match(
    String(await encoded(s.out, { format: "csv", status: "pending" })),
    /^row,url,.*meta,refreshed,offset,length\r\n$/,
  );
});

test("a manifest of many rows comes whole and in order", async (t) => {
  const s = await scene(t);
  const urls = Array.from({ length: 25_000 }, (_, index) => `http://gone.test/${index}`);
  await s.get(urls);
  assert.deepEqual(
    (await read("all", await encoded(s.out, { format: "parquet" }))).map(({ url }) => url),
    urls,
  );
});

test("verify makes damaged and missing rows pending, and a run mends them in place", async (t) => {
  const s = await scene(t);
  const site = await s.web.site("a.test");
  const before = (await s.get(site.urls(4))).rows;
  rmSync(join(s.out, before[0].path));
  writeFileSync(join(s.out, before[1].path), "rot");
  const { code, stderr } = await s.run(["verify", s.out]);
  assert.deepEqual([code, /1 damaged, 1 missing/.test(stderr), (await s.status()).pending], [1, true, 2]);
  assertStored(s, (await s.get(null)).rows);
  assert.deepEqual([s.files().length, site.requests.length], [4, 6]);
});
