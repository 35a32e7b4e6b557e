import assert from "node:assert/strict";
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import fc from "fast-check";
import { ordered } from "../../dist/src/commands/repack/order.js";
import { repack } from "../../dist/src/index.js";
import { bodyOf, echo, noise, reply, routes, sha256 } from "../support/answers.js";
import { filesOf, statsSums, table, unpack } from "../support/archives.js";
import { mockStore } from "../support/mock-store.js";
import { MAIN } from "../support/program.js";
import { scene } from "../support/scene.js";

test("a shuffle has each row once", () => {
  const property = fc.property(fc.integer({ min: 0, max: 3000 }), fc.nat(), (last, seed) => {
    assert.deepEqual(
      [...ordered(last, seed)].sort((a, b) => a - b),
      [...ordered(last, undefined)],
    );
  });
  fc.assert(property, { seed: 5, numRuns: 50 });
});

test("each part of a shuffle has its share of each part of the rows, and another seed gives another", () => {
  const order = [...ordered(100_000, 0)];
  const cells = Array(100).fill(0);
  for (const [place, row] of order.entries()) cells[10 * Math.floor(place / 10_000) + Math.floor((row - 1) / 10_000)]++;
  assert.ok(
    cells.every((count) => Math.abs(count - 1000) < 130),
    `${cells}`,
  );
  assert.ok([...ordered(100_000, 1)].filter((row, place) => row === order[place]).length < 10);
});

const LARGE = noise("large", 2_500_000);

async function fetched(t, layout) {
  const s = await scene(t);
  const answers = {
    "/3": reply(404),
    "/5": reply(200, {}, LARGE),
    "/7": reply(200, {}, "GIF89a stock"),
    "/8": reply(200, {}, "GIF89a stock"),
  };
  const site = await s.web.site("a.test", routes(answers, echo));
  const lines = Array.from({ length: 24 }, (_, n) =>
    JSON.stringify({ url: site.url(`/${n}`), text: `no. ${n}`, score: n / 20 }),
  );
  const { rows } = await s.get(s.write("l.jsonl", lines), [
    "--layout",
    layout,
    "--shard-size",
    7,
    "--caption-column",
    "text",
  ]);
  return { s, rows: rows.filter(({ status }) => status === "ok"), to: join(s.home, "mixed") };
}

for (const layout of ["tree", "tar"]) {
  test(`a ${layout} folder becomes full, shuffled archives without repeats`, async (t) => {
    const { s, rows, to } = await fetched(t, layout);
    const { code, stderr } = await s.run(["repack", s.out, "-o", to, "--shuffle", "--unique", "--shard-size", 10]);
    assert.deepEqual([code, stderr.trim()], [0, "Wrote 22 samples as 3 archives into mixed, leaving out 1 repeat"]);
    const [members, samples] = [unpack(to), await table(to)];
    const order = samples.map(({ row }) => Number(row));
    const wanted = rows.map(({ row }) => row).filter((row) => row !== 9);
    assert.notDeepEqual(order, wanted);
    assert.deepEqual(
      order.toSorted((a, b) => a - b),
      wanted,
    );
    for (const [place, { row, path, member, key }] of samples.entries()) {
      assert.equal(path, `0000${Math.floor(place / 10)}.tar`);
      assert.equal(sha256(members.get(`${path}/${member}`)), rows.find((each) => each.row === Number(row)).sha256);
      assert.equal(String(members.get(`${path}/${key}.txt`)), `no. ${row - 1n}`);
      assert.equal(JSON.parse(members.get(`${path}/${key}.json`)).path, path);
    }
    assert.equal(samples.find(({ row }) => row === 8n).member, "000000007.gif");
    assert.deepEqual([members.size, statsSums(to)], [66, [22, 22, 0, 0]]);
    assert.match((await s.run(["repack", s.out, "-o", to])).stderr, /must be empty/);
  });
}

test("a repack that was stopped is finished with the same archives, and only with the same options", async (t) => {
  const { s, to } = await fetched(t, "tar");
  const options = { shuffle: true, seed: 4, shardSize: 3, threads: 1 };
  const stopping = new AbortController();
  const onProgress = ({ archives }) => archives === 2 && stopping.abort();
  await assert.rejects(repack(s.out, { ...options, output: to, signal: stopping.signal, onProgress }), {
    name: "AbortError",
  });
  assert.equal(filesOf(to, ".tar").length, 2);
  await assert.rejects(repack(s.out, { ...options, seed: 5, output: to }), /other options/);
  await repack(s.out, { ...options, output: to });
  await repack(s.out, { ...options, threads: 2, output: join(s.home, "whole") });
  assert.deepEqual([...unpack(to)], [...unpack(join(s.home, "whole"))]);
  assert.ok(!existsSync(join(to, ".politeget")));
});

test("a damaged file is not packed", async (t) => {
  const { s, rows, to } = await fetched(t, "flat");
  const path = join(s.out, rows[1].path);
  assert.ok(readFileSync(path).equals(Buffer.from(bodyOf(rows[1].url))));
  writeFileSync(path, readFileSync(path).reverse());
  const { code, stderr } = await s.run(["repack", s.out, "-o", to]);
  assert.deepEqual([code, filesOf(to, ".tar")], [2, []]);
  assert.match(stderr, /row 2 is damaged or missing: run politeget verify/);
});

test("with --upload, archives leave the disk one by one, and a repack that was killed goes on", async (t) => {
  const [s, store] = [await scene(t), await mockStore(t)];
  await s.get((await s.web.site("a.test")).urls(10));
  const command = ["repack", s.out, "-o", "packed", "--upload", "s3://set/p", "--shard-size", 2, "--threads", 1];
  store.refuse = ({ key }) => key === "p/00002.parquet" && new Promise(() => {});
  const first = s.launch([process.execPath, MAIN, ...command], { env: store.env });
  await first.until(() => store.requests.some(({ key }) => key === "p/00002.parquet"));
  await first.kill();
  assert.deepEqual(readdirSync(join(s.home, "packed")).sort(), [".politeget", "00002.parquet", "00002_stats.json"]);
  store.refuse = () => undefined;
  assert.equal((await s.run(command, { env: store.env })).code, 0);
  assert.deepEqual([store.objects.size, readdirSync(join(s.home, "packed"))], [15, []]);
  assert.equal(store.requests.filter(({ key }) => key === "p/00001.tar").length, 1);
  for (const [key, { body }] of store.objects) s.write(key, body);
  assert.equal(unpack(join(s.home, "p")).size, 20);
});
