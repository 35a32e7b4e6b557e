// Each input here is of a size that would take minutes, or overflow a stack, if it were not read in one pass.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { parquetMetadata } from "hyparquet";
import { requireRun } from "../../dist/src/frontier/db/folder.js";
import { pageBySequence, pagesByRow } from "../../dist/src/frontier/queries/manifest.js";
import { encodeManifest } from "../../dist/src/index.js";
import { masked } from "../../dist/src/model/urls.js";
import { naturalPath } from "../../dist/src/naming/names.js";
import { scene } from "../support/scene.js";
import { hrefs, read } from "./read.js";

const A = "http://a.test/a";
const run = (text, length = 2_000_000) => text.repeat(length / text.length);
const nested = (depth) => "[".repeat(depth) + "]".repeat(depth);

test("a line of 15 MB of one character costs only its own row", async () => {
  const lines = [
    ["l.txt", `${A}${run(" ", 15e6)}x\n${A}`],
    ["l.txt", `a.xn--${run("a", 15e6)}猫\n${A}`],
    ["l.txt", `${A}${run(" ", 15e6)}x\n  out=a\n${A}`],
    ["l.jsonl", `{"url":"x","n":"a ${run("1", 15e6)}"}\n{"url":"${A}"}`],
  ];
  for (const [name, content] of lines) assert.deepEqual(await hrefs(name, content), ["invalid_url", A]);
  for (const sum of [run("a", 15e6), `${run("=")}a`]) {
    const found = await hrefs("l.csv", `url,sum\n${A},${sum}\n${A},`, { checksumColumn: "sum" });
    assert.deepEqual(found, ["invalid_checksum", A]);
  }
});

test("tables with endless quotes, names and cells are read", async () => {
  const reopening = await read("l.csv", `url,a,b\n${`${A},a","b\n`.repeat(40_000)}`);
  assert.equal(reopening.filter(({ href }) => href === A).length, 40_000);
  const quoted = Array.from({ length: 200_000 }, (_, index) => `"""${index}"`).join("\t");
  assert.deepEqual(await hrefs("l.tsv", `url\tb\n${A}\t${quoted}`), [A]);
  assert.equal((await read("l.csv", `url,${run(" ", 15e6)}b\n${`${A},\n`.repeat(50_000)}`)).length, 50_000);
});

test("long runs in an entry or a name are masked and cut", () => {
  const entry = `a:${run("\\")}/@`;
  assert.equal(masked(entry), entry);
  const name = `a${run("\u0301")}${run("\u0316")}.txt`;
  assert.equal(naturalPath(new URL(A), "flat", name), `a${"\u0301".repeat(125)}.txt`);
});

test("a record nested over 200 deep is invalid, and the manifest shows it", async (t) => {
  for (const name of ["l.jsonl", "l.json"]) {
    const s = await scene(t);
    const site = await s.web.site("a.test");
    const items = [199, 200, 5000, 100_000].map(
      (depth) => `{"url":"${site.url(`/${depth}`)}","id":12345678901234567890,"x":${nested(depth)}}`,
    );
    items.push(`{"url":${nested(100_000)}}`);
    const { rows } = await s.get(s.write(name, name === "l.json" ? `[${items}]` : items));
    assert.deepEqual(
      rows.map(({ status }) => status),
      ["ok", "invalid", "invalid", "invalid", "invalid"],
    );
    assert.equal(JSON.stringify(rows[0].meta.x), nested(199));
    assert.match(rows[1].message, /nested over 200 deep/);
    for (const format of ["csv", "parquet"])
      assert.equal((await s.run(["manifest", s.out, "--format", format])).code, 0);
  }
});

test("pages of results and row groups end by their bytes", async (t) => {
  const s = await scene(t);
  const site = await s.web.site("a.test");
  const cell = run("x", 3e6);
  const list = s.write("l.csv", ["url,text", ...site.urls(8).map((url) => `${url},${cell}`)]);
  const { rows } = await s.get(list, ["--layout", "tar"]);
  assert.deepEqual(
    rows.map(({ row, meta }) => meta.text === cell && row),
    [1, 2, 3, 4, 5, 6, 7, 8],
  );
  const db = requireRun(s.out);
  t.after(() => db.close());
  assert.deepEqual(
    [...pagesByRow(db, ["ok"])].map(({ length }) => length),
    [2, 2, 2, 2],
  );
  assert.equal(pageBySequence(db, 0, 8).last, 2);
  const pieces = [];
  for await (const piece of encodeManifest(s.out, { format: "parquet" })) pieces.push(piece);
  for (const bytes of [Buffer.concat(pieces), readFileSync(join(s.out, "00000.parquet"))]) {
    assert.deepEqual(
      parquetMetadata(new Uint8Array(bytes).buffer).row_groups.map(({ num_rows }) => num_rows),
      [6n, 2n],
    );
    assert.deepEqual((await hrefs("l.parquet", bytes)).sort(), site.urls(8).sort());
  }
});
