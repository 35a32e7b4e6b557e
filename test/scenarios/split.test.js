import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { test } from "node:test";
import { noise, redirect, routes, sha256 } from "../support/answers.js";
import { unpack } from "../support/archives.js";
import { leastGap } from "../support/meter.js";
import { until } from "../support/program.js";
import { ranges } from "../support/ranges.js";
import { assertStored, scene, seeded } from "../support/scene.js";

const FILE = { bytes: noise("large", 5_000_000), etag: '"1"' };
const OTHER = { bytes: noise("other", 5_000_000), etag: '"2"' };
const SPLIT = ["--split", "1M"];

const isPiece = ({ headers }) => /-\d+$/.test(headers.range ?? "");

for (const [name, options] of Object.entries({
  tree: [],
  tar: ["--layout", "tar"],
  "a rate limit": ["--limit-rate", "3M"],
})) {
  test(`a large file is shared among the workers under the cap and the delay, with ${name}`, async (t) => {
    const s = await scene(t);
    const site = await s.web.site(
      "a.test",
      ranges(() => FILE),
    );
    const md5 = createHash("md5").update(FILE.bytes).digest("hex");
    const list = s.write("l.csv", ["url,md5", `${site.url("/big")},${md5}`]);
    const { rows } = await s.get(list, [...SPLIT, "--delay", "50ms", "-k", 3, "--checksum-column", "md5", ...options]);
    const stored = name === "tar" ? unpack(s.out).get("00000.tar/000000000.bin") : s.stored(rows[0]);
    assert.deepEqual([sha256(stored), rows[0].sha256, rows[0].attempts], [sha256(FILE.bytes), sha256(FILE.bytes), 1]);
    assert.ok(site.requests.filter(isPiece).length >= 2 && leastGap(site.requests) >= 50);
    assert.ok(s.web.peak(site.ip).connections <= 3);
  });
}

test("without a strong validator, or with --split off, a file is not split", async (t) => {
  for (const [etag, split] of [
    ['W/"1"', "1M"],
    ['"1"', "off"],
  ]) {
    const s = await scene(t);
    const site = await s.web.site(
      "a.test",
      ranges(() => ({ ...FILE, etag }), 2),
    );
    assertStored(s, (await s.get([site.url("/big")], ["--split", split])).rows, () => FILE.bytes);
    assert.equal(site.requests.length, 1);
  }
});

for (const fault of [{ status: 503 }, { status: 416 }, { ignore: true }, OTHER]) {
  test(`a server that answers a piece with ${Object.keys(fault)} ${fault.status ?? ""} gives the file over one connection`, async (t) => {
    const s = await scene(t);
    const site = await s.web.site(
      "a.test",
      ranges((request) => ({ ...FILE, ...(isPiece(request) && fault) }), 4),
    );
    assertStored(s, (await s.get([site.url("/big")], [...SPLIT, "--retries", 0])).rows, () => FILE.bytes);
    assert.equal(site.requests.length, 2);
  });
}

test("when a piece is cut and its signed URL has expired, the rest comes through the row's own URL at no cost", async (t) => {
  const s = await scene(t);
  let signature = 0;
  const plan = (request) => {
    if (request.url !== `/signed?${signature}`) return { status: 403 };
    if (signature > 1 || !isPiece(request)) return FILE;
    signature++;
    return { ...FILE, cut: 200_000 };
  };
  const sign = (request, response) => redirect(`/signed?${++signature}`)(request, response);
  const answer = ranges(plan, 5);
  const site = await s.web.site("a.test", routes({ "/big": sign }, answer));
  assertStored(s, (await s.get([site.url("/big")], [...SPLIT, "--retries", 0])).rows, () => FILE.bytes);
  assert.ok(signature === 3 && answer.sent < 1.3 * FILE.bytes.length, `${signature} ${answer.sent}`);
});

for (const seed of [1, 2, 3]) {
  test(`killed at random, against a server that cuts, refuses, shortens and changes, a file is whole (seed ${seed})`, async (t) => {
    const s = await scene(t);
    const random = seeded(seed);
    const changesAt = seed === 1 ? Infinity : 3 + Math.floor(random() * 6);
    const faults = [{}, {}, { cut: 150_000 }, { shorten: 130_001 }, { status: 500 }, { ignore: true }];
    const plan = (request) => ({
      ...(site.requests.length > changesAt ? OTHER : FILE),
      ...(isPiece(request) && faults[Math.floor(random() * faults.length)]),
    });
    const answer = ranges(plan);
    const site = await s.web.site("a.test", answer);
    for (let kill = 0; kill < 3; kill++) {
      const running = s.start([site.url("/big")], SPLIT);
      const goal = answer.sent + 300_000 + random() * 1_200_000;
      await until(() => answer.sent > goal);
      await running.kill();
      assert.deepEqual(s.files(), []);
    }
    const { rows } = await s.get([site.url("/big")], SPLIT);
    assertStored(s, rows, () => (rows[0].etag === FILE.etag ? FILE : OTHER).bytes);
    assert.ok(site.requests.some(isPiece));
  });
}

test("a server that cuts every range short still gives the file", async (t) => {
  const s = await scene(t);
  const site = await s.web.site(
    "a.test",
    ranges(() => ({ ...FILE, shorten: 100_000 }), 4),
  );
  assertStored(
    s,
    (await s.get([site.url("/big")], [...SPLIT, "--retries", 0, "--delay", "300ms"])).rows,
    () => FILE.bytes,
  );
});
