// The pace against model servers. Each test reports the worst of its seeds; SEEDS=100 tries more of them.
import assert from "node:assert/strict";
import { test } from "node:test";
import {
  download,
  figuresOf,
  fixedWindow,
  queued,
  refusingAtRandom,
  roomy,
  thinUplink,
  tokenBucket,
} from "./model-servers.js";
import { gapsOf } from "./world.js";

const SEEDS = Array.from({ length: Number(process.env.SEEDS ?? 4) }, (_, index) => index + 1);

const steady = (time) => () => time;
const scattered = (median, spread) => (random) => random.scattered(median, spread);
const cached = (hits) => (random) => random.scattered(random.uniform() < hits ? 5 : 100, 0.3);
const between = (requests, from, to) => requests.filter(({ at }) => at >= from * 1000 && at < to * 1000);
const NO_DELAY = { delay: 0, floor: 0 };

/** The server, its rows, the most that each figure may be, and the run's settings. */
const SERVERS = {
  "a CDN with scattered times": [roomy(scattered(25, 0.5)), 3000, { seconds: 60 }],
  "a CDN with a long tail": [roomy(scattered(20, 1.2)), 3000, { seconds: 100 }],
  "a CDN with hits and misses": [roomy(cached(0.7)), 3000, { seconds: 100 }],
  "a CDN 150 ms away": [roomy(scattered(5, 0.5)), 2000, { seconds: 100 }, { roundTrip: 150 }],
  "one worker": [queued(1, steady(40)), 1000, { seconds: 200, share: 0.25 }],
  "one quick worker": [queued(1, steady(8)), 2000, { seconds: 90, share: 0.25 }],
  "one worker with scattered times": [queued(1, scattered(40, 0.7)), 1000, { seconds: 320, share: 0.25 }],
  "one worker with a cache": [queued(1, cached(0.7)), 1000, { seconds: 280, share: 0.25 }],
  "one worker with visitors": [queued(1, scattered(30, 0.3), 0.6), 1000, { seconds: 450, share: 0.25 }],
  "one worker 150 ms away": [queued(1, steady(20)), 1000, { seconds: 110, share: 0.25 }, { roundTrip: 150 }],
  "two workers with visitors": [queued(2, scattered(40, 0.3), 0.3), 3000, { seconds: 750, share: 0.6 }],
  "eight workers with visitors": [queued(8, scattered(40, 0.3), 0.3), 3000, { seconds: 80, share: 0.5 }],
  "a thin uplink with large pictures": [thinUplink(scattered(100, 0.6)), 400, { seconds: 320, share: 0.25 }],
  "a token bucket of 20 a second": [tokenBucket(20, 5), 1000, { seconds: 80, refused: 10 }],
  "that bucket, with no delay": [tokenBucket(20, 5), 1000, { seconds: 62, refused: 12 }, NO_DELAY],
  "that bucket, for a long time": [tokenBucket(20, 5), 20_000, { seconds: 1060, refused: 24 }, NO_DELAY],
  "a bucket whose rate drops to a quarter": [
    tokenBucket((time) => (time < 50_000 ? 20 : 5), 5),
    2000,
    { seconds: 290, refused: 25 },
    NO_DELAY,
  ],
  "a deep bucket": [tokenBucket(20, 200), 3000, { seconds: 175, refused: 15 }, NO_DELAY],
  "a fixed window of a second": [fixedWindow(20, 1000), 3000, { seconds: 195, refused: 15 }, NO_DELAY],
  "a fixed window of ten seconds": [fixedWindow(100, 10_000), 3000, { seconds: 480, refused: 25 }, NO_DELAY],
  "a 429 at random, whatever the pace": [refusingAtRandom(0.01), 5000, { seconds: 60 }, NO_DELAY],
  "a CDN while our core is busy": [
    roomy(scattered(25, 0.5)),
    3000,
    { seconds: 65 },
    { ours: (time) => ({ lag: time > 25_000 ? 15 : 0 }) },
  ],
  "one worker while our core is busy": [queued(1, steady(40)), 1000, { share: 0.25 }, { ours: () => ({ lag: 30 }) }],
};

for (const [name, [server, rows, most, settings]] of Object.entries(SERVERS)) {
  test(`the pace suits ${name}`, (t) => {
    const runs = SEEDS.map((seed) => download([{ server, rows }], { seed, ...settings })[0].requests);
    const all = runs.map(figuresOf);
    const worst = (figure) => Math.max(...all.map((figures) => figures[figure]));
    const share = most.share ? `${Math.round(100 * worst("share"))}% of the server, ` : "";
    t.diagnostic(`${name}: ${rows} rows in ${worst("seconds").toFixed(0)} s, ${share}${worst("refused")} refused`);
    for (const [figure, bound] of Object.entries(most)) assert.ok(worst(figure) <= bound, `${figure} ${worst(figure)}`);
    for (const requests of runs) assert.ok(Math.min(...gapsOf(requests)) >= (settings?.floor ?? 10) - 0.001);
  });
}

test("only the hosts that would hold up the run go faster, and no faster than that needs", () => {
  const sizes = [6000, 300, 30];
  const [, middle, small] = download(sizes.map((rows) => ({ server: roomy(steady(2)), rows })));
  assert.ok(Math.min(...gapsOf(small.requests)) >= 1000);
  assert.ok(Math.min(...gapsOf(middle.requests)) >= 100);
  assert.ok(figuresOf(middle.requests).seconds <= 70);
});

test("a host speeds up gradually", () => {
  const gaps = gapsOf(download([{ server: roomy(steady(1)), rows: 3000 }])[0].requests);
  assert.ok(gaps[0] >= 850 && gaps.every((gap, index) => gap >= (gaps[index - 1] ?? 0) * 0.84));
});

test("the hosts of one small server share its quarter", () => {
  const server = queued(1, steady(15));
  const hosts = download(Array.from({ length: 5 }, () => ({ server, rows: 300 })));
  const { share } = figuresOf(hosts.flatMap(({ requests }) => requests));
  assert.ok(share > 0.15 && share <= 0.25, `${share}`);
});

test("a server that gets slow is left alone until it is well, and then the pace returns", () => {
  for (const seed of SEEDS) {
    const server = roomy((random, time) => random.scattered(time > 30_000 && time < 45_000 ? 250 : 25, 0.3));
    const [{ requests }] = download([{ server, rows: 9000 }], { seed });
    const perSecond = (from, to) => between(requests, from, to).length / (to - from);
    assert.ok(perSecond(27, 30) > 90 && perSecond(32, 45) <= 1.5, `${perSecond(27, 30)}, then ${perSecond(32, 45)}`);
    assert.ok(perSecond(45, 50) < 10 && perSecond(85, 95) > 30, `${perSecond(45, 50)}, then ${perSecond(85, 95)}`);
  }
});

test("a server that slowly degrades gets fewer and fewer requests", () => {
  const server = roomy((random, time) => random.scattered(25 + Math.max(time - 30_000, 0) / 200, 0.3));
  const [{ requests }] = download([{ server, rows: 2600 }]);
  assert.ok(between(requests, 25, 30).length > 400 && between(requests, 45, 50).length < 15);
});

test("errors take the pace back to the delay", () => {
  const server = (clock, random) => {
    const [serve, until] = [roomy(steady(2))(clock, random), clock.now + 40_000];
    return (done) => (clock.now > until - 20_000 && clock.now < until ? done("broken", 0) : serve(done));
  };
  const [{ requests }] = download([{ server, rows: 3000 }]);
  assert.ok(Math.min(...gapsOf(between(requests, 22, 40))) >= 1000);
});

test("when all servers get slower together, it is our own link, and no host loses its pace", () => {
  const hosts = Array.from({ length: 5 }, () => ({ server: roomy(scattered(2, 0.2)), rows: 4000 }));
  const ours = (time) => ({ queue: time > 20_000 && time < 30_000 ? 30 : 0 });
  for (const { requests } of download(hosts, { ours })) assert.ok(between(requests, 25, 30).length > 300);
});

test("errors that come together cost the pace once", () => {
  const server = (clock, random) => {
    const [serve, from] = [roomy(steady(30))(clock, random), clock.now + 30_000];
    return (done) =>
      clock.now > from && clock.now < from + 30 ? clock.after(30, () => done("broken", 0)) : serve(done);
  };
  const [{ requests }] = download([{ server, rows: 6000 }]);
  assert.equal(requests.filter(({ outcome }) => outcome === "broken").length, 3);
  assert.ok(Math.max(...gapsOf(between(requests, 30, 32))) <= 21);
});

test("quick 404s do not make the files after them look like a server in trouble", () => {
  const server = (clock, random) => {
    let answers = 0;
    const serve = roomy(steady(100))(clock, random);
    return (done) => (++answers <= 30 ? clock.after(2, () => done("missing", 2)) : serve(done));
  };
  const [{ requests }] = download([{ server, rows: 4000 }]);
  assert.ok(between(requests, 45, 55).length > 100);
});
