import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { Dns } from "../../dist/src/producer/dns/dns.js";
import { QueryRate } from "../../dist/src/producer/dns/query-rate.js";
import { startDns } from "../support/dns.js";

async function start(t, lookUp) {
  const server = await startDns();
  const dns = new Dns({ dnsServer: [server.server], retries: 0, retryWait: 10 }, lookUp);
  t.after(() => [dns, server].map((each) => each.close()));
  const errorsFor = async (names) =>
    (await Promise.all(names.map((name) => dns.resolve(name)))).map(({ error }) => error);
  return { server, errorsFor };
}

const names = (count) => Array.from({ length: count }, (_, index) => `h${index}.test`);

test("a resolver that drops what it cannot keep up with costs no name, even without retries", async (t) => {
  const { server, errorsFor } = await start(t);
  const seen = new Map();
  server.set("*", () => {
    const tenth = Math.floor(performance.now() / 100);
    seen.set(tenth, (seen.get(tenth) ?? 0) + 1);
    return seen.get(tenth) > 10 ? "silent" : ["127.0.0.1"];
  });
  assert.deepEqual(new Set(await errorsFor(names(400))), new Set([undefined]));
});

test("the rate falls for dropped queries but not for silent names, and then grows again", () => {
  const rate = new QueryRate();
  const [first] = Array.from({ length: 1000 }, () => rate.sent(0, true));
  for (let answers = 0; answers < 100; answers++) rate.answered(10, first, undefined);
  const second = rate.sent(2000, true);
  for (let drops = 0; drops < 5; drops++) rate.answered(2010, second, first);
  assert.deepEqual([rate.perSecond, rate.isOverloaded(2010)], [Infinity, false]);
  for (let drops = 0; drops < 50; drops++) rate.answered(2020, second, first);
  assert.deepEqual([rate.perSecond, rate.isOverloaded(2020)], [90, true]);
  for (let at = 3000; at < 30_000; at += 1000) rate.sent(at, true);
  assert.ok(rate.perSecond > 5000);
});

for (const answer of ["refused", "servfail"]) {
  test(`a resolver that answers ${answer} for all names but one is not gone`, async (t) => {
    const { server, errorsFor } = await start(t);
    server.set("*", answer);
    server.set("a.test", ["127.0.0.1"]);
    assert.deepEqual([await errorsFor(["a.test"]), await errorsFor(["b.test"])], [[undefined], ["dns_failed"]]);
  });
}

test("names that only the system knows are found when many come at once, and lost for good only on its word", async (t) => {
  const codes = { "busy.test": "EAI_AGAIN", "none.test": "ENOTFOUND" };
  const { errorsFor } = await start(t, async (name) => {
    await sleep(name === "h0.test" || name === "h1.test" ? 300 : 1);
    if (codes[name]) throw Object.assign(new Error(name), { code: codes[name] });
    return [{ address: "127.0.0.1" }];
  });
  assert.deepEqual(new Set(await errorsFor(names(200))), new Set([undefined]));
  assert.deepEqual(await errorsFor(Object.keys(codes)), ["dns_failed", "dns_not_found"]);
});
