import assert from "node:assert/strict";
import { test } from "node:test";
import { brotliCompressSync, deflateRawSync, deflateSync, gzipSync } from "node:zlib";
import { bodyOf, echo, inTurn, noise, raw, redirect, reply, routes, silence } from "../support/answers.js";
import { leastGap } from "../support/meter.js";
import { assertStored, errorsOf, scene, urlsFor } from "../support/scene.js";

function stream(piece, pause) {
  return (_, response) => {
    const timer = setInterval(() => response.write(piece), pause);
    response.on("close", () => clearInterval(timer)).flushHeaders();
  };
}

test("Retry-After pauses the whole host, across a kill too", async (t) => {
  const s = await scene(t);
  const site = await s.web.site("a.test", (...exchange) =>
    (site.requests.length === 1 ? reply(429, { "retry-after": 4 }) : echo)(...exchange),
  );
  const run = s.start(site.urls(3), ["-k", 1]);
  await run.until(() => site.requests.length === 1 && performance.now() > site.requests[0].at + 2000);
  await run.kill();
  assertStored(s, (await s.get(site.urls(3))).rows);
  assert.ok(leastGap(site.requests.slice(0, 2)) >= 4000);
});

test("a day's Retry-After fails the rows for now, and the next run remembers it", async (t) => {
  const s = await scene(t);
  const site = await s.web.site(
    "a.test",
    reply(503, { "retry-after": new Date(Date.now() + 86_400_000).toUTCString() }),
  );
  await s.get(site.urls(3), ["-k", 1]);
  const { rows } = await s.get(site.urls(3));
  assert.deepEqual(
    [
      site.requests.length,
      rows.every(({ error, message }) => error === "host_blocked" && /come back after/.test(message)),
    ],
    [1, true],
  );
});

test("a host that starts to answer 403 is left alone, and its rows are done by a later run", async (t) => {
  const s = await scene(t);
  const site = await s.web.site("a.test", (...exchange) => (site.requests.length > 3 ? reply(403) : echo)(...exchange));
  const { rows } = await s.get(site.urls(80), ["-k", 1]);
  assert.deepEqual([site.requests.length, new Set(errorsOf(rows.slice(3)))], [24, new Set(["host_blocked"])]);
  site.answer = echo;
  assertStored(s, (await s.get(null)).rows);
});

test("rows that always time out do not keep the rest of their host from being fetched", async (t) => {
  const s = await scene(t);
  const site = await s.web.site("a.test", (request, response) =>
    (Number.parseInt(request.url.slice(1), 10) < 7 ? silence : echo)(request, response),
  );
  const options = ["-k", 1, "--timeout", "400ms", "--retries", 0];
  assert.equal((await s.get(site.urls(12), options)).rows.at(-1).error, "host_down");
  assertStored(s, (await s.get(null)).rows.slice(7));
});

test("what browsers accept is accepted, at no cost", async (t) => {
  const s = await scene(t);
  const ok = "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n";
  const inPieces = ({ socket }) =>
    ['HTTP/1.1 200 OK\r\nETag: "ab', 'cd"\r\nContent-Le', "ngth: 2\r\n\r\nh", "i"].forEach(
      (piece, index) => void setTimeout(() => socket.write(piece), 60 * index),
    );
  const answers = [
    inPieces,
    raw("HTTP/1.1 200 OK\nContent-Length: 2\n\nhi"),
    raw(`${ok}X-Note: one\r\n two\r\n\r\nhi`),
    raw(`${ok}Link: ${"x".repeat(250_000)}\r\n\r\nhi`),
    raw(`HTTP/1.1 103 Early Hints\r\n\r\n${ok}\r\nhi`),
    raw(`HTTP/1.1 100 Continue\r\n\r\n${ok}\r\nhi`),
    raw("HTTP/1.0 200 OK\r\n\r\nhi"),
    raw(`${ok}X-Empty:\r\nX-Odd: \x01\r\n\r\nhi`),
    raw(`${ok}\r\nhi and more`),
  ];
  const { rows } = await s.get(await urlsFor(s, answers), ["--retries", 0]);
  assertStored(s, rows, () => "hi");
  assert.equal(rows[0].etag, '"abcd"');
});

test("a redirect may be relative, hold raw UTF-8, or set the cookie that its target needs", async (t) => {
  const s = await scene(t);
  const gate = (request, response) =>
    (request.headers.cookie === "pass=1" ? echo : redirect("/gate", 302, { "set-cookie": "pass=1" }))(
      request,
      response,
    );
  const site = await s.web.site(
    "a.test",
    routes({ "/d/raw": raw("HTTP/1.1 301 M\r\nConnection: close\r\nLocation: ../ü 1?x#y\r\n\r\n"), "/gate": gate }),
  );
  const { rows } = await s.get([site.url("/d/raw"), site.url("/gate")]);
  assertStored(s, rows, (url) => bodyOf(url.replace("/d/raw", "/%C3%BC%201?x")));
  assert.equal(rows[0].path, "a.test/d/raw");
});

for (const tls of [false, true]) {
  test(`a kept-alive ${tls ? "TLS " : ""}connection that the server closes costs no attempt`, async (t) => {
    const s = await scene(t);
    const used = new WeakSet();
    const site = await s.web.site(
      "a.test",
      (request, response) =>
        used.has(request.socket) ? request.socket.end() : used.add(request.socket) && echo(request, response),
      { tls },
    );
    assertStored(s, (await s.get(site.urls(6), ["-k", 1, "--retries", 0])).rows);
  });
}

test("a Content-Encoding is undone, except for a file that is meant to be packed", async (t) => {
  const s = await scene(t);
  const text = Buffer.from(noise(1, 150_000).toString("hex"));
  const codings = [
    ["gzip", gzipSync(text)],
    ["deflate", deflateSync(text)],
    ["deflate", deflateRawSync(text)],
    ["br", brotliCompressSync(text)],
    ["gzip, br", brotliCompressSync(gzipSync(text))],
    ["UTF-8", text],
  ];
  const urls = await urlsFor(
    s,
    codings.map(([coding, body]) => reply(200, { "content-encoding": coding }, body)),
  );
  const { rows } = await s.get([...urls, `${urls[0]}.tgz`]);
  assertStored(s, rows, (url) => (url.endsWith(".tgz") ? gzipSync(text) : text));
});

test("a body that drips, never ends, floods or is reset is cut off with its code", async (t) => {
  const s = await scene(t);
  const reset = ({ socket }) =>
    socket.write("HTTP/1.1 200 OK\r\n\r\nsome", () => setTimeout(() => socket.resetAndDestroy(), 400));
  const huge = ({ socket }) => socket.write("HTTP/1.1 200 OK\r\nContent-Length: 99999999999\r\n\r\n");
  const halfPacked = raw(
    "HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\n\r\n",
    gzipSync(noise(1, 9000)).subarray(0, 5000),
  );
  const urls = await urlsFor(s, [
    stream("x", 100),
    stream("x".repeat(2000), 50),
    stream(Buffer.alloc(300_000), 5),
    huge,
    reset,
    halfPacked,
  ]);
  const { rows } = await s.get(urls, [
    "--timeout",
    "1500ms",
    "--max-time",
    "3s",
    "--max-size",
    "1M",
    "--retries",
    0,
    "-k",
    6,
  ]);
  assert.deepEqual(
    [errorsOf(rows), s.files()],
    [["timeout", "timeout", "too_large", "too_large", "truncated", "truncated"], []],
  );
  assert.deepEqual([/1 KiB/.test(rows[0].message), /--max-time/.test(rows[1].message)], [true, true]);
});

test("a body that unpacks without bound is too large", async (t) => {
  const s = await scene(t);
  const bomb = Buffer.concat(Array(40).fill(gzipSync(Buffer.alloc(8 << 20))));
  const { rows } = await s.get(await urlsFor(s, [reply(200, { "content-encoding": "gzip" }, bomb)]));
  assert.deepEqual([errorsOf(rows), s.files()], [["too_large"], []]);
});

test("a page is not stored as a binary file, and --accept-type goes by the first bytes", async (t) => {
  const s = await scene(t);
  const page = (type) => reply(200, { "content-type": type }, "<!DOCTYPE html><html>Log in");
  const site = await s.web.site(
    "a.test",
    routes({
      "/d.nc": page("text/html"),
      "/p.php": page("text/html"),
      "/lie.jpg": page("image/jpeg"),
      "/true": reply(200, {}, "GIF89a......"),
    }),
  );
  const urls = (...paths) => paths.map((path) => site.url(path));
  assert.deepEqual(errorsOf((await s.get(urls("/d.nc", "/p.php"))).rows), ["wrong_type", null]);
  assert.deepEqual(errorsOf((await s.get(urls("/lie.jpg", "/true"), ["--accept-type", "image/*"])).rows).slice(2), [
    "wrong_type",
    null,
  ]);
  assert.equal((await s.get(null, ["--accept-type", "text/html", "--retry-failed"])).code, 0);
});

test("the server's name for a file is taken on request, and made safe and unique", async (t) => {
  const s = await scene(t);
  const named = (field) => reply(200, { "content-disposition": field }, "x");
  const site = await s.web.site(
    "a.test",
    routes({
      "/1": named('attachment; filename="../../r.pdf"'),
      "/2": named("attachment; filename=r.pdf"),
      "/3": named("inline; filename*=UTF-8''%E7%8C%AB.txt"),
    }),
  );
  await s.get(
    ["/1", "/2", "/3", "/4"].map((path) => site.url(path)),
    ["--content-disposition", "--layout", "flat"],
  );
  assert.match(s.files().join(), /^4,r-[\da-f]{8}\.pdf,r\.pdf,猫\.txt$/);
});

test("--limit-rate holds the whole run back, and its waits are no timeouts", async (t) => {
  const s = await scene(t);
  const body = noise(1, 400_000);
  const urls = await urlsFor(s, Array(4).fill(reply(200, {}, body)));
  const run = s.start(urls, ["--limit-rate", "500k", "--timeout", "1s", "--retries", 0]);
  await run.ended;
  assert.ok(performance.now() - s.web.requests[0].notBefore > 3000);
  assertStored(s, await s.manifest(), () => body);
});

test("robots.txt is fetched through the channel, followed through a redirect, and obeyed", async (t) => {
  const s = await scene(t);
  const rules = await s.web.site("rules.test", reply(200, {}, "User-agent: *\nDisallow: /private\nCrawl-delay: 0.2"));
  const site = await s.web.site(
    "a.test",
    routes({ "/robots.txt": redirect(rules.url("/r")), "/hop": redirect("/private/2") }),
  );
  const others = await urlsFor(s, [
    routes({ "/robots.txt": reply(403) }),
    routes({ "/robots.txt": reply(404) }, reply(200, { "x-robots-tag": "noai" })),
    routes({ "/robots.txt": reply(500) }),
    routes({ "/robots.txt": reply(200, {}, "User-agent: *\nCrawl-delay: 3600") }),
    routes({ "/robots.txt": reply(200, {}, `User-agent: *\n${"# filler\n".repeat(70_000)}Disallow: /`) }),
  ]);
  const { rows } = await s.get(
    [...["/private/1", "/hop", "/open"].map((path) => site.url(path)), ...others],
    ["--robots", "--max-hosts", 2],
  );
  assert.deepEqual(errorsOf(rows), ["robots", "robots", null, null, "robots", "host_down", "host_blocked", null]);
  assert.deepEqual([rows[0].status, site.requests.length], ["skipped", 3]);
  assert.ok(leastGap(site.requests) >= 200);
});

test("--refresh replaces what has changed, and keeps the old file where it fails", async (t) => {
  const s = await scene(t);
  const version = (tag) => (request, response) =>
    (request.headers["if-none-match"] === tag
      ? raw("HTTP/1.1 304 N\r\nContent-Length: 3\r\n\r\n")
      : reply(200, { etag: tag }, tag))(request, response);
  const cut = raw('HTTP/1.1 200 OK\r\nETag: "2"\r\nContent-Length: 9\r\n\r\nnew');
  const site = await s.web.site(
    "a.test",
    routes({
      "/same": version('"1"'),
      "/new": inTurn(version('"1"'), version('"2"')),
      "/cut": inTurn(version('"1"'), cut),
    }),
  );
  await s.get(["/same", "/new", "/cut"].map((path) => site.url(path)));
  const { code, rows, stderr } = await s.get(null, ["--refresh", "--retries", 0]);
  assertStored(s, rows, (url) => (url.endsWith("new") ? '"2"' : '"1"'));
  assert.deepEqual(
    [code, rows[0].http_status, s.files().length, /1 unchanged, 1 changed, 0 gone, 1 failed/.test(stderr)],
    [0, 304, 3, true],
  );
});
