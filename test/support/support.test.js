// The scenarios are only as good as their meter, so it is shown to catch a rude client.
import assert from "node:assert/strict";
import { Resolver } from "node:dns/promises";
import http from "node:http";
import { test } from "node:test";
import { bodyOf, echo } from "./answers.js";
import { leastGap } from "./meter.js";
import { scene } from "./scene.js";

function ask(site) {
  return new Promise((resolve) => {
    http.get({ host: site.ip, port: site.port, agent: false }, (response) => response.resume().on("end", resolve));
  });
}

test("the loopback web sees a client that keeps no cap and no delay", async (t) => {
  const { web } = await scene(t);
  const held = [];
  const site = await web.site("a.test", (...exchange) => {
    if (held.push(exchange) === 12) setTimeout(() => held.map((each) => echo(...each)), 200);
  });
  await Promise.all(Array.from({ length: 12 }, () => ask(site)));
  assert.ok(web.peak(site.ip).requests > 8);
  assert.ok(web.peak(site.ip).connections > 8);
  assert.ok(leastGap(site.requests) < 200);
});

test("a request that was seen late shortens no gap, and hides no delay that is too short", () => {
  const seenLate = [0, 100, 200, 300].map((sent) => ({ notBefore: sent, at: sent === 100 ? 190 : sent }));
  assert.equal(leastGap(seenLate), 100);
  const hasty = [0, 50, 100, 150].map((sent) => ({ notBefore: sent - 60, at: sent }));
  assert.equal(leastGap(hasty), 70);
});

test("a site is found through the test's DNS and trusted by the programs that the test starts", async (t) => {
  const s = await scene(t);
  const site = await s.web.site("a.test", echo, { tls: true });
  const resolver = new Resolver();
  resolver.setServers([s.web.dns.server]);
  assert.deepEqual(await resolver.resolve4("a.test"), [site.ip]);
  await assert.rejects(resolver.resolve4("b.test"), { code: "ENOTFOUND" });

  const target = { host: site.ip, port: site.port, headers: { host: `a.test:${site.port}` } };
  const client = `require("https").get(${JSON.stringify(target)}, (response) => response.pipe(process.stdout))`;
  const { stdout, stderr } = await s.launch([process.execPath, "-e", client]).ended;
  assert.equal(stdout, bodyOf(site.url("/")), stderr);
});
