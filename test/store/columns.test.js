import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { parquetWriteFile } from "hyparquet-writer";
import { folderSchema } from "../../dist/src/store/archives/outdated.js";
import { distinctNames } from "../../dist/src/store/archives/sample.js";
import { reply, routes } from "../support/answers.js";
import { table, unpack } from "../support/archives.js";
import { plain } from "../support/pictures.js";
import { scene } from "../support/scene.js";

const samplesIn = (folder) =>
  [...unpack(folder)]
    .filter(([name]) => name.endsWith(".json"))
    .map(([, json]) => JSON.parse(json))
    .sort((a, b) => a.row - b.row);

const rowsIn = async (folder) => (await table(folder)).sort((a, b) => Number(a.row - b.row));

/** The folder itself, and a repack of it. */
async function withRepack(s) {
  const again = join(s.home, "again");
  assert.equal((await s.run(["repack", s.out, "-o", again])).code, 0);
  return [s.out, again];
}

test("a name that is taken in any case gets a prefix, also in a schema that version 0.2 stored", () => {
  const names = distinctNames(["WIDTH", "Status", "width", "LIST_WIDTH", "Tag", "TAG"]);
  assert.deepEqual(names, ["list_list_WIDTH", "list_Status", "width", "LIST_WIDTH", "Tag", "list_TAG"]);
  assert.deepEqual(distinctNames(names), names);
  const stored = { description: { schema: '[["WIDTH","STRING"],["width","INT64"]]' } };
  assert.deepEqual(Object.fromEntries(folderSchema([stored])), { list_WIDTH: "STRING", width: "INT64" });
});

test("no two fields of an archive differ only in case, even from two lists", async (t) => {
  const s = await scene(t);
  const site = await s.web.site("a.test", reply(200, {}, await plain(40, 30).png().toBuffer()));
  const options = ["--layout", "tar", "--resize", "border"];
  await s.get(s.write("1.csv", ["URL,WIDTH,Key,Label", `${site.url("/1")},40,k,cat`]), options);
  await s.get(s.write("2.csv", ["URL,LABEL", `${site.url("/2")},dog`]), options);
  for (const folder of await withRepack(s)) {
    const rows = await rowsIn(folder);
    for (const record of [rows[0], samplesIn(folder)[0]]) {
      const names = Object.keys(record).map((name) => name.toLowerCase());
      assert.equal(new Set(names).size, names.length);
      assert.deepEqual([Number(record.width), record.list_WIDTH, record.list_Key], [256, "40", "k"]);
    }
    assert.deepEqual([rows[0].Label, rows[1].Label], ["cat", "dog"]);
  }
});

test("NaN and infinity leave a column of numbers as numbers, and a column of text as text", async (t) => {
  const s = await scene(t);
  const site = await s.web.site("a.test");
  const filename = join(s.home, "l.parquet");
  const columnData = [
    { name: "url", data: site.urls(4) },
    { name: "score", type: "DOUBLE", data: [0.5, Number.NaN, -Infinity, 2] },
    { name: "title", data: ["Infinity", "a", "b", "c"] },
  ];
  parquetWriteFile({ filename, columnData });
  await s.get(filename, ["--layout", "tar", "--shard-size", 1]);
  for (const folder of await withRepack(s)) {
    const rows = await rowsIn(folder);
    assert.deepEqual(
      rows.map(({ score }) => score),
      [0.5, null, -Infinity, 2],
    );
    assert.deepEqual([rows[0].title, samplesIn(folder)[1].score], ["Infinity", null]);
  }
});

test("a field has one type in all samples, whichever headers were sent", async (t) => {
  const s = await scene(t);
  const headers = { etag: '"1"', "content-type": "text/plain", "last-modified": new Date(0).toUTCString() };
  const site = await s.web.site("a.test", routes({ "/all": reply(200, headers, "a") }, reply(200, {}, "b")));
  const { rows } = await s.get([site.url("/none"), site.url("/all")], ["--layout", "tar"]);
  const [none, all] = samplesIn(s.out);
  for (const name in all) assert.equal(typeof none[name], typeof all[name], name);
  assert.deepEqual([none.etag, rows[0].etag], ["", null]);
});
