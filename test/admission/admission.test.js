import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { play, START } from "./world.js";

const int = (min, max) => fc.integer({ min, max });
const sometimes = (arbitrary) => fc.option(arbitrary, { nil: undefined, freq: 2 });

test("through random hosts, hops and retries nothing is lost, memory is bounded, and every delay is remembered", () => {
  const rules = fc.record({ capacity: int(1, 12), maxHosts: fc.constantFrom(undefined, undefined, 1, 3) });
  const host = fc.record({ address: int(0, 3), rows: int(1, 25), delay: fc.constantFrom(0, 100, 5000) });
  const answer = fc.record({
    latency: fc.constantFrom(1, 40, 3000),
    to: sometimes(int(0, 30)),
    retry: sometimes(int(1, 9000)),
  });
  const statuses = new Set();
  const property = fc.property(
    rules,
    fc.array(host, { minLength: 1, maxLength: 24, size: "max" }),
    fc.array(answer, { maxLength: 150, size: "max" }),
    (rules, hosts, script) => {
      let turn = 0;
      const seen = play(rules, hosts, () => script[turn++] ?? {});
      assert.ok(seen.mostHosts <= Math.min(rules.capacity, rules.maxHosts ?? Infinity));
      hosts.forEach(({ delay }, id) => {
        const times = seen.requests.filter(({ host }) => host === id).map(({ at }) => at);
        assert.ok(times.slice(1).every((at, index) => at - times[index] >= delay));
      });
      for (const status of seen.statuses) statuses.add(status);
    },
  );
  fc.assert(property, { seed: 3, numRuns: 150 });
  assert.deepEqual([...statuses].sort(), ["active", "idle", "parked", "ready", "sleeping"]);
});

const firstRequest = ({ requests }, id) => requests.find(({ host }) => host === id).at - START;

test("hosts that sleep through their cooldowns starve nobody", () => {
  const hosts = Array.from({ length: 40 }, (_, address) => ({ address, rows: 5, delay: 60_000 }));
  const seen = play({ capacity: 4 }, hosts);
  assert.ok(seen.statuses.has("sleeping"));
  assert.ok(hosts.every((_, id) => firstRequest(seen, id) < 5000));
  assert.ok(seen.requests.at(-1).at - START < 4 * 60_000 + 10_000);
});

test("the hosts of one slow address are parked, and starve nobody", () => {
  const crowd = Array.from({ length: 30 }, () => ({ address: 0, rows: 20 }));
  const seen = play({ capacity: 8 }, [...crowd, { address: 1, rows: 1 }], () => ({ latency: 1000 }));
  assert.ok(seen.statuses.has("parked"));
  assert.ok(firstRequest(seen, 30) < 10_000, `${firstRequest(seen, 30)} ms`);
});

test("the hosts with the most time left get their places first", () => {
  const hosts = [1, 9, 3].map((rows, address) => ({ address, rows, delay: 100 }));
  assert.deepEqual([...new Set(play({ capacity: 1 }, hosts).requests.map(({ host }) => host))], [1, 2, 0]);
});

test("rows with large columns are handed out a few at a time", () => {
  const meta = "x".repeat(1 << 20);
  const { mostBytes } = play(
    { capacity: 100 },
    Array.from({ length: 100 }, (_, address) => ({ address, rows: 8, meta })),
  );
  assert.ok(mostBytes <= 72 << 20, `${mostBytes >> 20} MB`);
});
