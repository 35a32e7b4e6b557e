import assert from "node:assert/strict";
import { test } from "node:test";
import { readHostsFile } from "../../dist/src/producer/dns/hosts-file.js";
import { echo } from "../support/answers.js";
import { lacks } from "../support/needs.js";
import { assertStored, errorsOf, scene } from "../support/scene.js";

test("a host is resolved once, and pinned to the lowest of its addresses", { skip: lacks.addresses }, async (t) => {
  const s = await scene(t);
  const site = await s.web.site("a.test", echo, { ip: "127.1.0.9" });
  s.web.dns.set("a.test", ["127.1.0.10", "127.1.0.9", "::1"]);
  const { rows } = await s.get(site.urls(60));
  assert.deepEqual([new Set(rows.map(({ ip }) => ip)), s.web.dns.queries.length], [new Set([site.ip]), 1]);
});

test("a host moves to its next address, IPv6 too, at no cost", { skip: lacks.addresses || lacks.ipv6 }, async (t) => {
  const s = await scene(t);
  const site = await s.web.site("a.test", echo, { ip: "::1" });
  s.web.dns.set("a.test", ["127.1.0.1", "127.1.0.2", "::1"]);
  s.web.dns.set("six.test", ["::1"]);
  const { rows } = await s.get([...site.urls(12), site.url("/", "six.test"), site.url("/", "::1")], ["--retries", 0]);
  assertStored(s, rows);
  assert.deepEqual(new Set(rows.map(({ ip }) => ip)), new Set(["::1"]));
});

test("a host moves when DNS has dropped its address", { skip: lacks.addresses }, async (t) => {
  const s = await scene(t);
  const old = await s.web.site("a.test");
  const moved = await s.web.site("a.test", echo, { port: old.port });
  s.web.dns.set("a.test", () => [old.requests.length === 0 ? old.ip : moved.ip], 1);
  assertStored(s, (await s.get(old.urls(40), ["--delay", "80ms"])).rows);
  assert.ok(old.requests.length > 0 && moved.requests.length > 0);
});

test("silent and failing names hold up nobody, and cost their own rows", async (t) => {
  const s = await scene(t);
  const site = await s.web.site("a.test");
  const names = Array.from({ length: 600 }, (_, index) => `mute${index}.test`);
  for (const name of names) s.web.dns.set(name, "silent");
  s.web.dns.set("broken.test", "servfail");
  const run = s.start(
    [...names, "broken.test", "a.test"].map((name) => site.url("/", name)),
    ["--retries", 0],
  );
  await run.until(() => site.requests.length === 1);
  assert.ok((await s.status()).pending >= 600);
  await run.ended;
  assert.deepEqual(new Set(errorsOf((await s.manifest()).slice(0, 601))), new Set(["dns_failed"]));
});

test("when the resolver is gone the run halts, and its rows stay pending", async (t) => {
  const s = await scene(t);
  s.web.dns.set("*", "servfail");
  const { code, stderr, rows } = await s.get(["http://a.test/", "http://b.test/"]);
  assert.deepEqual(
    [code, /resolver/.test(stderr), rows.map(({ status }) => status)],
    [3, true, ["pending", "pending"]],
  );
});

test("the hosts file gives each name all its addresses", async (t) => {
  const hosts = readHostsFile(
    (await scene(t)).write("hosts", "# c\n127.0.0.5 A.test b # d\r\n0::1 a.test\nnonsense e\n"),
  );
  assert.deepEqual(
    [...hosts],
    [
      ["a.test", ["127.0.0.5", "::1"]],
      ["b", ["127.0.0.5"]],
    ],
  );
});

test("--public-only refuses this machine in every spelling, and opens no connection", async (t) => {
  const s = await scene(t);
  const site = await s.web.site("a.test", echo, { ip: "127.0.0.1" });
  const { rows } = await s.get(
    ["a.test", "localhost", "2130706433", "127.1", "::ffff:127.0.0.1"].map((name) => site.url("/", name)),
    ["--public-only"],
  );
  assert.deepEqual([new Set(errorsOf(rows)), site.connections], [new Set(["refused_address"]), 0]);
});
