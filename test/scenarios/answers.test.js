// Answers that look like the file and are not, and odd ones that are.
import assert from "node:assert/strict";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import { unpack } from "../../dist/workers/response/codings.js";
import { bodyOf, echo, file, inTurn, noise, raw, redirect, reply, routes, sha256 } from "../support/answers.js";
import { leastGap } from "../support/meter.js";
import { assertStored, errorsOf, scene, urlsFor } from "../support/scene.js";

const TEXT = Buffer.from(noise(1, 100_000).toString("hex"));
const PACKED = gzipSync(TEXT);
const coded = (coding, body, more) => reply(200, { "content-encoding": coding, ...more }, body);

/** A zstd frame of one block that is not compressed. */
function zstdFrame(bytes) {
  const header = Buffer.from("28b52ffd0058000000", "hex");
  header.writeUIntLE((bytes.length << 3) | 1, 6, 3);
  return Buffer.concat([header, bytes]);
}

test("a 202 is not the file, and neither it nor a 204 replaces one", async (t) => {
  const s = await scene(t);
  const urls = await urlsFor(s, [inTurn(echo, reply(202)), inTurn(echo, reply(204)), reply(202)]);
  const first = await s.get(urls, ["--retries", 1]);
  assert.deepEqual([errorsOf(first.rows), first.rows[2].attempts], [[null, null, "http_status"], 2]);
  assertStored(s, (await s.get(urls, ["--refresh"])).rows.slice(0, 2));
  assert.equal(s.files().length, 2);
});

test("every 5xx but 501 and 505 is tried again", async (t) => {
  const s = await scene(t);
  const answers = [507, 520, 524, 599, 501, 505].map((status) => inTurn(reply(status), echo));
  const { rows } = await s.get(await urlsFor(s, answers));
  assert.deepEqual(errorsOf(rows), [null, null, null, null, "http_status", "http_status"]);
});

test("a resume by date starts afresh when the weak tag has changed", async (t) => {
  const s = await scene(t);
  const version = (tag, more) =>
    file(noise(tag, 200_000), { headers: { etag: `W/"${tag}"`, "last-modified": new Date(0).toUTCString() }, ...more });
  const { rows } = await s.get(await urlsFor(s, [inTurn(version(1, { cutAfter: 100_000 }), version(2))]));
  assertStored(s, rows, () => noise(2, 200_000));
});

test("--max-time bounds a file over all its attempts, and the next run goes on with it", async (t) => {
  const s = await scene(t);
  const body = noise(1, 1_000_000);
  const site = await s.web.site("a.test", (...exchange) =>
    setTimeout(file(body, { cutAfter: 5000 }), 300, ...exchange),
  );
  const { rows } = await s.get(site.url("/f"), ["--max-time", "1s"]);
  assert.deepEqual([rows[0].error, site.requests.length <= 5], ["timeout", true]);
  site.answer = file(body);
  assertStored(s, (await s.get(site.url("/f"))).rows, () => body);
  assert.match(site.requests.at(-1).headers.range, /^bytes=\d+000-$/);
});

test("zstd is undone over all its frames, and a cut at any other place shows", async () => {
  const frames = [zstdFrame(Buffer.from("a".repeat(30))), zstdFrame(Buffer.from("b".repeat(40)))];
  const packed = Buffer.concat(frames);
  const unpacked = async (bytes) => {
    let text = "";
    for await (const chunk of unpack("zstd", bytes, [bytes])) text += chunk;
    return text;
  };
  assert.equal(await unpacked(packed), "a".repeat(30) + "b".repeat(40));
  for (let length = 1; length < packed.length; length++) {
    if (length !== frames[0].length) await assert.rejects(unpacked(packed.subarray(0, length)), String(length));
  }
});

test("transfer codings and long rows of codings are undone, or refused", async (t) => {
  const s = await scene(t);
  const times = (count) => Array.from({ length: count }).reduce((bytes) => gzipSync(bytes), TEXT);
  const chunked = [`${PACKED.length.toString(16)}\r\n`, PACKED, "\r\n0\r\n\r\n"];
  const answers = [
    raw("HTTP/1.1 200 OK\r\nTransfer-Encoding: gzip, chunked\r\n\r\n", ...chunked),
    coded(Array(6).fill("gzip").join(), times(6)),
    coded("zstd", Buffer.concat([zstdFrame(TEXT.subarray(0, 99_000)), zstdFrame(TEXT.subarray(99_000))])),
    coded("zstd", zstdFrame(TEXT.subarray(0, 99_000)).subarray(0, 5000)),
    coded(Array(17).fill("gzip").join(), times(17)),
    coded("compress", TEXT),
  ];
  const { rows } = await s.get(await urlsFor(s, answers), ["--retries", 0]);
  assertStored(s, rows.slice(0, 3), () => TEXT);
  assert.deepEqual([errorsOf(rows.slice(3)), s.files().length], [["truncated", "bad_response", "bad_response"], 3]);
});

test("a file that any of its names calls packed is stored packed exactly once", async (t) => {
  const s = await scene(t);
  const suggestion = { "content-disposition": "attachment; filename=t.csv.gz" };
  const table = {
    "/once.gz": coded("gzip", PACKED),
    "/twice.gz": coded("gzip", gzipSync(PACKED)),
    "/both.svgz": coded("gzip, gzip", gzipSync(PACKED)),
    "/moved": redirect("/once.gz"),
    "/suggested": coded("gzip", PACKED, suggestion),
    "/listed": coded("gzip", PACKED),
    "/summed": coded("gzip", PACKED),
  };
  const site = await s.web.site("a.test", routes(table));
  const options = { "/listed": " out=listed.tgz", "/summed": ` checksum=sha-256=${sha256(PACKED)}` };
  const list = Object.keys(table).flatMap((path) => [site.url(path), options[path] ?? ""]);
  assertStored(s, (await s.get(list)).rows, () => PACKED);
});

test("a checksum of the unpacked bytes has them stored", async (t) => {
  const s = await scene(t);
  const site = await s.web.site("a.test", coded("gzip", PACKED));
  const list = ["/t.csv", "/t.gz"].flatMap((path) => [site.url(path), ` checksum=sha-256=${sha256(TEXT)}`]);
  assertStored(s, (await s.get(list)).rows, () => TEXT);
});

for (const layout of ["tree", "tar"]) {
  test(`a page is not stored under a list's name for a binary file, in ${layout}`, async (t) => {
    const s = await scene(t);
    const site = await s.web.site("a.test", reply(200, { "content-type": "text/html" }, "<html>Too large to scan"));
    const { rows } = await s.get([site.url("/uc?id=1"), " out=sample.tar"], ["--layout", layout]);
    assert.deepEqual(errorsOf(rows), ["wrong_type"]);
  });
}

test("heads that curl or wget read are read, unless their lengths disagree", async (t) => {
  const s = await scene(t);
  const heads = [
    "Content-Length: 2\r\nContent-Length: 2",
    "Content-Length: 2, 2",
    "Content-Length: lots",
    "Content-Length : 2\r\nno colon here\r\nOdd Name: 1\r\n: empty",
    "X-Nul: a\0b\r\nContent-Length: 2",
  ];
  const answers = [
    ...heads.map((head) => raw(`HTTP/1.1 200 OK\r\n${head}\r\n\r\nhi`)),
    raw(
      "HTTP/1.1  200\nTransfer-Encoding: chunked\nTransfer-Encoding: chunked\nContent-Length: 9\n\n2\r\nhi\r\n0\r\n\r\n",
    ),
    raw("HTTP/1.1 200 OK\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\nhi"),
  ];
  const { rows } = await s.get(await urlsFor(s, answers), ["--retries", 0]);
  assertStored(s, rows.slice(0, -1), () => "hi");
  assert.equal(rows.at(-1).error, "bad_response");
});

test("one malformed answer does not turn keep-alive off for good", async (t) => {
  const s = await scene(t);
  const odd = raw("HTTP/1.1 200 OK\nContent-Length: 2\n\nhi");
  const site = await s.web.site("a.test", routes({ "/0.txt": odd }));
  assert.equal((await s.get(site.urls(200), ["-k", 1])).code, 0);
  assert.ok(site.connections < 40, `${site.connections} connections`);
});

test("Retry-After counts on a redirect and a 404, and as a Unix time", async (t) => {
  const s = await scene(t);
  const soon = (request, response) =>
    reply(429, { "retry-after": Math.ceil(Date.now() / 1000) + 1 })(request, response);
  const firsts = [redirect("/1.txt", 302, { "retry-after": 1 }), reply(404, { "retry-after": 1 }), inTurn(soon, echo)];
  const sites = await Promise.all(
    firsts.map((first, index) => s.web.site(`h${index}.test`, routes({ "/0.txt": first }))),
  );
  const { rows } = await s.get(
    sites.flatMap((site) => site.urls(2)),
    ["-k", 1],
  );
  assert.deepEqual(errorsOf(rows), [null, null, "http_status", null, null, null]);
  for (const site of sites) assert.ok(leastGap(site.requests.slice(0, 2)) >= 1000);
});

test("a URL that an earlier run was served is never the probe for a block", async (t) => {
  const s = await scene(t);
  const site = await s.web.site("a.test");
  await s.get(site.url("/signed?until=today"));
  site.answer = reply(403);
  const { rows } = await s.get(site.urls(30), ["-k", 1]);
  assert.deepEqual([site.requests.length, new Set(errorsOf(rows.slice(1)))], [31, new Set(["http_status"])]);
});

test("a suggested name's percent escapes are decoded", async (t) => {
  const s = await scene(t);
  const site = await s.web.site(
    "a.test",
    reply(200, { "content-disposition": 'attachment; filename="a%20b%2F%E7%8C%AB.txt"' }),
  );
  await s.get(site.url("/f"), ["--content-disposition", "--layout", "flat"]);
  assert.deepEqual(s.files(), ["猫.txt"]);
});

test("--limit-rate opens no more transfers than it can feed", async (t) => {
  const s = await scene(t);
  const urls = await urlsFor(s, Array(40).fill(reply(200, {}, Buffer.alloc(1 << 20))));
  const run = s.start(urls, ["--limit-rate", "2M"]);
  await run.until(() => s.files().length >= 2);
  assert.ok(s.web.requests.length < 20, `${s.web.requests.length} requests`);
});

test("a redirect to no host costs its row, and an apostrophe is sent as it is written", async (t) => {
  const s = await scene(t);
  const signed = "/f?name=UTF-8''a.pdf&escaped=%27";
  const site = await s.web.site("a.test", routes({ "/nowhere": redirect("http://./"), "/moved": redirect(signed) }));
  const { rows } = await s.get(["/nowhere", "/moved", signed].map((path) => site.url(path)));
  assert.deepEqual([errorsOf(rows), site.requestsFor(signed).length], [["bad_response", null, null], 2]);
  assertStored(s, rows.slice(1), () => bodyOf(site.url(signed)));
});
