import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync } from "node:fs";
import { test } from "node:test";
import { createServer } from "node:tls";
import { Coordinator } from "../../dist/src/cluster/coordinator.js";
import { checkCommand } from "../../dist/src/cluster/validate.js";
import { join } from "../../dist/src/commands/join.js";
import { settle } from "../../dist/src/settings/settings.js";
import { noise, reply } from "../support/answers.js";
import { statsSums } from "../support/archives.js";
import { certificateFor } from "../support/certificates.js";
import { cluster, lacksCluster as skip } from "../support/cluster.js";
import { mockStore } from "../support/mock-store.js";
import { plain } from "../support/pictures.js";
import { ranges } from "../support/ranges.js";
import { assertStored, freePort, scene } from "../support/scene.js";

test("Redis in cluster mode serves a run", { skip }, async (t) => {
  const c = await cluster(t, 2);
  const server = await c.startRedis("--cluster-enabled", "yes", "--cluster-port", await freePort(), "--dir", c.s.home);
  spawnSync("redis-cli", ["-p", new URL(c.url).port, "-a", "s3cret", "cluster", "addslotsrange", 0, 16383]);
  await server.until(() => server.stdout.includes("Cluster state changed: ok"));
  await c.assertEndsWell(await c.join(), c.get());
});

test("--stop-after seals the archives of all joiners, and they exit", { skip }, async (t) => {
  const c = await cluster(t, 100);
  await c.startRedis();
  const joiners = [await c.join(), await c.join()];
  const run = c.get("--layout", "tar", "--shard-size", 50, "--stop-after", "10s");
  const ended = await Promise.all([run, ...joiners].map((program) => program.ended));
  const { ok, pending } = await c.s.status();
  assert.deepEqual([...ended.map(({ code }) => code), c.keys()], [3, 0, 0, ""]);
  assert.ok(ok > 0 && pending > 0);
  assert.deepEqual(statsSums(c.s.out), [ok, ok, 0, 0]);
  const numbers = c.s.files().flatMap((name) => (name.endsWith(".tar") ? Number.parseInt(name, 10) : []));
  assert.deepEqual(numbers, [...numbers.keys()]);
});

test("rediss:// names its host in the handshake", async (t) => {
  const s = await scene(t);
  const names = [];
  const SNICallback = (name, done) => done(null, void names.push(name));
  const server = createServer({ ...(await certificateFor("localhost")), SNICallback }).listen(0, "127.0.0.1");
  t.after(() => server.close());
  await once(server, "listening");
  await s.run(["join", "--redis", `rediss://localhost:${server.address().port}`, "-o", s.out]);
  assert.equal(names[0], "localhost");
});

const channelsOf = (text) => new Set(text.match(/(?<=^done )\d+/gm));

test("channels spread evenly, also over a joiner that comes late or leaves, and no key stays", { skip }, async (t) => {
  const c = await cluster(t, 70);
  await c.startRedis();
  const first = await c.join();
  const run = c.get();
  await run.until(() => channelsOf(first.stderr).size === 4);
  const second = await c.join();
  await run.until(() => channelsOf(second.stderr).size === 2);
  assert.equal((await first.kill("SIGTERM")).code, 143);
  await c.assertEndsWell(run, second);
  assert.equal(channelsOf(second.stderr).size, 4);
});

test("a killed joiner, and a frozen one that wakes, break no delay and lose no row", { skip }, async (t) => {
  const c = await cluster(t, 40);
  await c.startRedis();
  const [killed, frozen, steady] = [await c.join(), await c.join(), await c.join()];
  const run = c.get();
  await run.until(() => [killed, frozen].every(({ stderr }) => stderr.includes("done")));
  await killed.kill();
  frozen.kill("SIGSTOP");
  await run.until(() => channelsOf(steady.stderr).size === 4);
  frozen.kill("SIGCONT");
  await c.assertEndsWell(run, steady, frozen);
});

test("machines fill archives of their own, and one that is killed costs no row and leaves no gap", {
  skip,
}, async (t) => {
  const c = await cluster(t, 25);
  const { s } = c;
  await c.startRedis();
  const [killed, ...others] = [await c.join(), await c.join(), await c.join()];
  const run = c.get("--layout", "tar", "--shard-size", 16);
  await run.until(() => s.web.requests.length > 100);
  await killed.kill();
  for (const program of [run, ...others]) assert.equal((await program.ended).code, 0);
  const archives = s.files().filter((name) => name.endsWith(".tar"));
  const members = archives.map((name) =>
    String(spawnSync("tar", ["-tf", `${s.out}/${name}`]).stdout).match(/^\d+\.json$/gm),
  );
  assert.equal(archives.at(-1), `${String(archives.length - 1).padStart(5, "0")}.tar`);
  assert.deepEqual([members.flat().length, new Set(members.flat()).size], [300, 300]);
  assert.ok(members.filter(({ length }) => length !== 16).length <= 2);
  assert.equal((await s.run(["verify", s.out])).code, 0);
});

test("a killed get and a restarted Redis lose nothing, and the joiner carries on", { skip }, async (t) => {
  const c = await cluster(t, 40);
  const redis = await c.startRedis();
  const joiner = await c.join();
  const first = c.get();
  await first.until(() => c.s.web.requests.length > 60);
  await first.kill();
  const second = c.get();
  await second.until(() => joiner.stderr.split("serving")[2]?.includes("done"));
  await redis.kill();
  await c.startRedis();
  await c.assertEndsWell(second, joiner);
});

test("a joiner is refused for another folder or a missing handler, and runs share a Redis by name", {
  skip,
}, async (t) => {
  const c = await cluster(t, 2);
  await c.startRedis();
  mkdirSync(`${c.s.home}/other`);
  c.s.write("handler.mjs", "export default () => ({ meta: { handled: true } })");
  const [astray, bare, foreign] = [
    await c.join("-o", "other", "--handler", "handler.mjs"),
    await c.join(),
    await c.join("--run", "other"),
  ];
  const run = c.get("--handler", "handler.mjs", "--layout", "flat");
  assert.match((await astray.ended).stderr, /not the same folder/);
  assert.match((await bare.ended).stderr, /give --handler to politeget join/);
  const rival = await c.s.run(["http://127.0.0.1:9/", "-o", "other", "--redis", c.url]);
  assert.deepEqual([rival.code, /--run/.test(rival.stderr), c.s.web.requests.length], [3, true, 0]);
  await c.assertEndsWell(run, await c.join("--handler", "handler.mjs"));
  assert.deepEqual([(await c.s.manifest())[0].meta, foreign.done], [{ handled: true }, false]);
  const wrong = await c.s.run(["join", "--redis", c.url.replace("s3cret", "wr0ng")]);
  assert.deepEqual([wrong.code, wrong.stderr.includes("wr0ng")], [2, false]);
  assert.match((await c.get("--threads", 2).ended).stderr, /--threads cannot work with --redis/);
});

test("rediss:// works, into archives", { skip }, async (t) => {
  const c = await cluster(t, 1);
  const { s } = c;
  const { certificateFor } = await import("../support/certificates.js");
  const { key, cert } = await certificateFor("127.0.0.1");
  const site = await s.web.site("a.test", undefined, { tls: true });
  const port = await freePort();
  await c.startRedis(
    "--tls-port",
    port,
    "--tls-cert-file",
    s.write("cert", cert),
    "--tls-key-file",
    s.write("key", key),
    "--tls-auth-clients",
    "no",
  );
  const redis = ["--redis", `rediss://:s3cret@127.0.0.1:${port}`];
  const joiner = await c.join(...redis);
  const { code, rows } = await s.get(site.urls(3), [...redis, "--layout", "tar"]);
  assert.deepEqual([code, rows[0].path, (await joiner.ended).code], [0, "00000.tar", 0]);
});

test("without Redis both sides halt in the end", async (t) => {
  const { out: output } = await scene(t);
  const redis = `redis://127.0.0.1:${await freePort()}`;
  await assert.rejects(join({ redis, output }, 300), { name: "HaltError", message: /could not be reached/ });
  const halted = await new Promise((resolve) => {
    const coordinator = new Coordinator(
      settle({ redis, output }).settings,
      { warn() {}, halt: (error) => resolve(coordinator.close(() => false).then(() => error)) },
      300,
    );
    coordinator.open();
  });
  assert.equal(halted.name, "HaltError");
});

test("a joiner takes no path outside its folder or inside its state", () => {
  const check = (request) => () =>
    checkCommand({ kind: "work", requests: [{ fetch: 1, url: "http://a.test/", ...request }] });
  check({ path: "a.test/b c.jpg" })();
  for (const path of ["../x", "/etc/x", "a/../../x", ".politeget/frontier.db", "a\\..\\x", "", 5])
    assert.throws(check({ path }), /not inside/);
  assert.throws(check({ fetch: "../x" }));
});

test("a joiner splits a large file, and obeys a change to the config file", { skip }, async (t) => {
  const c = await cluster(t, 0);
  const { s } = c;
  const file = { bytes: noise("large", 8_000_000), etag: '"1"' };
  const [large, slow] = [
    await s.web.site(
      "large.test",
      ranges(() => file),
    ),
    await s.web.site("slow.test"),
  ];
  await c.startRedis();
  const joiner = await c.join();
  const config = s.write("c.toml", ['[hosts."slow.test"]', 'delay = "1h"']);
  const running = s.start([large.url("/f"), ...slow.urls(3)], ["--redis", c.url, "--split", "1M", "--config", config]);
  await running.until(() => slow.requests.length === 1 && large.requests.length > 1);
  s.write("c.toml", "");
  assert.deepEqual([(await running.ended).code, (await joiner.ended).code], [0, 0]);
  assertStored(s, (await s.manifest()).slice(0, 1), () => file.bytes);
});

test("pictures that a joiner resizes are uploaded", { skip }, async (t) => {
  const [c, store] = [await cluster(t, 0), await mockStore(t)];
  const site = await c.s.web.site("a.test", reply(200, {}, await plain(80, 40).png().toBuffer()));
  await c.startRedis();
  await c.join();
  const options = ["--redis", c.url, "--layout", "tar", "--resize", "border", "--upload", "s3://set"];
  const { code, rows } = await c.s.get(site.urls(5), options, { env: store.env });
  assert.deepEqual([code, rows.map(({ meta }) => meta.height), c.s.files()], [0, Array(5).fill(256), []]);
  assert.deepEqual(store.keys(), ["00000.parquet", "00000.tar", "00000_stats.json"]);
});

test("a changed header and a skipped host reach the requests that wait on a joiner", { skip }, async (t) => {
  const c = await cluster(t, 0);
  const { s } = c;
  await c.startRedis();
  await c.join();
  const [changed, skipped] = await Promise.all(["changed.test", "skipped.test"].map((host) => s.web.site(host)));
  const write = (delay, key, ...more) =>
    s.write("c.toml", ['[hosts."*"]', `delay = "${delay}"`, `header = ["X-Key: ${key}"]`, ...more]);
  const run = s.start([...changed.urls(3), ...skipped.urls(3)], ["--redis", c.url, "--config", write("1h", "old")]);
  await run.until(() => s.web.requests.length === 2);
  write("0s", "new", '[hosts."skipped.test"]', "skip = true");
  assert.equal((await run.ended).code, 0);
  const keys = (site) => site.requests.map(({ headers }) => headers["x-key"]);
  assert.deepEqual([keys(changed), keys(skipped)], [["old", "new", "new"], ["old"]]);
});
