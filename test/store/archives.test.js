import assert from "node:assert/strict";
import { existsSync, readFileSync, renameSync, rmSync, symlinkSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { parquetReadObjects } from "hyparquet";
import { bodyOf, echo, inTurn, noise, reply, routes, slowly } from "../support/answers.js";
import { statsSums, table, unpack as unpackFolder } from "../support/archives.js";
import { scene, seeded } from "../support/scene.js";

const TAR = ["--layout", "tar"];
const archivesOf = (s) => s.files().filter((name) => name.endsWith(".tar"));

const unpack = (s) => unpackFolder(s.out);

function assertWhole(s, rows, bodyFor) {
  const members = unpack(s);
  assert.equal(members.size, 2 * rows.length);
  for (const row of rows)
    assert.ok(members.get(`${row.path}/${row.member}`).equals(Buffer.from(bodyFor(row.url))), row.url);
  assert.deepEqual(
    archivesOf(s),
    archivesOf(s).map((_, number) => `${String(number).padStart(5, "0")}.tar`),
  );
}

test("an archive is WebDataset, with a Parquet and a stats file beside it", async (t) => {
  const s = await scene(t);
  const site = await s.web.site("a.test", routes({ "/gone": reply(404), "/p.jpg": reply(200, {}, "GIF89a......") }));
  const paths = ["/gone", "/p.jpg", "/d.json", "/plain"];
  const list = s.write(
    "l.jsonl",
    paths.map(
      (path, index) =>
        `{"url": "${site.url(path)}", "text": "猫 ${index}", "key": 9007199254740993, "score": ${index / 2}}`,
    ),
  );
  const { rows } = await s.get(list, [...TAR, "--caption-column", "text", "--shard-digits", 8, "-k", 1]);
  const members = unpack(s);
  const names = ["1.gif", "1.json", "1.txt", "2.body.json", "2.json", "2.txt", "3.bin", "3.json", "3.txt"];
  assert.deepEqual(
    [...members.keys()],
    names.map((name) => `00000000.tar/00000000${name}`),
  );
  assert.equal(String(members.get("00000000.tar/000000001.txt")), "猫 1");
  const { meta, refreshed: _, offset: _offset, length: _length, ...result } = rows[1];
  const wanted = {
    key: "000000001",
    caption: "猫 1",
    ...result,
    content_type: "",
    etag: "",
    last_modified: "",
    status: "success",
    text: "猫 1",
    list_key: meta.key,
    score: 0.5,
  };
  assert.deepEqual(JSON.parse(members.get("00000000.tar/000000001.json")), wanted);

  const records = await parquetReadObjects({
    file: new Uint8Array(readFileSync(join(s.out, "00000000.parquet"))).buffer,
  });
  assert.deepEqual(Object.keys(records[0]), Object.keys(wanted));
  assert.deepEqual(
    records.map(({ list_key, score }) => [list_key, score]),
    [0.5, 1, 1.5].map((score) => [9007199254740993n, score]),
  );
  const { count, successes, status_dict } = JSON.parse(readFileSync(join(s.out, "00000000_stats.json")));
  assert.deepEqual([count, successes, status_dict], [4, 3, { success: 3, "http_status 404": 1 }]);
});

test("failed rows go into later archives, and an archive of the user's is left alone", async (t) => {
  const s = await scene(t);
  const site = await s.web.site("a.test", routes({ "/1.txt": inTurn(reply(500), echo) }));
  s.write("out/00001.tar", "mine");
  await s.get(site.urls(2), [...TAR, "--retries", 0]);
  const { rows } = await s.get(null);
  assert.deepEqual(
    [rows.map(({ path }) => path), readFileSync(join(s.out, "00001.tar"), "utf8")],
    [["00000.tar", "00002.tar"], "mine"],
  );
});

test("archives survive kills at random moments", async (t) => {
  const s = await scene(t);
  const bodyFor = (url) => noise(new URL(url, "http://x").pathname, url.endsWith("77.txt") ? 3_000_000 : 9000);
  const site = await s.web.site(
    "a.test",
    slowly(8, (request, response) => response.end(bodyFor(request.url))),
  );
  const options = [...TAR, "--shard-size", 60];
  const random = seeded("archives");
  for (let kill = 0; kill < 6; kill++) {
    const run = s.start(site.urls(800), options);
    const requests = site.requests.length + random() * 150;
    await run.until(() => site.requests.length > requests);
    await run.kill();
    assert.equal(unpack(s).size, archivesOf(s).length * 120);
  }
  assertWhole(s, (await s.get(null)).rows, bodyFor);
  assert.equal(s.files().length, 3 * Math.ceil(800 / 60));
});

test("verify repacks a damaged archive, and each row ends in exactly one", async (t) => {
  const s = await scene(t);
  const site = await s.web.site("a.test");
  await s.get(site.urls(16), [...TAR, "--shard-size", 4]);
  assert.equal((await s.run(["verify", s.out])).code, 0);
  const first = readFileSync(join(s.out, "00000.tar"));
  writeFileSync(join(s.out, "00000.tar"), first.fill(0, 512, 520));
  rmSync(join(s.out, "00001.tar"));
  truncateSync(join(s.out, "00002.tar"), 700);
  const { code, stdout, stderr } = await s.run(["verify", s.out, "--json"]);
  assert.equal(stderr.match(/^(damaged|missing): /gm).length, 3);
  assert.match(stderr, /whole: 00000.tar, 00001.tar, 00002.tar\n/);
  const { damaged, missing, repacked } = JSON.parse(stdout);
  assert.deepEqual([code, damaged, missing, repacked, existsSync(join(s.out, "00001.parquet"))], [1, 4, 4, 3, false]);
  assertWhole(s, (await s.get(null)).rows, bodyOf);
  assert.deepEqual([site.requests.length, (await s.run(["verify", s.out])).code], [24, 0]);
});

test("an archive that was moved and linked is whole to verify and repack", async (t) => {
  const s = await scene(t);
  await s.get((await s.web.site("a.test")).urls(4), TAR);
  renameSync(join(s.out, "00000.tar"), join(s.home, "moved.tar"));
  symlinkSync(join(s.home, "moved.tar"), join(s.out, "00000.tar"));
  assert.equal((await s.run(["verify", s.out])).code, 0);
  assert.equal((await s.run(["repack", s.out, "-o", "again"])).code, 0);
  assert.equal(unpackFolder(join(s.home, "again")).size, 8);
});

test("the Parquet files have one schema, though later rows bring wider types, and lists stay lists", async (t) => {
  const s = await scene(t);
  const site = await s.web.site("a.test");
  const columns = [
    { score: 1, boxes: [], note: null },
    { score: 2, boxes: null, note: null },
    { score: 2.5, boxes: [[0, 0.5, 1, 1]], note: 7 },
    { score: null, boxes: [[], null], tags: ["a", "b"] },
  ];
  const lines = columns.map((own, index) => JSON.stringify({ url: site.url(`/${index}`), ...own }));
  for (const rows of [2, 4])
    await s.get(s.write("l.jsonl", lines.slice(0, rows)), [...TAR, "--shard-size", 1, "-k", 1]);
  assert.deepEqual(
    (await table(s.out)).map(({ score, boxes, note, tags }) => [score, boxes ?? null, note, tags ?? null]),
    [
      [1, [], null, null],
      [2, null, null, null],
      [2.5, [[0, 0.5, 1, 1]], 7n, null],
      [null, [[], null], null, ["a", "b"]],
    ],
  );
});

test("the stats add up to the status, also after failed rows have succeeded", async (t) => {
  const s = await scene(t);
  let isBroken = true;
  const site = await s.web.site("a.test", (request, response) => {
    const status = request.url.includes("gone") ? 404 : isBroken && request.url.includes("flaky") ? 500 : 200;
    reply(status, {}, "x")(request, response);
  });
  const list = [
    "no url",
    ...Array.from({ length: 12 }, (_, n) => site.url(`/${["good", "flaky", "gone"][n % 3]}${n}`)),
  ];
  const options = [...TAR, "--shard-size", 2, "--retries", 0, "--retry-wait", "1ms", "-k", 1];
  await s.get(list, options);
  assert.deepEqual(statsSums(s.out), [13, 4, 9, 0]);
  isBroken = false;
  await s.get(list, options);
  assert.deepEqual(statsSums(s.out), [13, 8, 5, 0]);
});
