// Requests that are made again at no cost to their row, and the bound on each.
import assert from "node:assert/strict";
import { test } from "node:test";
import { decide, repeat } from "../../dist/src/producer/retry-policy.js";
import { echo, file, inTurn, noise, redirect, reply, sha256, slowly } from "../support/answers.js";
import { ranges } from "../support/ranges.js";
import { assertStored, scene } from "../support/scene.js";

const FILE = { bytes: noise("repeats", 3_000_000), etag: '"1"' };

/** Each row redirects to a link on another host that holds for `lifetime`. */
async function signing(s, lifetime, answer) {
  const bucket = await s.web.site("bucket.test", (request, response) =>
    (performance.now() > Number(request.url.split("?")[1]) ? reply(403) : answer)(request, response),
  );
  const sign = (request, response) =>
    redirect(bucket.url(`${request.url}?${performance.now() + lifetime}`))(request, response);
  return { bucket, site: await s.web.site("a.test", sign) };
}

test("signed redirects that expire behind slow files are asked for anew, and are not taken for a block", async (t) => {
  const s = await scene(t);
  const { site, bucket } = await signing(s, 700, slowly(1000, reply(200, {}, "data")));
  const { rows, stderr } = await s.get(site.urls(24), ["--retries", 0]);
  assertStored(s, rows, () => "data");
  assert.deepEqual([...new Set(rows.map(({ attempts }) => attempts))], [1]);
  assert.ok(bucket.requests.length > 24);
  assert.doesNotMatch(stderr, /403/);
});

test("signed redirects that outlast the target's delay but not its queue all arrive", async (t) => {
  const s = await scene(t);
  const { site } = await signing(s, 800, reply(200, {}, "data"));
  assertStored(s, (await s.get(site.urls(10), ["--host-delay", "bucket.test=300ms"])).rows, () => "data");
});

test("a target that is always refused is asked for once more if it had to wait, and else not", async (t) => {
  for (const [delay, requests] of [
    ["700ms", 4],
    ["0", 2],
  ]) {
    const s = await scene(t);
    const site = await s.web.site("a.test", (request, response) =>
      (request.url === "/f" ? redirect("/f?signed") : reply(403))(request, response),
    );
    const [row] = (await s.get([site.url("/f")], ["--delay", delay])).rows;
    assert.deepEqual([row.http_status, row.attempts, site.requests.length], [403, 1, requests]);
  }
});

const LIMITS = { retries: 2, retryWait: 1, maxRedirects: 10, maxWait: 1000 };
const cut = (more) => ({ kind: "failed", error: "truncated", message: "", ...more });
const hop = { kind: "redirect", location: "/signed?1", status: 302 };

/** Gives a fetch these outcomes in a circle, each a minute after the last. Returns its end, if one comes. */
function endOf(outcomes) {
  const fetch = { kind: "file", url: "http://a.test/f" };
  for (let turn = 0; turn < 1000; turn++) {
    const given = outcomes[turn % outcomes.length];
    const outcome = given.kind === "again" ? repeat(fetch, given) : given;
    const now = turn * 60_000;
    const next = outcome && decide(fetch, outcome, LIMITS, { tried: true, pace: 0, now });
    if (next && !("wait" in next)) return next;
  }
}

test("whatever a server repeats, the row ends, unless its file keeps growing", () => {
  const again = (reason) => ({ kind: "again", reason });
  const grown = cut({ partial: "extended", unfinished: true });
  const circles = [
    [[again("stale")], "connect_failed"],
    [[again("malformed")], "bad_response"],
    [[again("lost")], "worker_crashed"],
    [[grown, again("afresh")], "bad_response"],
    [[cut({ partial: "begun" }), grown], "truncated"],
    [[cut({ partial: "begun", unfinished: true }), grown], "truncated"],
    [[again("stale"), grown], undefined],
  ];
  for (const [outcomes, error] of circles) assert.equal(endOf(outcomes)?.error, error);
  const expired = endOf([hop, { kind: "failed", error: "http_status", status: 403, message: "" }]);
  assert.deepEqual([expired.status, expired.temporary], [403, true]);
});

test("a file whose pieces are of no use at the next signed link comes over one connection", async (t) => {
  const s = await scene(t);
  let links = 0;
  const plan = ({ url, headers }) => {
    const etag = `"${url}"`;
    if (headers["if-range"] !== etag) return { ...FILE, etag };
    return cdn.requestsFor(url).length === 2 ? { ...FILE, etag, cut: 100_000 } : { status: 403 };
  };
  const cdn = await s.web.site("cdn.test", ranges(plan, 6));
  const site = await s.web.site("a.test", (...exchange) => redirect(cdn.url(`/f?${++links}`))(...exchange));
  assertStored(s, (await s.get([site.url("/f")], ["--split", "500k", "--retries", 0])).rows, () => FILE.bytes);
  assert.ok(links <= 3, `${links} links`);
});

test("a range that comes back shorter is kept and continued", async (t) => {
  const s = await scene(t);
  const answer = ranges((_, from) => ({ ...FILE, shorten: 500_000, cut: from ? Infinity : 1_000_000 }), 1);
  const site = await s.web.site("a.test", answer);
  assertStored(s, (await s.get([site.url("/f")], ["--retries", 1])).rows, () => FILE.bytes);
  assert.ok(answer.sent < 1.2 * FILE.bytes.length);
});

test("a shorter range whose length is not that of its body is not kept", async (t) => {
  const s = await scene(t);
  const headers = { etag: FILE.etag };
  const wrong = reply(206, { ...headers, "content-range": "bytes 1000-1999/3000000" }, FILE.bytes.subarray(0, 5000));
  const answers = [file(FILE.bytes, { headers, cutAfter: 1000 }), wrong, file(FILE.bytes, { headers })];
  const site = await s.web.site("a.test", inTurn(...answers));
  assertStored(s, (await s.get([site.url("/f")])).rows, () => FILE.bytes);
});

test("with a checksum a resume crosses a change of ETag, and starts again if the file has really changed", async (t) => {
  const s = await scene(t);
  const node = (bytes, tag) => file(bytes, { headers: { etag: `"${tag}"` }, cutAfter: 1_000_000 });
  const nodes = [1, 2, 3, 4, 5, 6].map((tag) => node(FILE.bytes, tag));
  const same = await s.web.site("same.test", inTurn(...nodes));
  const changed = await s.web.site("changed.test", inTurn(node(noise("old", 3_000_000), 0), ...nodes));
  const lines = [same, changed].map((site) => `${site.url("/f")},${sha256(FILE.bytes)}`);
  const { rows } = await s.get(s.write("l.csv", ["url,sum", ...lines]), ["--checksum-column", "sum"]);
  assertStored(s, rows, () => FILE.bytes);
  assert.deepEqual([same.requests.length, changed.requests.length], [3, 6]);
});

test("a 403 that says when to come back is tried again after that time", async (t) => {
  const s = await scene(t);
  const usedUp = reply(403, { "x-ratelimit-remaining": 0, "x-ratelimit-reset": 1 });
  const site = await s.web.site("a.test", inTurn(usedUp, echo));
  assertStored(s, (await s.get(site.urls(1))).rows);
  assert.ok(site.requests[1].at - site.requests[0].notBefore >= 1000);
});

test("without retries, the next run gets past a 403 that said when to come back, and through shorter ranges", async (t) => {
  const s = await scene(t);
  const short = ranges((_, from) => ({ ...FILE, shorten: 500_000, cut: from ? Infinity : 1_000_000 }), 1);
  const a = await s.web.site("a.test", inTurn(reply(403, { "retry-after": 1 }), file(FILE.bytes)));
  const b = await s.web.site("b.test", short);
  const get = () => s.get([a.url("/f"), b.url("/f")], ["--retries", 0]);
  assert.equal((await get()).code, 1);
  assertStored(s, (await get()).rows, () => FILE.bytes);
});
