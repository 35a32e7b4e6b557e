import assert from "node:assert/strict";
import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import { parquetReadObjects } from "hyparquet";
import { bodyOf, echo, reply, slowly } from "../support/answers.js";
import { unpack } from "../support/archives.js";
import { mockStore } from "../support/mock-store.js";
import { jsonLines } from "../support/program.js";
import { assertStored, errorsOf, scene } from "../support/scene.js";

const answer = (request, response) =>
  request.url.includes("dead") ? reply(404)(request, response) : echo(request, response);

async function shop(t) {
  const s = await scene(t);
  const site = await s.web.site("a.test", answer);
  const sheet = (links) =>
    s.write("shop.csv", ["SKU,Image", ...Object.entries(links).map(([sku, path]) => `${sku},${site.url(path)}`)]);
  const sync = (links, ...more) => s.get(sheet(links), ["--name", "{SKU}.{ext}", "--sync", ...more]);
  const holds = (name, path) => assert.deepEqual(readFileSync(join(s.out, name)), Buffer.from(bodyOf(site.url(path))));
  return { s, site, sheet, sync, holds };
}

test("a corrected link gets the row's name and number, and the old file stays until the new one is whole", async (t) => {
  const { s, site, sync, holds } = await shop(t);
  await sync({ A: "/dead.bin", B: "/old.bin", C: "/c.bin" });
  const second = await sync({ C: "/c.bin", A: "/a.bin", B: "/dead2.bin", D: "/d.bin" });
  assert.match(second.stderr, /1 added, 2 changed, 0 dropped/);
  holds("B.bin", "/old.bin");
  assert.match(second.rows[1].message, /404.*earlier file stays: B.bin/);
  const { rows, code } = await sync({ A: "/a.bin", B: "/new.bin", C: "/c.bin", D: "/d.bin" });
  assert.deepEqual(
    [code, rows.map(({ row, path }) => `${row} ${path}`)],
    [0, ["1 A.bin", "2 B.bin", "3 C.bin", "4 D.bin"]],
  );
  assertStored(s, rows);
  assert.deepEqual([s.files().length, site.requests.length], [4, 7]);
});

test("a row that has left keeps its file, and gets it back unless that has gone", async (t) => {
  const { s, site, sync } = await shop(t);
  const all = { A: "/a.bin", B: "/b.bin", C: "/c.bin", D: "/dead.bin" };
  await sync(all);
  const { rows, code } = await sync({ A: "/a.bin" }, "--retry-failed");
  assert.deepEqual([code, errorsOf(rows), rows[1].path], [0, [null, "unlisted", "unlisted"], "B.bin"]);
  rmSync(join(s.out, "C.bin"));
  const again = await sync(all);
  assertStored(s, again.rows.slice(0, 3));
  assert.deepEqual(
    [
      again.rows[3].row,
      site.requests
        .slice(4)
        .map(({ path }) => path)
        .sort(),
    ],
    [5, ["/c.bin", "/dead.bin"]],
  );
});

test("--delete spares a file that someone has changed, and a list that is cut drops nothing", async (t) => {
  const { s, site, sync } = await shop(t);
  await sync({ A: "/a.bin", B: "/b.bin", C: "/c.bin" });
  const cut = gzipSync(site.urls(5000).join("\n")).subarray(0, 4000);
  assert.equal((await s.get(s.write("l.gz", cut), ["--sync", "--delete"])).code, 2);
  assertStored(s, await s.manifest());
  s.write("out/C.bin", "retouched");
  const { rows, stderr } = await sync({ A: "/a.bin" }, "--delete");
  assert.deepEqual([rows.length, s.files()], [1, ["A.bin", "C.bin"]]);
  assert.match(stderr, /2 dropped; 1 file deleted/);
  assert.match(stderr, /kept 1 file that someone has changed, such as C.bin/);
});

test("--delete spares the file of a row whose link is mistyped, and one that verify found edited", async (t) => {
  const { s, site, sync } = await shop(t);
  await sync({ A: "/a.bin", B: "/b.bin", C: "/c.bin" });
  s.write("out/C.bin", "retouched");
  await s.run(["verify", s.out]);
  const list = s.write("shop.csv", ["SKU,url", `A,${site.url("/a.bin")}`, "B,htp:/oops"]);
  const { rows } = await s.get(list, ["--name", "{SKU}.{ext}", "--sync", "--delete"]);
  assert.deepEqual(
    [errorsOf(rows), s.files()],
    [
      [null, "unlisted", "invalid_url"],
      ["A.bin", "B.bin", "C.bin"],
    ],
  );
});

test("a sync that is stopped while it reads is finished by the folder alone", async (t) => {
  const { s, site, sheet, sync, holds } = await shop(t);
  await sync({ A: "/a.bin", B: "/b.bin" });
  let isSilent = true;
  const lists = await s.web.site(
    "l.test",
    (_, response) => isSilent || response.end(`SKU,Image\nB,${site.url("/new.bin")}\n`),
  );
  const killed = s.start(sheet({ C: "/c.bin" }), [
    "-i",
    lists.url("/l.csv"),
    "--name",
    "{SKU}.{ext}",
    "--sync",
    "--delete",
  ]);
  await killed.until(() => lists.requests.length > 0);
  await killed.kill();
  assert.deepEqual(s.files(), ["A.bin", "B.bin"]);
  isSilent = false;
  assert.equal((await s.get(null)).rows.length, 2);
  assert.deepEqual(s.files(), ["B.bin", "C.bin"]);
  holds("B.bin", "/new.bin");
});

test("with an id column, a new query alone is no change", async (t) => {
  const { s, site, sheet } = await shop(t);
  await s.get(sheet({ A: "/a.bin?sig=1", B: "/b.bin?sig=1" }), ["--id-column", "SKU"]);
  const { rows, stderr } = await s.get(sheet({ A: "/a.bin?sig=2", B: "/c.bin?sig=2" }), [
    "--id-column",
    "SKU",
    "--sync",
  ]);
  assert.deepEqual([site.requests.length, rows.length, s.files().length], [3, 2, 2]);
  assert.match(stderr, /0 added, 1 changed, 0 dropped/);
});

test("archives stay as they are, their Parquet files too, and repack has the list's state", async (t) => {
  const s = await scene(t);
  const [one, two, three, four] = (await s.web.site("a.test")).urls(4);
  await s.get(s.write("l.csv", ["url,text", `${one},a`, `${two},b`, `${three},c`]), ["--layout", "tar"]);
  const before = readFileSync(join(s.out, "00000.tar"));
  const edited = s.write("l.csv", ["url,text,score", `${one},z,1`, `${three},c,3`, `${four},d,4`]);
  assert.deepEqual(errorsOf((await s.get(edited, ["--sync"])).rows), [null, "unlisted", null, null]);
  assert.equal((await s.get(edited, ["--sync", "--delete"])).rows.length, 3);
  assert.deepEqual(readFileSync(join(s.out, "00000.tar")), before);
  const file = new Uint8Array(readFileSync(join(s.out, "00000.parquet"))).buffer;
  assert.deepEqual((await parquetReadObjects({ file })).map(({ text, score }) => text + score).sort(), [
    "anull",
    "bnull",
    "cnull",
  ]);

  assert.equal((await s.run(["verify", s.out])).code, 0);
  await s.run(["repack", s.out, "-o", "new"]);
  const samples = [...unpack(join(s.home, "new"))].filter(([name]) => name.endsWith(".json"));
  assert.deepEqual(
    samples.map(([, json]) => JSON.parse(json).text),
    ["z", "c", "d"],
  );
});

test("in a bucket, objects are replaced and deleted, except someone else's", async (t) => {
  const { s, site, sheet } = await shop(t);
  const store = await mockStore(t);
  const { env } = store;
  const sync = (links, ...more) =>
    s.get(sheet(links), ["--name", "{SKU}.{ext}", "--upload", "s3://set/p", "--sync", ...more], { env });
  await sync({ A: "/a.bin", B: "/b.bin", C: "/c.bin", D: "/d.bin" });
  await sync({ A: "/new.bin" });
  store.objects.set("p/C.bin", { body: Buffer.from("theirs"), headers: { "content-length": 6, etag: '"theirs"' } });
  const { rows } = await sync({ A: "/new.bin", D: "/d.bin" }, "--delete");
  assert.deepEqual([errorsOf(rows), site.requests.length], [[null, null], 5]);
  assert.deepEqual(store.keys(), ["p/A.bin", "p/C.bin", "p/D.bin"]);
  assert.deepEqual(store.objects.get("p/A.bin").body, Buffer.from(bodyOf(site.url("/new.bin"))));
});

test("without --sync the summary counts the rows that were added twice", async (t) => {
  const s = await scene(t);
  const urls = (await s.web.site("a.test")).urls(4);
  const list = (count, text) => s.write("l.csv", ["url,text", ...urls.slice(0, count).map((url) => `${url},${text}`)]);
  await s.get(list(2, "a"), ["--layout", "tar"]);
  assert.doesNotMatch((await s.get(list(3, "a"))).stderr, /--sync/);
  assert.match((await s.get(list(4, "b"))).stderr, /of 3 new rows\. .*--sync/);
});

test("--sync is refused where the lists are not all there is", async (t) => {
  const s = await scene(t);
  const urls = (await s.web.site("a.test")).urls(1);
  await s.get(urls);
  for (const [list, ...words] of [
    [urls, "--sync", "--first", 1],
    [urls, "--sync", "--sample", "5%"],
    [urls, "--delete"],
    [null, "--sync"],
  ]) {
    const { code, stderr } = await s.get(list, words);
    assert.deepEqual([code, stderr.includes("--sync")], [2, true], stderr);
  }
});

test("a refresh says what it found, and one that is killed goes on where it was", async (t) => {
  const s = await scene(t);
  let night = 1;
  const changes = { "/1": (_, response) => response.end("new"), "/2": reply(410), "/3": reply(501) };
  const old = (_, response) => response.end("old");
  const site = await s.web.site(
    "a.test",
    slowly(20, (request, response) => ((night > 1 && changes[request.url]) || old)(request, response)),
  );
  const urls = Array.from({ length: 40 }, (_, index) => site.url(`/${index}`));
  await s.get(urls);
  night = 2;
  const words = ["--refresh", "--json", "-k", 1];
  const killed = s.start(urls, words);
  await killed.until(() => killed.stdout.split("\n").length > 10);
  await killed.kill();
  const asked = site.requests.length;
  const { rows, stdout, stderr } = await s.get(urls, words);
  assert.ok(
    site.requests.length - asked <= 30 && jsonLines(stdout).every(({ refreshed }) => refreshed === "unchanged"),
  );
  assert.deepEqual(
    rows.slice(0, 4).map(({ status, refreshed, http_status }) => `${status} ${refreshed} ${http_status}`),
    ["ok unchanged 200", "ok changed 200", "ok gone 410", "ok http_status 501"],
  );
  assert.match(stderr, /37 unchanged, 1 changed, 1 gone, 1 failed/);
  assert.match((await s.get(urls, ["--refresh"])).stderr, /38 unchanged, 0 changed, 1 gone, 1 failed/);
});
