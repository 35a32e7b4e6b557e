import assert from "node:assert/strict";
import { test } from "node:test";
import { HostStatus } from "../../dist/src/admission/storage.js";
import { requireRun } from "../../dist/src/frontier/db/folder.js";
import { channelOf } from "../../dist/src/producer/route.js";
import { echo, inTurn, redirect, reply, silence, slowly } from "../support/answers.js";
import { leastGap } from "../support/meter.js";
import { lacks } from "../support/needs.js";
import { assertStored, scene } from "../support/scene.js";

const many = (s, count, answer) =>
  Promise.all(Array.from({ length: count }, (_, index) => s.web.site(`h${index}.test`, answer)));

test("hosts on one address share its cap, for requests and for connections", async (t) => {
  const s = await scene(t);
  const site = await s.web.site("a.test", slowly(60));
  s.web.dns.set("*", [site.ip]);
  const { rows } = await s.get(
    ["a", "b", "c", "d", "e"].flatMap((name) => site.urls(8, `${name}.test`)),
    ["-k", 3],
  );
  assertStored(s, rows);
  assert.deepEqual(s.web.peak(site.ip), { requests: 3, connections: 3 });
});

test("an address goes to the channel of its hash, in the classic form too", async (t) => {
  const s = await scene(t);
  const sites = await many(s, 12);
  const { rows } = await s.get(
    sites.flatMap((site) => site.urls(2)),
    ["-n", 3, "-k", 2, "--lanes", 1, "--threads", 6],
  );
  assertStored(s, rows);
  for (const { ip, worker } of rows) assert.match(worker, new RegExp(`^${channelOf(ip, 3)}-[01]$`));
});

test("rows, hops and retries all keep their host's delay, on one connection", async (t) => {
  const s = await scene(t);
  const cdn = await s.web.site("cdn.test", inTurn(reply(500), echo));
  const front = await s.web.site("front.test", (request, response) =>
    redirect(cdn.url(`/hop${request.url}`))(request, response),
  );
  const { code } = await s.get([...cdn.urls(2), ...front.urls(2)], ["--delay", "150ms"]);
  assert.deepEqual([code, cdn.requests.length, front.requests.length, cdn.connections], [0, 8, 4, 1]);
  assert.ok(leastGap(cdn.requests) >= 150 && leastGap(front.requests) >= 150);
});

test("a host whose rows alternate between HTTP and HTTPS keeps its connections", async (t) => {
  const s = await scene(t);
  for (const [host, delay, rows, most] of [
    ["paced.test", "30ms", 20, 8],
    ["quick.test", "0", 500, 250],
  ]) {
    const plain = await s.web.site(host);
    const secure = await s.web.site(host, echo, { ip: plain.ip, tls: true });
    const urls = plain.urls(rows).flatMap((url, index) => [url, secure.url(`/secure${index}`)]);
    const { code } = await s.get(urls, ["--delay", delay]);
    assert.deepEqual([code, plain.requests.length, secure.requests.length], [0, rows, rows]);
    assert.ok(plain.connections + secure.connections <= most, `${plain.connections} + ${secure.connections}`);
  }
});

test("a host or an address can have a delay of its own", async (t) => {
  const s = await scene(t);
  const site = await s.web.site("a.test");
  s.web.dns.set("*", [site.ip]);
  await s.get(
    [...site.urls(3, "x.cdn.test"), ...site.urls(3)],
    ["--host-delay", "*.cdn.test=300ms", "--ip-delay", "80ms"],
  );
  assert.ok(leastGap(site.requests) >= 80);
  assert.ok(leastGap(site.requests.filter(({ host }) => host === "x.cdn.test")) >= 300);
});

test("--max-hosts counts the hosts that are cooling down, and lets redirects through", async (t) => {
  const s = await scene(t);
  const sites = await many(s, 4);
  sites[0].answer = redirect(sites[3].url("/moved"));
  const { code } = await s.get(
    sites.map((site) => site.url()),
    ["--delay", "150ms", "--max-hosts", 1],
  );
  assert.equal(code, 0);
  assert.ok(leastGap(s.web.requests) >= 150);
});

test("neither silent servers nor a long run of one host hold up the hosts behind them", {
  skip: lacks.addresses,
}, async (t) => {
  const s = await scene(t);
  const [mute, big, last] = [
    await s.web.site("mute.test", silence),
    await s.web.site("big.test"),
    await s.web.site("last.test"),
  ];
  const run = s.start(
    [...mute.urls(20), ...big.urls(20_000), ...last.urls(3)],
    ["-n", 1, "-k", 2, "--host-delay", "big.test=1m"],
  );
  await run.until(() => last.requests.length === 3);
  assert.deepEqual([big.requests.length, mute.requests.length], [1, 2]);
});

test("thousands of hosts on one stalled address are parked, and crowd out nobody", {
  skip: lacks.addresses,
}, async (t) => {
  const s = await scene(t);
  const [blogs, other] = [await s.web.site("blogs.test", silence), await s.web.site("other.test")];
  s.web.dns.set("*", [blogs.ip]);
  const list = Array.from({ length: 5000 }, (_, index) => blogs.urls(2, `b${index}.test`)).flat();
  const run = s.start([...list, other.url()], ["--timeout", "100s"]);
  await run.until(() => other.requests.length === 1);
  const db = requireRun(s.out);
  t.after(() => db.close());
  await run.until(() => db.value("SELECT count(*) FROM hosts WHERE status = ?", HostStatus.parked) > 500);
  assert.equal(blogs.requests.length, 4);
});

test("more hosts than there are places all finish, under their delay", async (t) => {
  const s = await scene(t);
  const site = await s.web.site("a.test", reply(204));
  s.web.dns.set("*", [site.ip]);
  const list = Array.from({ length: 4600 }, (_, index) => site.urls(index % 50 ? 1 : 2, `b${index}.test`)).flat();
  const { code } = await s.get(list, ["--delay", "2s", "--layout", "tar"]);
  assert.deepEqual([code, site.requests.length], [0, list.length]);
  for (let index = 0; index < 4600; index += 50)
    assert.ok(leastGap(site.requests.filter(({ host }) => host === `b${index}.test`)) >= 2000);
});

test("a host whose redirects wait for a slow target stops taking new rows", async (t) => {
  const s = await scene(t);
  const cdn = await s.web.site("cdn.test");
  const front = await s.web.site("front.test", (request, response) =>
    redirect(cdn.url(request.url))(request, response),
  );
  const run = s.start(front.urls(200), ["--host-delay", "cdn.test=500ms"]);
  await run.until(() => cdn.requests.length === 3);
  assert.ok(front.requests.length <= cdn.requests.length + 9, `${front.requests.length} targets were signed`);
});

test("a cooldown outlasts a kill, and the end of a run", async (t) => {
  const s = await scene(t);
  const site = await s.web.site("a.test");
  const run = s.start(site.urls(2), ["--delay", "2s"]);
  await run.until(() => site.requests.length === 1);
  await run.kill();
  await s.get(site.urls(2), ["--delay", "2s"]);
  await s.get(site.urls(3), ["--delay", "2s"]);
  assert.ok(leastGap(site.requests) >= 2000);
});
