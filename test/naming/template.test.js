import assert from "node:assert/strict";
import { test } from "node:test";
import { download } from "../../dist/src/index.js";
import { assertStored, scene } from "../support/scene.js";

const JPEG = Buffer.from([0xff, 0xd8, 0xff, 0xe0, 0, 0, 0, 0]);
const paths = (rows) => rows.map(({ path }) => path);

test("{row} is the result's row, and a longer list adds only its new rows", async (t) => {
  const s = await scene(t);
  const site = await s.web.site("a.test");
  const [a, b, c] = site.urls(3);
  const first = await s.get([a, a, b], ["--name", "{row}.dat"]);
  assert.match(first.stderr, /names such as 1\.dat/);
  const { rows } = await s.get([c, b, a], ["--name", "{row}.dat"]);
  assert.deepEqual(paths(rows), ["1.dat", "2.dat", "3.dat"]);
  assert.equal(site.requests.length, 3);
  assertStored(s, rows);
});

test("{ext} comes from the first bytes where the URL has none, and a clash gets a hash", async (t) => {
  const s = await scene(t);
  const site = await s.web.site("a.test", (request, response) => response.end(request.url === "/t" ? "text" : JPEG));
  const list = ["id,url", `x,${site.url("/1")}`, `x,${site.url("/2")}`, `y,${site.url("/t")}`];
  const args = ["--name", "{ext}/{id}.{ext}"];
  await s.get(list, args);
  const { rows } = await s.get([...list, `z,${site.url("/3.png")}`], args);
  assert.match(s.files().join(" "), /^bin\/y\.bin jpg\/x-[\da-f]{8}\.jpg jpg\/x\.jpg png\/z\.png$/);
  assert.deepEqual(paths(rows).sort(), s.files());
  assert.equal(site.requests.length, 4);
});

test("a template that cannot work is exit 2 before any request", async (t) => {
  const s = await scene(t);
  const site = await s.web.site("a.test");
  const table = ["id,url", `1,${site.url("/a")}`];
  for (const [list, args, message] of [
    [table, ["--name", "{SKU}"], /no such column, only id, url/],
    [table, ["--name", "{id"], /--name must be/],
    [table, ["--name", "{id}", "--layout", "tar"], /--name cannot work with tar/],
    [table, ["--name", "{id}", "--name-column", "id"], /--name and --name-column/],
    [site.url("/a"), ["--name", "{SKU}"], /not given with -i is no list, and has no columns/],
  ]) {
    const { code, stderr } = await s.get(list, args);
    assert.equal(code, 2);
    assert.match(stderr, message);
  }
  assert.equal(site.requests.length, 0);
});

for (const more of [[], ["--id-column", "id"]]) {
  test(`a further URL column adds only its own rows ${more.join(" ")}`, async (t) => {
    const s = await scene(t);
    const site = await s.web.site("a.test");
    const [a, b] = site.urls(2);
    const list = ["id,x,y", `1,${a},${b}`];
    await s.get(list, ["--url-column", "y", ...more]);
    const { rows } = await s.get(list, ["--url-column", "x", "--url-column", "y", ...more]);
    assert.deepEqual(
      rows.map(({ url }) => url),
      [b, a],
    );
    assertStored(s, rows);
  });
}

test("request() takes the template's columns from meta", async (t) => {
  const s = await scene(t);
  const site = await s.web.site("a.test");
  const [a, b, c] = site.urls(3);
  const run = download({ output: s.out, delay: 0, dnsServer: s.web.dns.server, name: "{id}-{row}" });
  await run.request({ url: a, meta: { id: 7 } });
  await run.request({ url: b, name: "own" });
  await run.request(c);
  run.end();
  await run.finished;
  const rows = await s.manifest();
  assert.deepEqual(paths(rows), ["7-1", "own", null]);
  assert.match(rows[2].message, /\{id\}: request\(\) has no columns/);
});
