import assert from "node:assert/strict";
import { test } from "node:test";
import { openToChange } from "../../dist/src/frontier/db/folder.js";
import { RowInserter } from "../../dist/src/frontier/import/insert-rows.js";
import { prepareRow } from "../../dist/src/frontier/import/prepare.js";
import { Lists } from "../../dist/src/frontier/tables/lists.js";
import { openRowTables } from "../../dist/src/frontier/tables/row-tables.js";
import { toRow } from "../../dist/src/lists/entries.js";
import { findSources, readList } from "../../dist/src/lists/index.js";
import { scene } from "../support/scene.js";

const [U, NEW] = ["http://a.test/1.jpg", "http://a.test/new.jpg"];

/** A list that has grown by one row, and what version 0.1 made of its first. */
const CASES = {
  "a note": [`${U} # cover\n${NEW} # back\n`, `${U} # cover`],
  "words after it": [`${U}  12 abc\n${NEW} 3 d\n`, `${U}  12 abc`],
  "a comment for a header": [`# id\tpath\nG1\t${U}\nG2\t${NEW}\n`, { url: U, meta: { 1: "G1" } }],
  "a spaced option": [`${U}\n dir=d\n out = x\n${NEW}\n`, { url: U, name: "d/" }],
  "a repeated header": [`${U}\n header=A: 1\n header=A: 2\n${NEW}\n`, { url: U, headers: { a: "2" } }],
  mirrors: [`${U}\thttp://b.test/1.jpg\n${NEW}\n`, U],
};

async function rowsAfter(t, text, stored, layout) {
  const s = await scene(t);
  const folder = openToChange(s.out);
  t.after(() => folder.close());
  const tables = openRowTables(folder.db, false);
  const insert = (rows) =>
    new RowInserter(tables, (host, { id }) => tables.queue.add(host, id)).insert(
      rows.map((row) => prepareRow(row, { layout })),
    );
  insert(stored.map((request) => toRow(request, {})));
  const [{ source, options }] = new Lists(folder.db).register(findSources([s.write("l.txt", text)]), {});
  for await (const rows of readList(source, options, { detected() {}, warn() {} })) insert(rows);
  return tables.rows.count;
}

for (const [name, [text, stored]] of Object.entries(CASES)) {
  test(`a URL with ${name} that version 0.1 stored gets no second row`, async (t) => {
    for (const layout of ["tree", "tar"]) assert.equal(await rowsAfter(t, text, [stored], layout), 2);
  });
}

test("in a new folder no row is taken for an earlier reading of another", async (t) => {
  assert.equal(await rowsAfter(t, `${U}\n${U}\n out = x\n`, [], "tree"), 2);
});
