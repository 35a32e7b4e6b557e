// Joiners that share only Redis and a bucket with the run.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { bodyOf, noise, reply, routes, sha256 } from "../support/answers.js";
import { statsSums, table } from "../support/archives.js";
import { cluster, lacksCluster as skip } from "../support/cluster.js";
import { mockStore } from "../support/mock-store.js";
import { plain } from "../support/pictures.js";
import { ranges } from "../support/ranges.js";

const ARCHIVES = ["--upload", "s3://set", "--layout", "tar"];

async function setUp(t, rows, joiners) {
  const [c, store] = [await cluster(t, rows), await mockStore(t)];
  c.env = store.env;
  await c.startRedis();
  const machines = await Promise.all(Array.from({ length: joiners }, (_, index) => c.join("-o", `machine${index}`)));
  return { c, s: c.s, store, machines };
}

async function assertExits(codes, programs) {
  const ended = await Promise.all(programs.map(({ ended }) => ended));
  assert.deepEqual(
    ended.map(({ code }) => code),
    codes,
    ended.map(({ stderr }) => stderr.slice(-300)).join(),
  );
}

/** The bucket has each `ok` row in exactly one archive, and nothing else. Gives the archives' sizes. */
async function assertArchives(s, store) {
  const rows = await s.manifest("--status", "ok");
  const folder = join(s.home, "bucket");
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder);
  for (const [key, { body }] of store.objects) s.write(`bucket/${key}`, body);
  const names = store.keys().filter((key) => key.endsWith(".tar"));
  assert.deepEqual(
    names.map((name) => Number.parseInt(name, 10)),
    [...names.keys()],
  );
  assert.equal(store.objects.size, 3 * names.length);
  const textOf = (name, pattern) => String(execFileSync("tar", ["-xOf", join(folder, name), "--wildcards", pattern]));
  const found = names.flatMap((name) =>
    textOf(name, "*.body.txt")
      .match(/.*\n/g)
      .map((body) => `${name} ${body}`),
  );
  assert.deepEqual(found.sort(), rows.map(({ path, url }) => `${path} ${bodyOf(url)}`).sort());
  for (const name of names) assert.deepEqual([...new Set(textOf(name, "*.json").match(/\d+\.tar/g))], [name]);
  const described = (await table(folder)).map(({ url, path }) => `${path} ${bodyOf(url)}`);
  assert.deepEqual([described.sort(), statsSums(folder)[1]], [found, rows.length]);
  assert.equal((await s.run(["verify", s.out], { env: store.env })).code, 0);
  return names.map((name) => rows.filter(({ path }) => path === name).length);
}

test("a joiner that is lost with its disk in the middle of an upload costs no row and leaves no gap", {
  skip,
}, async (t) => {
  const { c, s, store, machines } = await setUp(t, 30, 1);
  const run = c.get(...ARCHIVES, "--shard-size", 40);
  store.refuse = ({ key }) => key === "00001.parquet" && new Promise(() => {});
  await run.until(() => store.objects.has("00001.tar"));
  await machines[0].kill();
  rmSync(join(s.home, "machine0"), { recursive: true });
  assert.deepEqual(
    (await s.manifest("--status", "ok")).filter(({ path }) => path === "00001.tar"),
    [],
  );
  store.refuse = () => undefined;
  // One shares the folder, and one does not.
  await assertExits([0, 0, 0], [run, await c.join(), await c.join("-o", "machine1")]);
  const sizes = await assertArchives(s, store);
  assert.equal(
    sizes.reduce((sum, size) => sum + size),
    360,
  );
  assert.ok(sizes.filter((size) => size !== 40).length <= 2, String(sizes));
  assert.deepEqual([readdirSync(join(s.home, "machine1")), s.files(), c.keys()], [[], [], ""]);
});

test("an upload that a frozen joiner had begun cannot replace the archive that took its number", {
  skip,
}, async (t) => {
  const { c, s, store, machines } = await setUp(t, 12, 1);
  const run = c.get(...ARCHIVES, "--shard-size", 30);
  let arrive;
  store.refuse = ({ key }) => !arrive && key === "00000.tar" && new Promise((resolve) => (arrive = resolve));
  await run.until(() => arrive);
  machines[0].kill("SIGSTOP");
  const other = await c.join("-o", "machine1");
  await run.until(() => store.objects.has("00000_stats.json"));
  arrive();
  machines[0].kill("SIGCONT");
  await assertExits([0, 0, 0], [run, other, machines[0]]);
  assert.equal(
    (await assertArchives(s, store)).reduce((sum, size) => sum + size),
    144,
  );
});

test("status shows what a joiner holds, and SIGTERM and --stop-after have that uploaded", { skip }, async (t) => {
  const { c, s, store, machines } = await setUp(t, 300, 2);
  const run = c.get(...ARCHIVES, "--stop-after", "22s");
  await run.until(() => machines.every(({ stderr }) => stderr.includes("done")));
  const { ok, joiners } = await run.until(async () => {
    const status = await s.status();
    return status.joiners.filter(({ not_uploaded }) => not_uploaded.files > 0).length === 2 && status;
  });
  assert.deepEqual(
    [ok, joiners.map(({ name }) => Number(name.split(":")[1])).sort()],
    [0, machines.map(({ pid }) => pid).sort()],
  );
  assert.equal((await machines[0].kill("SIGTERM")).code, 143);
  assert.ok(store.objects.has("00000_stats.json"));
  await assertExits([3, 0], [run, machines[1]]);
  const sizes = await assertArchives(s, store);
  // Only what was under way at the two stops is lost.
  assert.ok(
    sizes.length === 2 && sizes[0] + sizes[1] >= s.web.requests.length - 24,
    `${sizes} of ${s.web.requests.length}`,
  );
  assert.equal((await s.status()).joiners, undefined);
});

test("a killed get leaves no archive in the bucket that it has not recorded", { skip }, async (t) => {
  const { c, s, store, machines } = await setUp(t, 1, 1);
  const first = c.get(...ARCHIVES);
  store.refuse = ({ key }) => key === "00000.parquet" && new Promise(() => {});
  await first.until(() => store.objects.has("00000.tar"));
  await first.kill();
  for (const site of c.sites) site.answer = reply(404);
  store.refuse = () => undefined;
  await assertExits([1, 0], [c.get(...ARCHIVES), machines[0]]);
  assert.deepEqual([store.keys(), (await s.status()).failed], [[], 12]);
});

test("files: a list at a URL, a split file and a suggested name, then a refresh and a sync", { skip }, async (t) => {
  const { c, s, store, machines } = await setUp(t, 0, 1);
  const [large, picture] = [noise("large", 6_000_000), await plain(80, 40).png().toBuffer()];
  let [paths, text] = [["/large", "/get", "/text"], "old"];
  const site = await s.web.site(
    "files.test",
    routes({
      "/list": (_, response) => response.end(paths.map((path) => site.url(path)).join("\n")),
      "/large": ranges(() => ({ bytes: large, etag: '"1"' })),
      "/get": reply(200, { "content-disposition": "attachment; filename=p.png", "content-type": "image/png" }, picture),
      "/text": (_, response) => response.end(text),
    }),
  );
  const options = [
    "-i",
    site.url("/list"),
    "--redis",
    c.url,
    "--upload",
    "s3://set",
    "--layout",
    "flat",
    "--split",
    "1M",
    "--content-disposition",
  ];
  const assertBucket = async (joiner, more, expected) => {
    const { code, rows, stderr } = await s.get(null, [...options, ...more], { env: store.env });
    assert.deepEqual([code, (await joiner.ended).code, s.files()], [0, 0, []], stderr);
    const stored = store.keys().map((key) => [key, sha256(store.objects.get(key).body)]);
    assert.deepEqual(
      stored,
      Object.entries(expected).map(([key, bytes]) => [key, sha256(bytes)]),
    );
    assert.deepEqual(rows.map(({ path, sha256 }) => [path, sha256]).sort(), stored);
    assert.equal((await s.status()).upload.items, 0);
  };
  await assertBucket(machines[0], [], { large, "p.png": picture, text });
  assert.ok(site.requestsFor("/large").length > 1);
  assert.equal(store.objects.get("p.png").headers["content-type"], "image/png");
  [paths, text] = [paths.slice(1), "new"];
  await assertBucket(await c.join("-o", "machine1"), ["--refresh", "--sync", "--delete"], { "p.png": picture, text });
});

test("a joiner without the bucket's permission exits 2, and another resizes the pictures", { skip }, async (t) => {
  const { c, s, store } = await setUp(t, 0, 0);
  const site = await s.web.site("a.test", reply(200, {}, await plain(80, 40).png().toBuffer()));
  store.refuse = ({ keyId }) => keyId === "weak" && [403, "AccessDenied"];
  c.env = { ...store.env, AWS_ACCESS_KEY_ID: "weak" };
  const weak = await c.join("-o", "machine0");
  c.env = store.env;
  const run = s.start(site.urls(5), ["--redis", c.url, ...ARCHIVES, "--resize", "border"], { env: store.env });
  await assertExits([2], [weak]);
  assert.deepEqual([/s3:PutObject/.test(weak.stderr), site.requests.length], [true, 0]);
  await assertExits([0, 0], [run, await c.join("-o", "machine1")]);
  s.write("bucket/00000.parquet", store.objects.get("00000.parquet").body);
  assert.deepEqual(
    (await table(join(s.home, "bucket"))).map(({ height }) => Number(height)),
    Array(5).fill(256),
  );
});

test("a joiner's late upload cannot replace an archive of a run that follows a killed one at once", {
  skip,
}, async (t) => {
  const { c, s, store } = await setUp(t, 3, 1);
  const first = c.get(...ARCHIVES, "--shard-size", 9);
  let arrive;
  store.refuse = ({ key }) => !arrive && key === "00000.tar" && new Promise((resolve) => (arrive = resolve));
  await first.until(() => arrive);
  await first.kill();
  const second = s.start(null, [], { env: store.env });
  await second.until(() => store.objects.has("00000.tar"));
  arrive();
  await assertExits([0], [second]);
  assert.deepEqual(await assertArchives(s, store), [9, 9, 9, 9]);
});
