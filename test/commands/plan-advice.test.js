import assert from "node:assert/strict";
import { test } from "node:test";
import { plan } from "politeget";
import { showSeconds } from "../../dist/src/runtime/units.js";
import { scene } from "../support/scene.js";

process.env.no_proxy = "*";

/** A list whose hosts have these numbers of rows. They are addresses, so nothing is looked up. */
async function listOf(t, sizes) {
  const s = await scene(t);
  const urls = sizes.flatMap((rows, host) =>
    Array.from({ length: rows }, (_, row) => `http://127.1.${host >> 8}.${host & 255}/${row}`),
  );
  const list = s.write("l.txt", urls);
  return { s, list, predict: (options) => plan({ lists: [list], cores: 2, ...options }) };
}

const ONE_LARGE = [200, ...Array(800).fill(1)];

test("a plan shows the tail, and what --min-delay would give at best", async (t) => {
  const { s, list, predict } = await listOf(t, ONE_LARGE);
  const { tail, at_best, advice } = await predict({});
  assert.deepEqual(tail, { p90: 99.1, p99: 189.1, all: 199.1 });
  assert.ok(at_best.tail.all > 5 && at_best.tail.all < 20, "the host has to come down from 1 s first");
  assert.match(advice, /^At best, --min-delay 10ms would/);

  const given = await predict({ minDelay: "10ms" });
  assert.deepEqual([given.at_best, given.seconds], [{ ...at_best, given: true }, at_best.tail.all]);
  assert.ok(given.limit_seconds <= given.seconds);
  assert.doesNotMatch(given.advice ?? "", /--min-delay/);
  assert.match(
    (await s.run(["plan", list, "--min-delay", "10ms", "--cores", 3])).stdout,
    /takes about \S+ at best[\s\S]*90% +99% +all[\s\S]*Assumed:[\s\S]*3 cores/,
  );
});

test("a host with a delay of its own earns nothing, and --min-delay is not advised for it", async (t) => {
  const { predict } = await listOf(t, ONE_LARGE);
  const { at_best, advice } = await predict({ hostDelay: "127.1.0.0=1s" });
  assert.equal(at_best.tail.all, 199.1);
  assert.match(advice, /^If the site allows it, --host-delay \S+ would make it [^ ]+$/);
});

test("following a piece of advice gives the time that it names", async (t) => {
  const { predict } = await listOf(t, [40, ...Array(200).fill(2)]);
  const cases = [
    ["delay", {}, /--min-delay (\S+)/, (minDelay) => ({ minDelay })],
    ["delay", { hostDelay: "127.1.0.0=1s" }, /--host-delay (\S+)/, (hostDelay) => ({ hostDelay })],
    ["cap", { delay: 0 }, /--per-ip (\d+)/, (perIp) => ({ perIp: Number(perIp) })],
    ["ip-delay", { delay: 0, ipDelay: "1s" }, /--ip-delay (\S+)/, (ipDelay) => ({ ipDelay })],
    ["lanes", { delay: 0, channels: 1, lanes: 1 }, /--lanes (\d+)/, (lanes) => ({ lanes: Number(lanes) })],
    ["max-hosts", { maxHosts: 2 }, /Leaving out/, () => ({ maxHosts: undefined })],
    ["bandwidth", { delay: 0, fileSize: "1M", limitRate: "1M" }, /to 2\.0 MB/, () => ({ limitRate: "2M" })],
    ["cpu", { delay: 0, fileSize: "50M" }, /with (\d+) cores/, (cores) => ({ cores: Number(cores) })],
  ];
  for (const [cause, options, pattern, change] of cases) {
    const before = await predict(options);
    assert.equal(before.limited_by, cause);
    const after = await predict({ ...options, ...change(pattern.exec(before.advice)[1]) });
    assert.ok(after.seconds < before.seconds / 1.1, cause);
    assert.ok(before.advice.endsWith(`would make it ${showSeconds(after.seconds)}.`), before.advice);
  }
});

test("no option is advised that leaves the time as it is", async (t) => {
  const { predict } = await listOf(t, Array(1500).fill(2));
  const full = await predict({ delay: 0, fileSize: "800k", bandwidth: "120M", cores: 16 });
  assert.deepEqual([full.limited_by, /--lanes/.test(full.advice)], ["bandwidth", false]);
  const alike = await predict({ delay: "1m" });
  assert.deepEqual([alike.limited_by, /--host-delay/.test(alike.advice)], ["delay", false]);
});

test("a plan counts the CPU time of the layout and of --resize, on the cores that it is given", async (t) => {
  const { predict } = await listOf(t, Array(500).fill(2));
  const quick = { delay: 0, latency: "1ms" };
  const [tree, tar] = [await predict(quick), await predict({ ...quick, layout: "tar" })];
  assert.ok(tar.cpu_seconds > tree.cpu_seconds);
  for (const cores of [1, 32]) {
    const resized = await predict({ ...quick, resize: "border", minImageSize: 5000, cores });
    assert.equal(resized.limited_by, "cpu");
    assert.ok(resized.cpu_seconds > 2 * tree.cpu_seconds);
    assert.ok(Math.abs((resized.seconds * cores) / resized.cpu_seconds - 1) < 0.1);
    assert.match(resized.assumptions.join(), /--resize takes/);
  }
  await assert.rejects(predict({ cores: 0 }), /--cores/);
});
