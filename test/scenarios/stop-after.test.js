import assert from "node:assert/strict";
import { test } from "node:test";
import { download, HaltError } from "../../dist/src/index.js";
import { file, noise, reply, routes } from "../support/answers.js";
import { filesOf, statsSums, table } from "../support/archives.js";
import { mockStore } from "../support/mock-store.js";
import { assertStored, scene } from "../support/scene.js";

const BRIEFLY = ["--delay", "100ms", "--stop-after", "4s"];

test("archives are sealed and agree with status, and -o DIR alone goes on to the end", async (t) => {
  const s = await scene(t);
  const site = await s.web.site("a.test", routes({ "/gone": reply(404) }));
  const urls = [site.url("/gone"), ...site.urls(60)];
  const { code, stderr } = await s.get(urls, [...BRIEFLY, "--layout", "tar", "--shard-size", "7"]);
  const { ok, pending } = await s.status();
  assert.equal(code, 3);
  assert.match(stderr, new RegExp(`Stopped: ${ok} ok, 1 failed, ${pending} pending[^]*--stop-after ended the run`));
  assert.deepEqual(statsSums(s.out), [ok + 1, ok, 1, 0]);
  assert.deepEqual(
    filesOf(s.out, ".tar"),
    Array.from({ length: Math.ceil(ok / 7) }, (_, number) => `0000${number}.tar`),
  );

  assert.equal((await s.get(null, ["--delay", "100ms"])).code, 1);
  assert.deepEqual(statsSums(s.out), [61, 60, 1, 0]);
  assert.equal(new Set((await table(s.out)).map(({ key }) => key)).size, 60);
});

test("a run that ends first exits as usual, without waiting", async (t) => {
  const s = await scene(t);
  const site = await s.web.site("a.test");
  assert.equal((await s.get(site.urls(2), ["--stop-after", "1000h"])).code, 0);
});

test("a transfer that is under way is resumed by the next run", async (t) => {
  const s = await scene(t);
  const bytes = noise("large", 3 << 20);
  let answer = file(bytes, { stallAfter: 2 << 20 });
  const site = await s.web.site("a.test", (...both) => answer(...both));
  const stopped = await s.get([site.url("/large.bin")], BRIEFLY);
  assert.deepEqual([stopped.code, stopped.rows[0].status], [3, "pending"]);
  answer = file(bytes);
  assertStored(s, (await s.get(null)).rows, () => bytes);
  assert.match(site.requests.at(-1).headers.range, /^bytes=[1-9]/);
});

test("a refresh that was stopped asks only for the rest when it goes on", async (t) => {
  const s = await scene(t);
  const site = await s.web.site("a.test");
  await s.get(site.urls(60));
  const { code, stderr } = await s.get(null, ["--refresh", ...BRIEFLY]);
  assert.equal(code, 3);
  assert.match(stderr, /run the same command again/);
  assertStored(s, (await s.get(null, ["--refresh"])).rows);
  assert.ok([120, 121].includes(site.requests.length), `${site.requests.length} requests`);
});

test("a program's run that still takes rows rejects with a HaltError, and its archive is sealed", async (t) => {
  const s = await scene(t);
  const site = await s.web.site("a.test");
  const run = download({ output: s.out, dnsServer: s.web.dns.server, layout: "tar", stopAfter: "4s" });
  await run.request(site.url("/1"));
  await assert.rejects(run.finished, HaltError);
  await assert.rejects(run.request(site.url("/2")), /--stop-after/);
  assert.deepEqual(statsSums(s.out), [1, 1, 0, 0]);
});

test("all that is stored is in the bucket, and a signal ends the wait for that", async (t) => {
  const [s, store] = [await scene(t), await mockStore(t)];
  const urls = (await s.web.site("a.test")).urls(300);
  const args = ["--layout", "tar", "--upload", "s3://set/a", "--delay", "100ms", "--stop-after", "7s"];
  const env = { env: store.env };
  assert.equal((await s.get(urls, args, env)).code, 3);
  assert.deepEqual(s.files(), []);
  assert.deepEqual(store.keys(), ["a/00000.parquet", "a/00000.tar", "a/00000_stats.json"]);

  const isNext = ({ key }) => key.startsWith("a/00001");
  store.refuse = (request) => isNext(request) && new Promise(() => {});
  const run = s.start(urls, args, env);
  await run.until(() => store.requests.some(isNext));
  assert.equal((await run.kill("SIGTERM")).code, 143);
});
