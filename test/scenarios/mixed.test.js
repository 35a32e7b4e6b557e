import assert from "node:assert/strict";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import { file, noise, raw, redirect, reply } from "../support/answers.js";
import { leastGap } from "../support/meter.js";
import { jsonLines } from "../support/program.js";
import { assertStored, scene, seeded } from "../support/scene.js";

const bodyFor = (url) => noise(/\d+(?=\.bin)/.exec(url)[0], 3000);

test("among thousands of URLs with every kind of fault, each row gets exactly one result, the right one", async (t) => {
  const s = await scene(t);
  const good = (body) => file(body);
  const once = (fault) => (body, turn, path) => (turn === 0 ? fault(body, path) : good(body));
  // Each kind is its answer, and the error that its rows must end with.
  const kinds = {
    plain: [good, null],
    flaky: [once(() => reply(500)), null],
    rest: [once(() => reply(429, { "retry-after": "0.02" })), null],
    cut: [(body) => file(body, { cutAfter: 1200 }), null],
    dropped: [
      once(
        () =>
          ({ socket }) =>
            socket.destroy(),
      ),
      null,
    ],
    packed: [(body) => reply(200, { "content-encoding": "gzip" }, gzipSync(body)), null],
    sloppy: [(body) => raw(`HTTP/1.1 200 OK\nConnection: close\nContent-Length: ${body.length}\n\n`, body), null],
    moved: [
      (_, turn, path) => redirect(sites[(path.length + turn) % sites.length].url(path.replace("moved", "flaky"))),
      null,
    ],
    gone: [() => reply(404), "http_status"],
    loop: [(_, __, path) => redirect(path), "too_many_redirects"],
    page: [() => reply(200, { "content-type": "text/html" }, "<html>Log in"), "wrong_type"],
    short: [() => raw("HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\nless"), "truncated"],
    large: [() => reply(200, {}, Buffer.alloc(20_000)), "too_large"],
  };
  const turns = new Map();
  const answer = (request, response) => {
    const turn = turns.get(request.url) ?? 0;
    turns.set(request.url, turn + 1);
    kinds[request.url.split("/")[1]][0](bodyFor(request.url), turn, request.url)(request, response);
  };
  const sites = await Promise.all(Array.from({ length: 20 }, (_, index) => s.web.site(`h${index}.test`, answer)));
  const random = seeded("mixed");
  const pick = (list) => list[Math.floor(random() * list.length)];
  const plan = Array.from({ length: 3000 }, (_, row) => {
    const kind = random() < 0.6 ? "plain" : pick(Object.keys(kinds));
    return { url: pick(sites).url(`/${kind}/${row}.bin`), error: kinds[kind][1] };
  });

  const { rows, stdout } = await s.get(
    plan.map(({ url }) => url),
    ["--json", "--max-size", "10k", "--max-redirects", 3, "--delay", "10ms"],
  );
  assert.deepEqual(
    rows.map(({ url, error }) => ({ url, error })),
    plan,
  );
  assert.deepEqual(
    jsonLines(stdout).sort((a, b) => a.row - b.row),
    rows,
  );
  const stored = rows.filter(({ error }) => !error);
  assertStored(s, stored, bodyFor);
  assert.equal(s.files().length, stored.length);
  for (const { ip, requests } of sites) {
    assert.ok(s.web.peak(ip).requests <= 4);
    assert.ok(leastGap(requests) >= 10, `a gap of ${leastGap(requests)} ms at ${ip}`);
  }
});
