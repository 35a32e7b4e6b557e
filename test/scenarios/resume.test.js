import assert from "node:assert/strict";
import { existsSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { file, inTurn, noise, reply } from "../support/answers.js";
import { assertStored, scene } from "../support/scene.js";

const BODY = noise("v1", 900_000);
const headers = { etag: '"v1"' };
const partials = (s) =>
  existsSync(join(s.out, ".politeget/partial")) ? readdirSync(join(s.out, ".politeget/partial")) : [];

test("a file that is cut again and again goes on each time, at no cost", async (t) => {
  const s = await scene(t);
  const site = await s.web.site("a.test", file(BODY, { headers, cutAfter: 200_000 }));
  assertStored(s, (await s.get(site.url("/f"), ["--retries", 1])).rows, () => BODY);
  assert.deepEqual(
    site.requests.map(({ headers }) => headers.range),
    [undefined, ...[2, 4, 6, 8].map((n) => `bytes=${n}00000-`)],
  );
  assert.deepEqual([site.requests[1].headers["if-range"], partials(s)], ['"v1"', []]);
});

test("a kill in the middle of a file costs little of it", async (t) => {
  const s = await scene(t);
  const dated = { "last-modified": "Sun, 06 Nov 1994 08:49:37 GMT", etag: 'W/"weak"' };
  const site = await s.web.site(
    "a.test",
    inTurn(file(BODY, { headers: dated, stallAfter: 500_000 }), file(BODY, { headers: dated })),
  );
  const run = s.start(site.url("/f"));
  await run.until(() => partials(s).some((name) => statSync(join(s.out, ".politeget/partial", name)).size === 500_000));
  await run.kill();
  assertStored(s, (await s.get(null)).rows, () => BODY);
  assert.deepEqual(
    [site.requests[1].headers.range, site.requests[1].headers["if-range"]],
    ["bytes=500000-", dated["last-modified"]],
  );
});

test("a file is never made of two versions", async (t) => {
  const s = await scene(t);
  const other = noise("v2", 900_000);
  const part = (from, etag) =>
    reply(206, { etag, "content-range": `bytes ${from}-899999/900000` }, other.subarray(from));
  const overlong = reply(206, { etag: '"v1"', "content-range": "bytes 200000-899999/900000" }, other);
  const second = [
    reply(200, { etag: '"v2"' }, other),
    part(200_000, '"v2"'),
    part(100_000, '"v1"'),
    overlong,
    reply(416),
  ];
  const sites = await Promise.all(
    second.map((answer, index) =>
      s.web.site(`h${index}.test`, inTurn(file(BODY, { headers, cutAfter: 200_000 }), answer, file(other))),
    ),
  );
  assertStored(s, (await s.get(sites.map((site) => site.url("/f")))).rows, () => other);
  assert.deepEqual(partials(s), []);
});

test("a server that cuts every answer and refuses every range is given up", async (t) => {
  const s = await scene(t);
  const site = await s.web.site("a.test", (request, response) =>
    (request.headers.range ? reply(416) : file(BODY, { headers, cutAfter: 1000 }))(request, response),
  );
  const { rows } = await s.get(site.url("/f"), ["--retries", 2]);
  assert.deepEqual([rows[0].error, rows[0].attempts], ["truncated", 4]);
});

test("the rest of a file that comes with the status 200 is not taken for the whole", async (t) => {
  const s = await scene(t);
  const bytes = noise("rest", 100_000);
  const headers = { etag: '"1"' };
  const rest = reply(200, { ...headers, "content-range": "bytes 40000-99999/100000" }, bytes.subarray(40_000));
  const site = await s.web.site("a.test", inTurn(file(bytes, { headers, cutAfter: 40_000 }), rest));
  assertStored(s, (await s.get([site.url("/f")])).rows, () => bytes);
});

test("a file that was changed in the second that it was served is not resumed by its date", async (t) => {
  const s = await scene(t);
  const date = "Mon, 01 Jan 2024 00:00:00 GMT";
  const headers = { date, "last-modified": date };
  const [before, after] = ["before", "after"].map((seed) => noise(seed, 100_000));
  const site = await s.web.site(
    "a.test",
    inTurn(file(before, { headers, cutAfter: 40_000 }), file(after, { headers })),
  );
  assertStored(s, (await s.get([site.url("/f")])).rows, () => after);
});
