import assert from "node:assert/strict";
import { test } from "node:test";
import { bodyOf, echo, noise, reply, routes } from "../support/answers.js";
import { leastGap } from "../support/meter.js";
import { lacksProgram } from "../support/needs.js";
import { assertStored, freePort, scene } from "../support/scene.js";

const skip = lacksProgram("tinyproxy", "-v");

/** The sites are named by address, so that the proxy asks no resolver. */
async function startProxy(s) {
  const port = await freePort();
  const proxy = s.launch([
    "tinyproxy",
    "-d",
    "-c",
    s.write("proxy.conf", [`Port ${port}`, "Listen 127.0.0.1", "BasicAuth ann s3cret", "LogLevel Info"]),
  ]);
  await proxy.until(() => /Accepting connections/.test(proxy.stdout));
  return { log: () => proxy.stdout, url: (login = "ann:s3cret@") => `http://${login}127.0.0.1:${port}` };
}

test("HTTP goes through the proxy and HTTPS through its tunnel, under the delay", { skip }, async (t) => {
  const s = await scene(t);
  const proxy = await startProxy(s);
  const large = noise(1, 700_000);
  const answer = routes({ "/0.txt": reply(200, {}, large) });
  const sites = [await s.web.site("127.0.0.1", answer), await s.web.site("127.0.0.1", answer, { tls: true })];
  const env = { http_proxy: proxy.url(), HTTPS_PROXY: proxy.url() };
  const { rows } = await s.get(
    sites.flatMap((site) => site.urls(2)),
    ["--delay", "300ms", "--limit-rate", "5M"],
    { env },
  );
  assertStored(s, rows, (url) => (url.endsWith("/0.txt") ? large : bodyOf(url)));
  assert.match(proxy.log(), /GET http:\/\/127[\s\S]*CONNECT 127/);
  assert.ok(leastGap(s.web.requests) >= 200 && s.web.requests.every(({ headers }) => !headers["proxy-authorization"]));
});

test("a proxy that wants a login halts the run, and no_proxy goes round it", { skip }, async (t) => {
  const s = await scene(t);
  const env = { all_proxy: (await startProxy(s)).url("") };
  const site = await s.web.site("127.0.0.1", echo, { tls: true });
  const { code, stderr, rows } = await s.get(site.url(), [], { env });
  assert.deepEqual([code, /407/.test(stderr), rows[0].status], [3, true, "pending"]);
  assertStored(s, (await s.get(null, [], { env: { ...env, no_proxy: "127.0.0.0/8" } })).rows);
});

test("a proxy that is gone halts the run, and fails no row", async (t) => {
  const s = await scene(t);
  const { code, stderr, rows } = await s.get("http://a.test/", [], {
    env: { http_proxy: `127.0.0.1:${await freePort()}` },
  });
  assert.deepEqual(
    [code, /cannot reach the proxy/.test(stderr), rows[0].status, s.web.dns.queries],
    [3, true, "pending", []],
  );
});
