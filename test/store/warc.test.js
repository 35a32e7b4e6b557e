import assert from "node:assert/strict";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { gunzipSync, gzipSync } from "node:zlib";
import { bodyOf, file, inTurn, noise, raw, reply, routes, sha256 } from "../support/answers.js";
import { filesOf, table, unpack } from "../support/archives.js";
import { plain } from "../support/pictures.js";
import { scene } from "../support/scene.js";
import { warcRecords } from "../support/warc.js";

const WARC = ["--layout", "warc"];

const responsesIn = async (s) => (await warcRecords(s.out)).filter(({ type }) => type === "response");

test("a row has a response whose head is true of the stored file, and a metadata record", async (t) => {
  const s = await scene(t);
  const large = noise("large", 3_000_000);
  const forged = "WARC/1.1\r\nWARC-Type: response\r\nContent-Length: 0\r\n\r\n\r\n\r\n";
  const headers = { "content-encoding": "gzip", "set-cookie": "s3cret=1", "x-crawler-content-length": 1, "x-shelf": 7 };
  const site = await s.web.site(
    "a.test",
    routes({
      "/packed": reply(200, headers, gzipSync("text")),
      "/cut": inTurn(file(large, { cutAfter: 1_000_000 }), file(large)),
      "/empty": reply(200),
      "/odd": raw(
        `HTTP/1.1 200 OK\nX-Folded: a\n WARC-Type: b\nTransfer-Encoding: chunked\n\n${forged.length.toString(16)}\r\n${forged}\r\n0\r\n\r\n`,
      ),
    }),
  );
  const urls = ["/packed", "/cut", "/empty", "/odd"].map((path) => site.url(path));
  const list = s.write("l.csv", ["url,note", ...urls.map((url) => `${url.replace("//", "//me:s3cret@")},n`)]);
  const { rows } = await s.get(list, [...WARC, "-H", "X-Key: s3cret"]);
  const records = await warcRecords(s.out);
  assert.deepEqual(
    records.map(({ type }) => type),
    ["warcinfo", ...urls.flatMap(() => ["response", "metadata"])],
  );
  assert.doesNotMatch(gunzipSync(s.stored(rows[0])).toString("latin1"), /s3cret|\/\/me:/);

  const heads = rows.map((row, index) => {
    const at = records.findIndex(({ offset }) => offset === row.offset);
    const [{ url, head, payload, field }, metadata] = records.slice(at);
    assert.deepEqual([url, sha256(payload)], [urls[index], sha256(["text", large, "", forged][index])]);
    assert.deepEqual(
      [metadata.offset, metadata.field("WARC-Concurrent-To")],
      [row.offset + row.length, field("WARC-Record-ID")],
    );
    const { sha256: hash, note, path } = JSON.parse(metadata.payload);
    assert.deepEqual([hash, note, path, row.member], [row.sha256, "n", "00000.warc.gz", null]);
    assert.match(head, new RegExp(`^HTTP/1.1 200 OK\r\n.*\r\nContent-Length: ${row.bytes}\r\n\r\n$`, "s"));
    assert.doesNotMatch(head, /^(content-(encoding|range)|transfer-encoding|warc-| |x-crawler-content-length: 1\r)/im);
    return head;
  });
  assert.match(heads[0], /X-Crawler-Content-Encoding: gzip\r\n.*x-shelf: 7/s);

  await s.run(["repack", s.out, "-o", "tars"]);
  assert.ok(unpack(join(s.home, "tars")).get("00000.tar/000000001.bin").equals(large));
});

test("a resized picture's head has its new type", async (t) => {
  const s = await scene(t);
  const site = await s.web.site(
    "a.test",
    reply(200, { "content-type": "image/png" }, await plain(8, 8).png().toBuffer()),
  );
  await s.get(site.urls(1), [...WARC, "--resize", "border"]);
  const [{ head }] = await responsesIn(s);
  assert.deepEqual(head.match(/^.*content-type.*$/gim), [
    "X-Crawler-Content-Type: image/png",
    "Content-Type: image/jpeg",
  ]);
});

test("a refresh adds a file of what has changed, and the old files stay described", async (t) => {
  const s = await scene(t);
  let version = 1;
  const site = await s.web.site(
    "a.test",
    routes({
      "/0.txt": (_, response) => response.end(`v${version}`),
      "/1.txt": file(Buffer.from("tagged")),
      "/2.txt": inTurn(reply(200), reply(404)),
    }),
  );
  const listWith = (column) => s.write("l.csv", [`url,${column}`, ...site.urls(4).map((url) => `${url},1`)]);
  const first = (await s.get(listWith("a"), WARC)).rows;
  const before = s.stored(first[0]);
  version++;
  const { rows } = await s.get(listWith("b"), ["--refresh", "--sync"]);
  assert.deepEqual(
    rows.map(({ refreshed }) => refreshed),
    ["changed", "unchanged", "gone", "unchanged"],
  );
  const placeOf = ({ path, offset, length }) => [path, offset, length];
  assert.deepEqual([rows[0].path, ...rows.slice(1).map(placeOf)], ["00001.warc.gz", ...first.slice(1).map(placeOf)]);
  assert.deepEqual(
    [s.stored(first[0]), (await responsesIn(s)).slice(4).map(({ payload }) => String(payload))],
    [before, ["v2"]],
  );
  assert.deepEqual((await table(s.out)).map(({ row }) => Number(row)).sort(), [1, 1, 2, 3, 4]);
  await s.get(null, ["--refresh"]);
  assert.deepEqual([filesOf(s.out, ".warc.gz").length, (await s.run(["verify", s.out])).code], [2, 0]);

  // Writing a file again keeps the earlier version in it, and what each record said.
  const told = async () =>
    (await warcRecords(s.out))
      .filter(({ type }) => type !== "warcinfo")
      .map(({ field, payload }) => `${field("WARC-Record-ID")} ${payload}`)
      .sort();
  const history = await told();
  rmSync(join(s.out, "00000_stats.json"));
  assert.match((await s.run(["verify", s.out])).stderr, /00000\.warc\.gz/);
  assert.deepEqual(await told(), history);
  assert.equal((await s.run(["verify", s.out])).code, 0);
});

test("verify finds a damaged record, and each row ends in exactly one file", async (t) => {
  const s = await scene(t);
  const site = await s.web.site("a.test");
  const { rows } = await s.get(site.urls(5), WARC);
  const path = join(s.out, rows[2].path);
  const bytes = readFileSync(path);
  // In the gzip member's own checksum.
  bytes[rows[2].offset + rows[2].length - 6] ^= 1;
  writeFileSync(path, bytes);
  assert.equal((await s.run(["verify", s.out])).code, 1);
  const again = await s.get(null);
  const found = (await responsesIn(s)).map(({ url, path, offset, payload }) => [url, path, offset, String(payload)]);
  assert.deepEqual(
    found.sort(),
    again.rows.map(({ url, path, offset }) => [url, path, offset, bodyOf(url)]),
  );
  assert.equal(site.requests.length, 6);
});
