import assert from "node:assert/strict";
import { test } from "node:test";
import { loadsOf } from "../../dist/src/admission/forecast.js";
import { newHostState } from "../../dist/src/model/host.js";
import { estimate } from "../../dist/src/run/estimate.js";

const host = (cause, pace) => ({ kind: "host", name: "a.test", cause, pace });
const cap = (pace) => ({ kind: "address", name: "10.0.0.1", cause: "cap", pace });

/** Ten seconds at `rate` rows a second that leave `left` rows, as `[cause, seconds]`. `loads` gets the second. */
function after(loads, { rate, left = 1000, others = 0, onDisk = () => 0, ...measured }) {
  const forecasts = Array.from({ length: 11 }, (_, second) => {
    const rows = left + (10 - second) * rate;
    const slowest = loads(second).map((load) => ({ ...load, rows, time: rows * load.pace }));
    const fetches = rows + others;
    return {
      at: second * 1000,
      complete: true,
      fetches,
      activeRows: fetches,
      slowest,
      onDisk: { bytes: onDisk(second) },
    };
  });
  const { limit, secondsLeft } = estimate({
    ...{ now: 10_000, forecasts, pending: left, rowsPerSecond: rate, bytesPerSecond: 0, transfers: [] },
    ...{ use: {}, ownShare: 0, requestTime: 0, perIp: 4, ...measured },
  });
  return [limit.kind, secondsLeft && Math.round(secondsLeft)];
}

test("a delay or a cap that explains the pace is named", () => {
  assert.deepEqual(
    after(() => [host("delay", 100), cap(5)], { rate: 10 }),
    ["delay", 100],
  );
  assert.deepEqual(
    after(() => [cap(50), host("delay", 0)], { rate: 20 }),
    ["cap", 50],
  );
});

test("a server that has become slower is still limited by the cap, at its new pace", () => {
  assert.deepEqual(
    after(() => [cap(10)], { rate: 20 }),
    ["cap", 50],
  );
});

test("a saturated resource is named, and not the cap that it fills", () => {
  for (const resource of ["cpu", "limit-rate"])
    assert.deepEqual(
      after(() => [cap(900)], { rate: 20, use: { [resource]: 1, lanes: 1 } }),
      [resource, 50],
    );
  assert.deepEqual(
    after(() => [cap(5)], { rate: 20, use: { lanes: 1 } }),
    ["lanes", 50],
  );
});

test("requests that wait for threads which look idle are limited by the CPU", () => {
  assert.deepEqual(
    after(() => [cap(10)], { rate: 20, use: { cpu: 0.4 }, ownShare: 0.8 }),
    ["cpu", 50],
  );
});

test("a host that will outlast a busy CPU is named", () => {
  const busy = { rate: 1, rowsPerSecond: 500, others: 9000, use: { cpu: 1 } };
  assert.deepEqual(
    after(() => [host("delay", 1000)], busy),
    ["delay", 1000],
  );
});

test("the last row is not limited by the cap", () => {
  assert.deepEqual(
    after(() => [cap(2000)], { rate: 0, left: 1 }),
    ["none", 2],
  );
});

test("occasional 503s count by their effect, and not at all behind a busy CPU", () => {
  const often = (second) => [host("server", second % 2 ? 20 : 250), cap(1)];
  const once = (second) => [second === 10 ? host("server", 250) : host("delay", 0), cap(50)];
  assert.deepEqual(after(often, { rate: 20 }), ["server", 50]);
  assert.deepEqual(after(often, { rate: 20, use: { cpu: 1 } }), ["cpu", 50]);
  assert.deepEqual(after(once, { rate: 20 }), ["cap", 50]);
});

test("hashing files on disk is limited by the CPU", () => {
  assert.deepEqual(
    after(() => [], { rate: 0, onDisk: (second) => 400 - 10 * second }),
    ["cpu", 30],
  );
});

test("a large file gives its own time, and no measurement gives none", () => {
  const transfers = [{ bytes: 100, total: 900 }];
  assert.deepEqual(
    after(() => [], { rate: 0, left: 1, transfers, bytesPerSecond: 10 }),
    ["transfers", 80],
  );
  assert.deepEqual(
    after(() => [], { rate: 0 }),
    ["none", null],
  );
});

test("a host that refuses connections does not ask for a slower pace", () => {
  const causeWith = (failures) => {
    const state = { ...newHostState(), pausedUntil: 9000, failures };
    const all = new Map([[1, { state, delay: 0, out: 0, record: { name: "a.test", pending: 5, waiting: 0 } }]]);
    return loadsOf({ all, byAddress: new Map() }, { perIp: 4, ipDelay: 0 }, 1000).slowest[0].cause;
  };
  assert.deepEqual([{ "http://a.test": 3 }, {}].map(causeWith), ["unreachable", "server"]);
});

test("a pace that a host has earned is named, and not the cap of its address", () => {
  assert.deepEqual(
    after(() => [host("earned", 90), cap(20)], { rate: 10 }),
    ["earned", 90],
  );
});

test("a large host whose requests queue for the CPU like all others is not limited by the cap", () => {
  const busy = { rate: 30, left: 300_000, rowsPerSecond: 8000, others: 2_100_000, use: { cpu: 1 }, requestTime: 120 };
  assert.deepEqual(
    after(() => [cap(33)], busy),
    ["cpu", 300],
  );
  assert.equal(after(() => [cap(500)], { ...busy, rate: 2 })[0], "cap");
});
