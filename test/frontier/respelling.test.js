import assert from "node:assert/strict";
import { test } from "node:test";
import { openToChange } from "../../dist/src/frontier/db/folder.js";
import { Comparison } from "../../dist/src/frontier/import/compare.js";
import { prepareRow } from "../../dist/src/frontier/import/prepare.js";
import { openRowTables } from "../../dist/src/frontier/tables/row-tables.js";
import { toRow } from "../../dist/src/lists/entries.js";
import { scene } from "../support/scene.js";

const PATHS = ["d", "d/a^b", "d/a^b?q='1", "d/a^b?q='2^", "d/A^b%5E", "d/a^b%5E", "e?'"];
const REQUESTS = [
  ...PATHS.flatMap((path) => [{ url: `http://a.test/${path}` }, { url: `http://a.test/${path}`, meta: { n: 2 } }]),
  { url: "http://a.test/m", mirrors: ["http://b.test/^?'"] },
];

for (const layout of ["tree", "tar"]) {
  for (const caret of ["^", "%5E"]) {
    test(`rows that version 0.1 stored with %27 and ${caret} are known again, in ${layout}`, async (t) => {
      const s = await scene(t);
      const folder = openToChange(s.out);
      t.after(() => folder.close());
      const tables = openRowTables(folder.db, false);
      const insert = (rows) =>
        new Comparison({ output: s.out, layout }, tables, (host, { id }) => tables.queue.add(host, id), false).take(
          rows.map((row) => prepareRow(row, { layout })),
          true,
        );
      const spell = (url) => url.replaceAll("'", "%27").replace(/^[^?]*/, (start) => start.replaceAll("^", caret));
      const asStored = (request) => ({
        ...toRow({ ...request, mirrors: request.mirrors?.map(spell) }, {}),
        target: new URL(request.url),
        href: spell(request.url),
      });
      insert(REQUESTS.map(asStored));
      insert(REQUESTS.map((request) => toRow(request, {})));
      assert.equal(tables.rows.count, REQUESTS.length);
      insert(["'3", "%273", "'3", "%273"].map((query) => toRow(`http://a.test/d/a^b?${query}`, {})));
      assert.equal(tables.rows.count, REQUESTS.length + 2);
    });
  }
}
