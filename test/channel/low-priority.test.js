import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { Channel } from "../../dist/src/channel/channel.js";
import { LAG_EVERY, LowPriorityRate } from "../../dist/src/channel/low-priority.js";
import { newHostState } from "../../dist/src/model/host.js";
import { newRequest } from "../../dist/src/model/request.js";
import { OUTCOMES, START } from "./world.js";

const DELAY = 100;

/**
 * One large host and many of one row, on one thread that spends `cost` on each answer and does all in the order that it
 * came. Returns when the large host and the small ones ended.
 */
function play({ large, small, cost, latency }, limited) {
  const channel = new Channel({ channel: 0, workers: 4, lanes: 64, ipDelay: 0, retryWait: 100, maxWait: 600_000 });
  const rate = new LowPriorityRate();
  let [now, ids, freeAt, askAt] = [START, 0, START, START];
  const ends = { large: 0, small: 0 };
  const events = [];
  const at = (time, happen) => events.push({ time, happen });
  const onThread = (work, then) => {
    freeAt = Math.max(freeAt, now) + work;
    at(freeAt, then);
  };
  [...Array(small).fill(1), large].forEach((rows, index) => {
    const requests = Array.from({ length: rows }, () =>
      newRequest(++ids, { kind: "file", id: ids }, `http://h${index}/`),
    );
    const host = { host: `h${index}`, address: `${index}`, state: newHostState() };
    channel.obey({ kind: "work", ...host, delay: DELAY, cap: 4, requests, left: 0 }, now);
  });
  while (now < Infinity) {
    rate.setWorkLeft([channel.workLeft]);
    const limits = { most: Infinity, lowPriority: rate.allowance(now), critical: rate.critical };
    const { starts, lowPriority, held, wakeAt } = channel.advance(now, limited ? limits : undefined);
    rate.started(lowPriority, now);
    for (const { id } of starts) {
      onThread(0, () => {
        const writtenAt = now;
        channel.written(id, now, now);
        at(now + latency, () =>
          onThread(cost, () => {
            channel.ended(id, writtenAt, OUTCOMES.ok, now);
            ends[id > small ? "large" : "small"] = now - START;
          }),
        );
      });
    }
    if (held && now >= askAt) {
      rate.heard(Math.max(freeAt - now, 0));
      askAt = now + LAG_EVERY;
    }
    events.sort((a, b) => a.time - b.time);
    now = Math.min(events[0]?.time ?? Infinity, wakeAt, held ? Math.max(rate.opensAt, now + 1) : Infinity);
    while (events[0]?.time <= now) events.shift().happen();
  }
  assert.equal(channel.workLeft.rows, 0);
  return ends;
}

const int = (min, max) => fc.integer({ min, max });
const check = (fields, holds) => fc.assert(fc.property(fc.record(fields), holds), { seed: 3, numRuns: 15 });

test("small hosts that could fill a thread do not delay the host that sets the finishing time", () => {
  check({ large: int(80, 120), small: int(600, 1200), cost: int(2, 4), latency: int(5, 90) }, (web) => {
    const limit = (web.large - 1) * DELAY + web.latency;
    assert.ok(play(web, false).large > limit * 1.08);
    assert.ok(Math.max(...Object.values(play(web, true))) < limit * 1.04);
  });
});

test("where the thread has time, small hosts are done at once, however long the large one takes", () => {
  check({ large: int(100, 600), small: int(100, 1000), latency: int(5, 100) }, (web) => {
    assert.ok(play({ ...web, cost: 0 }, true).small < 1500);
  });
});

test("a run that the thread limits is no slower for the rule", () => {
  check({ large: int(2, 20), small: int(800, 1200), cost: int(3, 5), latency: int(5, 100) }, (web) => {
    const end = (limited) => Math.max(...Object.values(play(web, limited)));
    assert.ok(end(true) <= end(false) * 1.03);
  });
});
