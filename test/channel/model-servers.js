// Servers on a fake clock, and a run of the real channel and finish line against them. Times are in milliseconds.
import assert from "node:assert/strict";
import { bestTime, FinishLine } from "../../dist/src/admission/finish-line.js";
import { Channel } from "../../dist/src/channel/channel.js";
import { rangeOf } from "../../dist/src/channel/pace/earned-delay.js";
import { newHostState } from "../../dist/src/model/host.js";
import { newRequest } from "../../dist/src/model/request.js";
import { Heap, Ranked } from "../../dist/src/runtime/heap.js";
import { OUTCOMES, START } from "./world.js";

/** Quicker than a hash, since a run draws many thousands. */
export function dice(seed) {
  let state = seed * 7919 + 13;
  const uniform = () => {
    state = (state * 48_271) % 2_147_483_647;
    return state / 2_147_483_647;
  };
  const normal = () => Math.sqrt(-2 * Math.log(uniform())) * Math.cos(2 * Math.PI * uniform());
  for (let turn = 0; turn < 10; turn++) uniform();
  return { uniform, scattered: (median, spread) => median * Math.exp(spread * normal()) };
}

class Clock {
  now = START;
  events = new Heap();

  after(time, happen) {
    this.events.put(Object.assign(new Ranked(), { happen }), this.now + time);
  }
}

/** A server is `(clock, random) => (done) => void`. It calls `done` with the outcome's name and the work that it did. */
export const roomy = (timeOf) => (clock, random) => (done) => {
  const time = timeOf(random, clock.now - START);
  clock.after(time, () => done("ok", time));
};

/** Requests wait in one queue for its workers. Its own visitors keep these `busy` for that share of their time. */
export const queued =
  (workers, timeOf, busy = 0) =>
  (clock, random) => {
    const freeAt = Array(workers).fill(0);
    const serve = (at) => {
      const time = timeOf(random);
      freeAt.sort((a, b) => a - b);
      freeAt[0] = Math.max(freeAt[0], at) + time;
      return time;
    };
    let visitorAt = START;
    return (done) => {
      while (busy > 0 && visitorAt < clock.now) {
        serve(visitorAt);
        visitorAt -= (Math.log(random.uniform()) * timeOf(random)) / (busy * workers);
      }
      const time = serve(clock.now);
      clock.after(freeAt[0] - clock.now, () => done("ok", time / workers));
    };
  };

/** All answers share one link, each of which would need `timeOf` by itself. */
export const thinUplink = (timeOf) => (clock, random) => {
  const open = new Set();
  const send = () => {
    const share = 1 / open.size;
    for (const answer of open) {
      answer.left -= share;
      if (answer.left <= 0 && open.delete(answer)) answer.done("ok", answer.time);
    }
    if (open.size > 0) clock.after(1, send);
  };
  return (done) => {
    const time = timeOf(random);
    if (open.add({ done, time, left: time }).size === 1) clock.after(1, send);
  };
};

/** `allows(now)` says whether a request is served. Any other gets a bare 429. */
const limited = (makeLimit) => (clock, random) => {
  const [allows, serve] = [makeLimit(random), roomy(() => 5)(clock, random)];
  return (done) => (allows(clock.now) ? serve(done) : clock.after(1, () => done("busy", 0)));
};

/** `perSecond` may be a function of the time. */
export const tokenBucket = (perSecond, burst) =>
  limited(() => {
    let [tokens, at] = [burst, START];
    return (now) => {
      const rate = typeof perSecond === "function" ? perSecond(now - START) : perSecond;
      [tokens, at] = [Math.min(burst, tokens + ((now - at) * rate) / 1000), now];
      return tokens >= 1 && tokens-- > 0;
    };
  });

export const fixedWindow = (requests, length) =>
  limited(() => {
    let [window, used] = [0, 0];
    return (now) => {
      if (Math.floor(now / length) !== window) [window, used] = [Math.floor(now / length), 0];
      return used++ < requests;
    };
  });

export const refusingAtRandom = (share) => limited((random) => () => random.uniform() >= share);

/**
 * Each host is `{ server, rows }`, and hosts with the same `server` function share its address. `ours(time, random)` gives
 * what our own side adds to an answer: the `lag` of a busy core, which a worker measures, and a `queue` on our link.
 * Returns each host with its `requests`: `{ at, end, outcome, work }`, timed from the start.
 */
export function download(hostList, { seed = 1, delay = 1000, floor = 10, roundTrip = 0, ours = () => ({}) } = {}) {
  const [clock, random, finishLine] = [new Clock(), dice(seed), new FinishLine()];
  const channel = new Channel({ channel: 0, workers: 4, lanes: 64, ipDelay: 0, retryWait: 100, maxWait: 600_000 });
  const servers = [...new Set(hostList.map(({ server }) => server))];
  const serving = servers.map((server) => server(clock, random));
  const hosts = hostList.map((host) => ({ delay, floor, ...host, state: newHostState(), open: 0, requests: [] }));
  let [ids, forecastAt] = [0, START + 1000];

  function refill(host) {
    const fetch = hosts.indexOf(host);
    const count = Math.min(host.rows, 8) - host.open;
    if (host.rows === 0) return channel.obey({ kind: "drop", host: `h${fetch}` }, clock.now);
    if (count < 3 && (count === 0 || host.open > 0)) return;
    const requests = Array.from({ length: count }, () => newRequest(++ids, { kind: "file", id: fetch }, "http://h/"));
    host.open += count;
    const { state, delay, floor, rows } = host;
    const range = rangeOf(delay, finishLine.neededBy(host, rows, clock.now), floor, state);
    const address = String(servers.indexOf(host.server));
    const work = { host: `h${fetch}`, address, state, delay, range, cap: 4, requests, left: rows - host.open };
    channel.obey({ kind: "work", ...work }, clock.now);
  }

  function send({ id, fetch, address }) {
    const [host, at] = [hosts[fetch], clock.now];
    const { lag = 0, queue = 0 } = ours(at - START, random);
    const hear = (outcome, work) => {
      const timing = { took: clock.now - at, ownDelay: lag, roundTrip: [roundTrip, roundTrip] };
      host.requests.push({ at: at - START, end: clock.now - START, outcome, work });
      channel.ended(id, at, { ...OUTCOMES[outcome], timing }, clock.now);
      host.open--;
      if (outcome === "ok") host.rows--;
      refill(host);
    };
    const answer = (...what) => clock.after(roundTrip / 2 + queue + 2 * lag * random.uniform(), () => hear(...what));
    channel.written(id, at, at);
    clock.after(roundTrip / 2, () => serving[address](answer));
  }

  hosts.forEach(refill);
  for (let step = 0; ; step++) {
    assert.ok(step < 3_000_000, "it ends");
    if (clock.now >= forecastAt) {
      finishLine.reset(Math.max(...hosts.map((host) => bestTime(host, host.rows))), clock.now);
      forecastAt = clock.now + 1000;
    }
    const { starts, wakeAt } = channel.advance(clock.now);
    starts.forEach(send);
    if (starts.length > 0) continue;
    clock.now = Math.min(clock.events.first?.rank ?? Infinity, wakeAt);
    if (clock.now === Infinity) return hosts;
    clock.events.take(clock.now)?.happen();
  }
}

/** The seconds that these requests took, our share of their server's time, and how many were refused. */
export function figuresOf(requests) {
  const time = Math.max(...requests.map(({ end }) => end));
  return {
    seconds: time / 1000,
    share: requests.reduce((sum, { work }) => sum + work, 0) / time,
    refused: requests.filter(({ outcome }) => outcome !== "ok").length,
  };
}
