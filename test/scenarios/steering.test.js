import assert from "node:assert/strict";
import { test } from "node:test";
import { download } from "../../dist/src/index.js";
import { quotaOf } from "../../dist/workers/transports/http/fields.js";
import { noise } from "../support/answers.js";
import { leastGap } from "../support/meter.js";
import { until } from "../support/program.js";
import { ranges } from "../support/ranges.js";
import { assertStored, scene } from "../support/scene.js";

test("a changed config file slows one host and drops another, a mistake changes nothing, and a hangup ends nothing", async (t) => {
  const s = await scene(t);
  const [slowed, dropped] = await Promise.all(["slowed.test", "dropped.test"].map((host) => s.web.site(host)));
  const config = s.write("c.toml", 'delay = "1h"');
  const list = [...slowed.urls(4), ...dropped.urls(30)];
  const running = s.start(list, ["--config", config], { hurry: false });
  await until(() => s.web.requests.length === 2);
  process.kill(running.pid, "SIGHUP");
  s.write("c.toml", "delay = [");
  await until(() => /c.toml, line 1.*old settings/.test(running.stderr));
  s.write("c.toml", ["delay = 0", '[hosts."slowed.test"]', 'delay = "200ms"', '[hosts."dropped.test"]', "skip = true"]);
  const { code, stderr } = await running.ended;
  assert.match(stderr, /c.toml: now delay = 0\w*, delay = 200ms for slowed.test, skip = true for dropped.test/);
  assert.ok(leastGap(slowed.requests) >= 200);
  assert.deepEqual([code, (await s.status()).skipped, dropped.requests.length], [0, 29, 1]);

  assert.equal((await s.get(list, ["--config", config, "--retry-failed", "--json"])).stdout, "");
  assertStored(s, (await s.get(list)).rows);
});

test("a program sets hosts at the start and changes them later", async (t) => {
  const s = await scene(t);
  const [a, b] = await Promise.all(["a.test", "b.test"].map((host) => s.web.site(host)));
  const lists = [s.write("l.txt", [...a.urls(20), ...b.urls(2)])];
  const hosts = { "a.test": { delay: "1h" }, "b.test": { skip: true } };
  const run = download({ lists, output: s.out, dnsServer: s.web.dns.server, hosts });
  await until(() => a.requests.length === 1);
  assert.throws(() => run.setHosts({ "a.test": { perIp: 9 } }), /at most perIp/);
  run.setHosts({ "a.test": { delay: 0, perIp: 1 } });
  const { counts } = await run.finished;
  assert.deepEqual([counts.ok, counts.skipped, b.requests.length, s.web.peak(a.ip).requests], [20, 2, 0, 1]);
});

test("a changed header reaches the rows that wait, and a change that cannot is said to need a restart", async (t) => {
  const s = await scene(t);
  const site = await s.web.site("a.test");
  const write = (delay, key, ...more) =>
    s.write("c.toml", [...more, '[hosts."a.test"]', `delay = "${delay}"`, `header = ["X-Key: ${key}"]`]);
  const running = s.start(site.urls(4), ["--config", write("1h", "old")]);
  await until(() => site.requests.length === 1);
  write("0s", "new", 'user-agent = "other"', "retries = 9");
  const { stderr } = await running.ended;
  assert.deepEqual(
    site.requests.map(({ headers }) => headers["x-key"]),
    ["old", "new", "new", "new"],
  );
  assert.match(stderr, /c.toml: the change to user-agent, retries needs a restart/);
});

test("the pieces of a large file get a changed header, and stop when their host is skipped", async (t) => {
  const s = await scene(t);
  const large = { bytes: noise("large", 4_000_000), etag: '"1"' };
  const answer = ranges(() => large);
  const [changed, skipped] = await Promise.all(
    ["changed.test", "skipped.test"].map((host) => s.web.site(host, answer)),
  );
  const lists = [s.write("l.txt", [changed.url("/f"), skipped.url("/f")])];
  const hosts = { "*": { delay: "1h", header: "X-Key: old" } };
  const run = download({ lists, output: s.out, dnsServer: s.web.dns.server, split: "1M", hosts });
  await until(() => answer.sent > 1_500_000);
  run.setHosts({ "*": { delay: 0, header: "X-Key: new" }, "skipped.test": { skip: true } });
  assert.equal((await run.finished).counts.ok, 2);
  assert.deepEqual([...new Set(changed.requests.map(({ headers }) => headers["x-key"]))], ["old", "new"]);
  assert.equal(skipped.requests.length, 1);
});

test("a quota is read in each form that servers use", () => {
  const read = (fields) => quotaOf(new Map(Object.entries(fields).map(([name, value]) => [name, [value]])));
  const date = "Tue, 14 Nov 2023 22:13:20 GMT";
  const forms = [
    { ratelimit: '"day";r=900;t=8000, "api";r=5;t=30' },
    { ratelimit: "limit=100, remaining=5, reset=30" },
    { "ratelimit-remaining": "5", "ratelimit-reset": "30" },
    { "x-ratelimit-remaining": "5.0", "x-ratelimit-reset": "1700000030", date },
    { "x-rate-limit-remaining": "5", "x-rate-limit-reset": "1700000030000", date },
  ];
  for (const fields of forms) assert.deepEqual(read(fields), { left: 5, reset: 30_000 });
  for (const fields of [{}, { "x-ratelimit-remaining": "0" }, { ratelimit: "r=-1;t=5" }])
    assert.equal(read(fields), undefined);
});
