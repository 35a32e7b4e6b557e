import assert from "node:assert/strict";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { bench, plan } from "politeget";
import { runTrial } from "../../dist/src/commands/bench/trial.js";
import { scene } from "../support/scene.js";

process.env.no_proxy = "*";

const rowsOn = (host, count) => Array.from({ length: count }, (_, index) => `http://${host}/${index}`);

test("a plan names what sets the time, and the option that would lift it", async (t) => {
  const s = await scene(t);
  s.web.dns.set("*", ["127.1.0.1"]);
  s.web.dns.set("gone.test", "unknown");
  const blogs = Array.from({ length: 80 }, (_, index) => `http://b${index}.test/`);
  const list = s.write("l.txt", [
    ...rowsOn("127.1.0.2", 31),
    "http://127.1.0.2/0",
    ...blogs,
    "http://gone.test/",
    "not a URL",
  ]);
  const predict = (more) => plan({ lists: [list], dnsServer: s.web.dns.server, channels: 3, ...more });

  const { rows, hosts, addresses, seconds, limit_seconds, bottleneck, channels, advice } = await predict();
  assert.deepEqual([rows, hosts, addresses, seconds, limit_seconds, bottleneck], [113, 82, 2, 30.1, 30.1, "127.1.0.2"]);
  assert.deepEqual([channels.reduce((a, b) => a + b), /--min-delay 10ms/.test(advice)], [111, true]);
  const facts = async (more) =>
    ((found) => [found.limited_by, Math.round(found.seconds * 10) / 10])(await predict({ delay: 0, ...more }));
  assert.deepEqual(await facts(), ["cap", 2]);
  assert.deepEqual(await facts({ ipDelay: "1s" }), ["ip-delay", 79.1]);
  assert.deepEqual(await facts({ channels: 1, perIp: 1, lanes: 1 }), ["lanes", 11.1]);
  assert.deepEqual(await facts({ fileSize: "1M", bandwidth: "1M" }), ["bandwidth", 111.1]);
  assert.match(
    (await s.run(["plan", list, "--dns-server", s.web.dns.server])).stdout,
    /about 30\.1s[\s\S]*the delay of 127\.1\.0\.2/,
  );
});

test("bench tries each setting and the classic form, and keeps to the user's politeness", async (t) => {
  const s = await scene(t);
  const list = s.write("l.txt", [...rowsOn("a.test", 5), ...rowsOn("b.test", 3), ...rowsOn("c.test", 2)]);
  const { results, command, web } = await bench({
    lists: [list],
    channels: "1,2",
    perIp: 2,
    threads: 1,
    delay: "50ms",
    latency: "10ms",
  });
  assert.deepEqual(
    results.map(({ group, channels, threads, lanes }) => `${group} ${channels} ${threads} ${lanes}`),
    [...["sweep 1 1 64", "sweep 2 1 64", "classic 1 2 1", "classic 2 4 1", "channels 1 1 64", "channels 2 1 32"]],
  );
  assert.ok(
    web.urls === 10 &&
      results.every(({ broken, over_limit, peak_mb }) => broken === 0 && over_limit > 0.5 && peak_mb > 10),
  );
  assert.match(command, /--per-ip 2 .*--delay 50ms$/);
});

test("a trial's peak memory is its own, however large its caller is", async (t) => {
  const ballast = Buffer.alloc(600 << 20, 1);
  const { web } = await scene(t);
  const site = await web.site("a.test");
  const { counts, peakBytes } = await runTrial(site.urls(1), { dnsServer: web.dns.server });
  assert.equal(counts.ok, 1);
  assert.ok(peakBytes > 20 << 20 && peakBytes < ballast.length, `${peakBytes} bytes`);
});

test("the demonstration keeps its promises where 127.0.0.1 is the only loopback address", async (t) => {
  const start = fileURLToPath(new URL("../../dist/benchmarks/start.js", import.meta.url));
  const { code, stdout } = await (await scene(t)).launch([process.execPath, start], {
    env: { POLITEGET_DEMO_ADDRESSES: "1" },
  }).ended;
  assert.equal(code, 0, stdout);
  assert.match(stdout, /at 1 loopback address[\s\S]*polite limit[\s\S]* 0 failed/);
});
