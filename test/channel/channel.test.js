import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { gapsOf, OUTCOMES, peakOf, play, START } from "./world.js";

const int = (min, max) => fc.integer({ min, max });
const rules = fc.record({ workers: int(1, 4), lanes: int(1, 3), ipDelay: fc.constantFrom(0, 0, 0, 30) });
const hosts = fc.array(fc.record({ address: int(0, 4), rows: int(1, 30), delay: fc.constantFrom(0, 0, 20, 500) }), {
  minLength: 1,
  maxLength: 8,
});
const outcome = fc.oneof(
  { weight: 3, arbitrary: fc.constant("ok") },
  { weight: 1, arbitrary: fc.constantFrom(...Object.keys(OUTCOMES)) },
);
const answers = fc.array(
  fc.record({
    outcome,
    connect: fc.constantFrom(0, 0, 5, 700),
    latency: fc.constantFrom(1, 3, 40, 900),
    to: int(0, 7),
  }),
  { minLength: 1, maxLength: 300, size: "max" },
);

test("through random hosts and failures the cap, the delays and every pause hold, and nobody waits for nothing", () => {
  const property = fc.property(rules, hosts, answers, (rules, hostList, script) => {
    let turn = 0;
    const { requests } = play(rules, hostList, () => script[turn++] ?? {});
    hostList.forEach(({ address, delay }, index) => {
      const own = requests.filter(({ host }) => host === index);
      const onAddress = requests.filter((request) => request.address === address);
      assert.ok(gapsOf(own).every((gap) => gap >= delay));
      assert.ok(gapsOf(onAddress).every((gap) => gap >= rules.ipDelay));
      assert.ok(peakOf(onAddress) <= rules.workers);
      // With no delay, a worker may hold requests from before the pause was known.
      for (const { end } of own.filter(({ outcome }) => outcome === "rest" && delay > 0)) {
        assert.ok(!own.some(({ began }) => began > end && began < end + 2000));
      }
    });
  });
  fc.assert(property, { seed: 7, numRuns: 250 });
});

const span = (requests) => Math.max(...requests.map(({ end }) => end)) - START;

test("the host with the most time left goes first, so the run ends at the polite limit", () => {
  const small = Array.from({ length: 60 }, (_, address) => ({ address, rows: 1, delay: 100 }));
  const { requests } = play({ workers: 1, lanes: 1 }, [...small, { address: 99, rows: 11, delay: 100 }], () => ({}));
  assert.equal(span(requests), 10 * 100 + 10);
});

test("a hop goes ahead of its host's queue", () => {
  const sites = [
    { address: 0, rows: 10, delay: 100 },
    { address: 1, rows: 1 },
  ];
  const { requests } = play({}, sites, (host) => (host.index === 1 ? { outcome: "redirect", to: 0 } : {}));
  assert.equal(requests.filter(({ host }) => host === 0)[1].sent.options.urgent, true);
});

test("a host's own cap lowers its address's", () => {
  assert.equal(peakOf(play({}, [{ address: 0, rows: 20, cap: 2 }], () => ({})).requests), 2);
});

test("a paced host keeps to the worker that has its connection, and other work rotates", () => {
  const workersOf = ({ requests }) => new Set(requests.map(({ worker }) => worker)).size;
  assert.equal(workersOf(play({}, [{ address: 0, rows: 8, delay: 100 }], () => ({}))), 1);
  assert.equal(
    workersOf(
      play(
        {},
        [0, 1, 2, 3].map((address) => ({ address, rows: 1 })),
        () => ({}),
      ),
    ),
    4,
  );
});

test("addresses that time out get one request each, and half the lanes together", () => {
  const dead = Array.from({ length: 6 }, (_, address) => ({ address, rows: 6 }));
  const { requests } = play({ workers: 2, lanes: 6 }, dead, () => ({ outcome: "silent", latency: 1000 }));
  const later = requests.filter(({ began }) => began > START + 1000);
  assert.equal(peakOf(later.filter(({ address }) => address === 0)), 1);
  const crowded = play({ workers: 2, lanes: 2 }, dead, () => ({ outcome: "silent", latency: 1000 })).requests;
  const second = crowded.filter((request) =>
    crowded.some(({ address, end }) => address === request.address && end < request.began),
  );
  assert.equal(peakOf(second), 2);
});

test("a dead host is given up without a timeout for each row", () => {
  const { requests, ends } = play({}, [{ address: 0, rows: 500 }], () => ({ outcome: "silent" }));
  assert.ok(requests.length < 15);
  assert.equal(ends.filter(({ outcome }) => outcome.error === "host_down").length, 500 - requests.length);
});

test("a host that gives only errors is given up after 15 minutes", () => {
  const { requests, ends } = play({}, [{ address: 0, rows: 200, delay: 10_000 }], () => ({ outcome: "broken" }));
  assert.equal(requests.length, 91);
  assert.equal(ends.at(-1).outcome.error, "host_down");
});

test("two errors with a long idle time between them do not give a host up", () => {
  const { requests } = play({}, [{ address: 0, rows: 3, delay: 16 * 60_000 }], () => ({ outcome: "broken" }));
  assert.equal(requests.length, 3);
});

test("a bare 429 teaches a slower pace, and successes bring the speed back", () => {
  let turn = 0;
  const gaps = gapsOf(
    play({ workers: 1 }, [{ address: 0, rows: 100 }], () => ({ outcome: turn++ < 2 ? "busy" : "ok" })).requests,
  );
  assert.deepEqual(gaps.slice(0, 2), [250, 500]);
  assert.equal(gaps.at(-1), 10);
});

test("a rest of over ten minutes fails the host's rows, and says when to come back", () => {
  const { requests, ends } = play({ workers: 1 }, [{ address: 0, rows: 5 }], () => ({ outcome: "longRest" }));
  assert.equal(requests.length, 1);
  assert.match(ends.at(-1).outcome.message, /come back after \d{4}-/);
});

test("twenty 403s are a block only if a URL that was served is refused too", () => {
  const run = (refuses) => {
    let turn = 0;
    return play({ workers: 1 }, [{ address: 0, rows: 60 }], (_, request) => ({
      outcome: refuses(turn++, request) ? "forbidden" : "ok",
    }));
  };
  const blocked = run((turn) => turn >= 3);
  assert.equal(blocked.requests.length, 3 + 20 + 1);
  assert.equal(blocked.notices[0].fetches.length, 20);
  assert.equal(blocked.ends.at(-1).outcome.error, "host_blocked");
  const missing = run((turn, request) => turn >= 3 && request.kind !== "probe");
  assert.deepEqual([missing.notices, missing.ends.at(-1).outcome.status], [[], 403]);
  assert.deepEqual(run(() => true).notices, [{ kind: "refusing", host: "h0" }]);
});

test("pieces keep the cap and the delays, whatever becomes of them, and none starts before a row of its address", () => {
  const large = fc.record({
    offers: fc.array(int(1, 1999), { maxLength: 6 }),
    freedAfter: fc.option(int(1, 1999), { nil: undefined }),
    latency: fc.constant(2000),
  });
  const few = hosts.map((list) => list.map((host) => ({ ...host, rows: 1 + (host.rows % 4) })));
  let pieces = 0;
  const property = fc.property(rules, few, large, answers, (rules, hostList, file, script) => {
    let turn = 0;
    const { requests } = play(rules, hostList, (_, { kind }) => (kind === "piece" ? (script[turn++] ?? {}) : file));
    hostList.forEach(({ address, delay }, index) => {
      const onAddress = requests.filter((request) => request.address === address);
      const kinds = onAddress.map(({ sent }) => sent.kind).join();
      assert.ok(gapsOf(requests.filter(({ host }) => host === index)).every((gap) => gap >= delay));
      assert.ok(gapsOf(onAddress).every((gap) => gap >= rules.ipDelay));
      assert.ok(peakOf(onAddress) <= rules.workers);
      assert.doesNotMatch(kinds, /piece.*file/);
    });
    pieces += turn;
  });
  fc.assert(property, { seed: 11, numRuns: 150 });
  assert.ok(pieces > 100);
});

test("one large file gets every worker of its address, a delay apart", () => {
  const answer = (_, { kind }) =>
    kind === "piece" ? { latency: 900 } : { latency: 1000, offers: [10, 110, 210, 310] };
  const { requests } = play({}, [{ address: 0, rows: 1, delay: 100 }], answer);
  assert.deepEqual([peakOf(requests), gapsOf(requests)], [4, [100, 100, 100]]);
});

/** A server that takes `limit` requests in each `window`, and says what is left. */
function playQuota(rules, { limit, window, delay, latencies }) {
  const used = new Map();
  const { requests, ends } = play(rules, [{ address: 0, rows: 60, delay, hasQuota: true }], (_, { id }, now) => {
    const number = Math.floor(now / window);
    const count = (used.get(number) ?? 0) + 1;
    used.set(number, count);
    const quota = (at) => ({ left: Math.max(limit - count, 0), reset: Math.max((number + 1) * window - at, 0) });
    return { latency: latencies[id % latencies.length], quota };
  });
  return { requests, ends, used: [...used.values()] };
}

test("an announced quota is used to the full and never overrun, in whatever order the answers come", () => {
  const latencies = fc.array(int(1, 80), { minLength: 1, maxLength: 7 });
  const server = fc.record({
    limit: int(5, 25),
    window: fc.constant(10_000),
    delay: fc.constantFrom(0, 20),
    latencies,
  });
  const property = fc.property(server, (server) => {
    const { used } = playQuota({}, server);
    assert.ok(used.slice(0, -1).every((count) => count === server.limit) && used.at(-1) <= server.limit, `${used}`);
  });
  fc.assert(property, { seed: 13, numRuns: 200 });
});

test("an hourly quota fails the other rows for now, unless --max-wait sits through it", () => {
  const hourly = { limit: 40, window: 3_600_000, delay: 20, latencies: [5] };
  assert.equal(playQuota({}, hourly).ends.filter(({ outcome }) => outcome.error === "host_blocked").length, 20);
  assert.deepEqual(playQuota({ maxWait: 7_200_000 }, hourly).used, [40, 20]);
});

test("a quota holds when requests overtake each other on their way to the server", () => {
  const times = fc.array(fc.tuple(int(0, 60), int(1, 60)), { minLength: 1, maxLength: 9 });
  const property = fc.property(int(4, 20), times, (limit, times) => {
    const arrivals = [];
    const { requests } = play({}, [{ address: 0, rows: 30, hasQuota: true }], (_, { id }, now) => {
      const [connect, latency] = times[id % times.length];
      const arrival = now + connect + id / 1000;
      arrivals.push(arrival);
      const quota = () => ({ left: limit - arrivals.filter((at) => at <= arrival).length, reset: 3_600_000 });
      return { connect, latency, quota };
    });
    assert.equal(requests.length, limit);
  });
  fc.assert(property, { seed: 17, numRuns: 200 });
});

test("a quota smaller than the cap holds after its reset too", () => {
  const { used } = playQuota({}, { limit: 2, window: 10_000, delay: 0, latencies: [5, 30] });
  assert.deepEqual([...new Set(used.slice(1))], [2]);
});
