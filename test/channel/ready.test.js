import assert from "node:assert/strict";
import { test } from "node:test";
import { Channel } from "../../dist/src/channel/channel.js";
import { newHostState } from "../../dist/src/model/host.js";
import { newRequest } from "../../dist/src/model/request.js";
import { OUTCOMES, START } from "./world.js";

/** Hosts with these numbers of rows, on one thread that takes `cost` for each answer, in the order of their starts. */
function play(sizes, { delay, cost, lanes = 16 }) {
  const channel = new Channel({ channel: 0, workers: 4, lanes, ipDelay: 0, retryWait: 100, maxWait: 600_000 });
  const [left, open, underWay] = [[...sizes], new Set(), []];
  const seen = { connections: 0, mostOpen: 0 };
  let [now, ids] = [START, 0];
  sizes.forEach((rows, fetch) => {
    const requests = Array.from({ length: rows }, () => newRequest(++ids, { kind: "file", id: fetch }, "http://h/"));
    const host = { host: `${fetch}`, address: `${fetch}`, state: newHostState() };
    channel.obey({ kind: "work", ...host, delay, cap: 4, requests, left: 0 }, now);
  });
  for (;;) {
    const { starts, unneeded, wakeAt } = channel.advance(now);
    for (const lane of unneeded) open.delete(lane.join());
    for (const request of starts) {
      const lane = [request.worker, request.address].join();
      if (!open.has(lane)) seen.connections++;
      seen.mostOpen = Math.max(seen.mostOpen, open.add(lane).size);
      channel.written(request.id, now, now);
      underWay.push({ request, at: now, end: Math.max(underWay.at(-1)?.end ?? 0, now) + cost });
    }
    if (starts.length > 0) continue;
    const next = Math.min(wakeAt, underWay[0]?.end ?? Infinity);
    if (next === Infinity) return { ...seen, stillOpen: open.size, time: now - START };
    now = next;
    if (underWay[0]?.end !== now) continue;
    const { request, at } = underWay.shift();
    channel.ended(request.id, at, OUTCOMES.ok, now);
    if (--left[request.fetch] === 0) channel.obey({ kind: "drop", host: request.address }, now);
  }
}

test("where the CPU is short, hosts are finished before others are begun, each over one connection", () => {
  for (const delay of [0, 200]) {
    const { connections, mostOpen, stillOpen, time } = play(Array(3000).fill(5), { delay, cost: 1 });
    assert.ok(connections <= 1.15 * 3000 && mostOpen <= 600, `${connections} connections, ${mostOpen} at once`);
    assert.equal(stillOpen, 0);
    assert.ok(time <= 15_000 * 1.03, `${time}`);
  }
});

test("a long host does not wait for the others to finish", () => {
  for (const lanes of [1, 16]) {
    const { time } = play(Array(220).fill(100), { delay: 200, cost: 1, lanes });
    assert.ok(time <= 22_000 * 1.05, `${time}`);
  }
});
