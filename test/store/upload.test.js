import assert from "node:assert/strict";
import { mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { bodyOf, noise, reply, sha256 } from "../support/answers.js";
import { statsSums, unpack } from "../support/archives.js";
import { KEYS, lacksStore as skip, startStore } from "../support/bucket.js";
import { scene, seeded } from "../support/scene.js";

const store = skip ? undefined : await startStore();
after(() => store?.close());

let prefixes = 0;

async function uploading(t, answer) {
  const [s, relay] = [await scene(t), await store.relay(t)];
  const prefix = `set${++prefixes}/`;
  const site = await s.web.site("a.test", answer);
  const upload = ["--upload", `s3://sets/${prefix}`];
  /** The bucket's objects as a folder. */
  const copy = async () => {
    const folder = join(s.home, "copy");
    mkdirSync(folder, { recursive: true });
    for (const key of await store.keys(prefix)) writeFileSync(join(folder, key), await store.get(prefix + key));
    return folder;
  };
  return { s, relay, prefix, site, upload, copy, env: { env: relay.env } };
}

const isPut = ({ method, url }) => method === "PUT" && !url.includes("probe");

test("a finished folder moves to the bucket without a request, through faults, and verify reads it there", {
  skip,
}, async (t) => {
  const { s, relay, prefix, site, upload, env } = await uploading(t);
  const { rows } = await s.get(site.urls(20));
  const faults = [503, "drop", 500, 403, 503];
  relay.fault = (request) => isPut(request) && faults.shift();
  assert.equal((await s.get(null, upload, env)).code, 0);
  assert.deepEqual(
    [readdirSync(s.out), site.requests.length, (await s.status()).upload.items],
    [[".politeget"], 20, 0],
  );
  assert.deepEqual(await store.keys(prefix), rows.map(({ path }) => path).sort());
  for (const { path, url } of rows) assert.equal(String(await store.get(prefix + path)), bodyOf(url));

  await store.remove(prefix + rows[3].path);
  assert.match((await s.run(["verify", s.out], env)).stderr, /0 damaged, 1 missing/);
  await s.get(null, [], env);
  assert.deepEqual([(await s.run(["verify", s.out], env)).code, site.requests.length], [0, 21]);
  assert.match((await s.get(null, ["--upload", "s3://sets/other"], env)).stderr, /is uploaded to s3:\/\/sets\/set/);
});

test("archives arrive whole through kills, each stats file last, with no upload left unfinished", {
  skip,
}, async (t) => {
  const bytesOf = (path) => Buffer.alloc(3_000_000, noise(path, 1000));
  const answer = (request, response) =>
    reply(request.url === "/gone" ? 404 : 200, {}, bytesOf(request.url))(request, response);
  const { s, relay, site, upload, copy, env } = await uploading(t, answer);
  const list = [...site.urls(20), site.url("/gone")];
  const options = [...upload, "--layout", "tar", "--shard-size", 7];
  const random = seeded(4);
  for (let kill = 0; kill < 2; kill++) {
    const running = s.start(list, options, env);
    const parts = () => relay.requests.filter((request) => request.includes("partNumber")).length;
    const goal = parts() + 1 + Math.floor(random() * 2);
    await running.until(() => parts() >= goal);
    await running.kill();
  }
  const { rows } = await s.get(list, options, env);
  const folder = await copy();
  const members = unpack(folder);
  for (const { url, path, member } of rows.slice(0, 20))
    assert.equal(sha256(members.get(`${path}/${member}`)), sha256(bytesOf(new URL(url).pathname)));
  assert.deepEqual(
    [members.size, statsSums(folder), s.files(), await store.unfinished()],
    [40, [21, 20, 1, 0], [], []],
  );
  const writes = relay.requests.filter((request) => /^(PUT|POST).*00001/.test(request));
  assert.match(writes.at(-1), /_stats.json/);

  assert.equal((await s.run(["verify", s.out], env)).code, 0);
  assert.equal((await s.run(["repack", s.out, "-o", "mixed", "--shuffle"], env)).code, 0);
  assert.equal(unpack(join(s.home, "mixed")).size, 40);
});

test("fetching waits while the store is away, and goes on when renewed credentials are read", { skip }, async (t) => {
  const { s, relay, prefix, site, upload } = await uploading(t, reply(200, {}, Buffer.alloc(10_000_000)));
  const credentials = (id) =>
    s.write(".aws/credentials", [
      "[default]",
      `aws_access_key_id=${id}`,
      `aws_secret_access_key=${KEYS.AWS_SECRET_ACCESS_KEY}`,
    ]);
  credentials(KEYS.AWS_ACCESS_KEY_ID);
  relay.fault = (request) => isPut(request) && 403;
  const running = s.start(site.urls(60), [...upload, "--delay", "50ms"], {
    env: { AWS_ENDPOINT_URL: relay.env.AWS_ENDPOINT_URL },
  });
  await running.until(() => relay.requests.length > 60);
  credentials("renewed");
  let renewed = false;
  relay.fault = (request) => {
    renewed ||= request.headers.authorization.includes("renewed");
    return 403;
  };
  await running.until(() => renewed);
  assert.ok(s.files().length < 40 && (await s.status()).upload.items > 10, `${s.files().length} files`);
  credentials(KEYS.AWS_ACCESS_KEY_ID);
  relay.fault = () => undefined;
  assert.equal((await running.ended).code, 0, running.stderr);
  assert.equal((await store.keys(prefix)).length, 60);
});

/** Makes the minute that a socket waits for the store a second. */
const IMPATIENT_SOCKETS = `const { prototype } = require("node:net").Socket;
  const { setTimeout } = prototype;
  prototype.setTimeout = function (time, ...rest) {
    return setTimeout.call(this, time > 50_000 ? 1000 : time, ...rest);
  };`;

test("a store that is stopped for longer than our sockets wait costs no row and no request", { skip }, async (t) => {
  const { s, relay, site, upload, copy, env } = await uploading(t);
  const running = s.start(site.urls(30), [...upload, "--layout", "tar", "--shard-size", 5, "--delay", "50ms"], {
    env: { ...env.env, NODE_OPTIONS: `--require ${s.write("impatient.cjs", IMPATIENT_SOCKETS)}` },
  });
  await running.until(() => relay.requests.some((request) => request.includes("00000_stats")));
  store.signal("SIGSTOP");
  const sent = relay.requests.length;
  await running.until(() => new Set(relay.requests.slice(sent)).size < relay.requests.length - sent);
  const waiting = await s.status().finally(() => store.signal("SIGCONT"));
  assert.ok(waiting.upload.items > 0);
  assert.equal((await running.ended).code, 0, running.stderr);
  const folder = await copy();
  assert.deepEqual([unpack(folder).size, statsSums(folder), site.requests.length], [60, [30, 30, 0, 0], 30]);
});

for (const layout of ["tar", "tree"]) {
  test(`repack reads empty, small and large files of a ${layout} from the bucket`, { skip }, async (t) => {
    const bytesOf = (path) =>
      Buffer.alloc(path === "/large" ? 5_000_000 : path === "/empty" ? 0 : 900, noise(path, 900));
    const { s, relay, site, upload, env } = await uploading(t, (request, response) =>
      reply(200, {}, bytesOf(request.url))(request, response),
    );
    const list = [site.url("/empty"), ...site.urls(12), site.url("/large")];
    const { rows } = await s.get(list, [...upload, "--layout", layout, "-k", 1], env);
    const [before, faults] = [relay.requests.length, ["drop", 503]];
    relay.fault = () => faults.shift();
    assert.equal((await s.run(["repack", s.out, "-o", "again"], env)).code, 0);
    const bodies = [...unpack(join(s.home, "again"))].filter(([name]) => !name.endsWith(".json"));
    assert.deepEqual(
      bodies.map(([, bytes]) => sha256(bytes)),
      rows.map(({ url }) => sha256(bytesOf(new URL(url).pathname))),
    );
    // Small samples that lie together are one request.
    assert.equal(relay.requests.length - before - 2, layout === "tar" ? 2 : 14);
  });
}

test("someone else's object stays, and a bucket that cannot be written is named before any request", {
  skip,
}, async (t) => {
  const { s, relay, prefix, site, upload, env } = await uploading(t);
  const list = [site.url("/f")];
  const wrong = await s.get(list, upload, { env: { ...relay.env, AWS_SECRET_ACCESS_KEY: "wrong-secret" } });
  assert.deepEqual([wrong.code, site.requests.length], [2, 0]);
  assert.match(wrong.stderr, /cannot write to --upload s3:\S+ the store answered 403 \w+\n$/);

  await store.put(`${prefix}a.test/f`, "theirs");
  const { code, stderr } = await s.get(list, upload, env);
  assert.deepEqual([code, String(await store.get(`${prefix}a.test/f`)), s.files()], [3, "theirs", ["a.test/f"]]);
  assert.match(stderr, /a.test\/f is there already/);
  await store.remove(`${prefix}a.test/f`);
  assert.deepEqual([(await s.get(null, [], env)).code, s.files()], [0, []]);
});

test("a folder may be given another bucket until something has gone to its first", { skip }, async (t) => {
  const { s, prefix, site, upload, env } = await uploading(t);
  await store.put(`${prefix}00000.tar`, "theirs");
  assert.equal((await s.get(site.urls(3), [...upload, "--layout", "tar"], env)).code, 3);
  assert.match(
    (await s.run(["verify", s.out], env)).stderr,
    /all whole\nNot yet in s3:\S+ 1 file.*\nTo upload the rest/,
  );
  assert.equal((await s.get(null, ["--upload", `s3://sets/${prefix}own`], env)).code, 0);
  assert.deepEqual(await store.keys(prefix), [
    "00000.tar",
    "own/00000.parquet",
    "own/00000.tar",
    "own/00000_stats.json",
  ]);
  assert.deepEqual([(await s.get(null, upload, env)).code, site.requests.length], [2, 3]);
});

test("a bucket's URL is not taken for a folder or a row without a word", async (t) => {
  const s = await scene(t);
  const list = s.write("list.txt", ["http://a.test/f"]);
  for (const [words, code, advice] of [
    [[list, "-o", "s3://sets/a"], 2, /--output must be a local folder.*--upload/],
    [["repack", "out", "-o", "s3://sets/a"], 2, /--output must be a local folder/],
    [["verify", "s3://sets/a"], 2, /Name the local folder/],
    [["s3://sets/list.txt", "-o", "out"], 1, /give it with -i/],
  ]) {
    const ended = await s.run(words);
    assert.deepEqual([ended.code, readdirSync(s.home).includes("s3:")], [code, false]);
    assert.match(ended.stderr, advice);
  }
});

test("-i reads one object or every list under a prefix, and again only those that have changed", {
  skip,
}, async (t) => {
  const { s, relay, prefix, site, env } = await uploading(t);
  const urls = site.urls(4);
  for (const [index, name] of ["a.txt", "b/c.txt", "_SUCCESS"].entries())
    await store.put(`${prefix}${name}`, urls[index]);
  const got = async (path) =>
    (await s.get(null, ["-i", `s3://sets/${prefix}${path}`], env)).rows?.map(({ url }) => url);
  assert.deepEqual(await got("a.txt"), urls.slice(0, 1));
  assert.deepEqual(await got(""), urls.slice(0, 2));
  assert.equal(relay.requests.filter((request) => /^GET.*a\.txt/.test(request)).length, 1);
  await store.put(`${prefix}a.txt`, urls[3]);
  assert.deepEqual([await got(""), await got("none")], [[urls[0], urls[1], urls[3]], undefined]);
});

test("a file that has changed on disk is not uploaded, and the user's empty folders stay", { skip }, async (t) => {
  const { s, prefix, site, upload, env } = await uploading(t);
  const [row] = (await s.get([site.url("/f")])).rows;
  mkdirSync(join(s.out, "mine"));
  s.write(`out/${row.path}`, "cut");
  const { code, stderr } = await s.get(null, upload, env);
  assert.deepEqual([code, await store.keys(prefix)], [3, []]);
  assert.match(stderr, /has changed: run politeget verify/);
  await s.run(["verify", s.out], env);
  await s.get(null, ["--refresh"], env);
  assert.deepEqual(
    [String(await store.get(prefix + row.path)), readdirSync(s.out)],
    [bodyOf(row.url), [".politeget", "mine"]],
  );
});

test("a damaged archive in the bucket is mended, and a lost one made again", { skip }, async (t) => {
  const { s, prefix, site, upload, copy, env } = await uploading(t);
  await s.get(site.urls(6), [...upload, "--layout", "tar", "--shard-size", 3], env);
  await store.change(`${prefix}00000.tar`, (bytes) => bytes.fill(0, 512, 520));
  await store.remove(`${prefix}00001.tar`);
  assert.match((await s.run(["verify", s.out], env)).stderr, /1 damaged, 3 missing/);
  assert.equal((await s.get(null, [], env)).code, 0);
  assert.equal((await s.run(["verify", s.out], env)).code, 0);
  const folder = await copy();
  assert.deepEqual([unpack(folder).size, statsSums(folder), s.files()], [12, [6, 6, 0, 0], []]);
});
