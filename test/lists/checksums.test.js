import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { test } from "node:test";
import { download, plan } from "../../dist/src/index.js";
import { Checksums } from "../../dist/src/lists/checksums.js";
import { bodyOf } from "../support/answers.js";
import { assertStored, errorsOf, scene } from "../support/scene.js";

const sum = (data, algorithm = "md5") => createHash(algorithm).update(data).digest("hex");
const WRONG = sum("other");

test("entries are found however they were written, by whole segments, the longest first", async (t) => {
  const s = await scene(t);
  const lines = [
    "\ufeff-----BEGIN PGP SIGNED MESSAGE-----",
    "Hash: SHA256",
    "",
    "# a comment",
    `${sum("1").toUpperCase()} *./two words#1.iso`,
    `${sum("2")}  a.nc`,
    `${sum("3")} v2/a.nc`,
    `\\${sum("4")}  back\\\\slash\\n%41é`,
    `MD5 (b (1).nc) = ${sum("5")}`,
    `SHA2-256(b (1).nc)= ${sum("5", "sha256")}`,
    `${sum("6")}  never.nc`,
    "-----BEGIN PGP SIGNATURE-----",
    "",
    "iQIz",
    "-----END PGP SIGNATURE-----",
  ];
  const table = await Checksums.load(s.write("SUMS", lines.join("\r\n")));
  const found = (path, options) => {
    const row = { target: new URL(path, "http://a.test"), options };
    table.attach(row);
    return row.options?.checksum.hex;
  };
  assert.equal(found("/x/two%20words%231.iso?v=1"), sum("1"));
  assert.equal(found("/xv2/a.nc"), sum("2"));
  assert.equal(found("/x/v2/a.nc"), sum("3"));
  assert.equal(found("/back%5Cslash%0A%2541é"), sum("4"));
  assert.equal(found("/b (1).nc"), sum("5", "sha256"));
  assert.equal(found("/data.nc"), undefined);
  assert.equal(found("/a.nc", { checksum: { hex: WRONG } }), WRONG);
  assert.match(table.unused(), /1 entry, such as "never.nc"/);
});

test("a checksum file that cannot be used ends the run before any request", async (t) => {
  const s = await scene(t);
  const site = await s.web.site("a.test");
  for (const [path, message] of [
    ["missing", /--checksums .*missing/],
    [s.write("empty", ""), /no checksum/],
    [s.write("cut", [`${WRONG}  a`, "abc  b"]), /line 2/],
    [s.write("blake", [`BLAKE2b (a) = ${sum("", "sha512")}`]), /line 1/],
    [s.write("twice", [`${WRONG}  a`, `${sum("")}  ./a`]), /two different sums/],
  ]) {
    const { code, stderr } = await s.get(site.urls(1), ["--checksums", path]);
    assert.equal(code, 2);
    assert.match(stderr, message);
  }
  assert.equal(site.requests.length, 0);
});

for (const more of [[], ["--refresh"], ["--id-column", "id"]]) {
  test(`sums that come later or change check the same rows again ${more.join(" ")}`, async (t) => {
    const s = await scene(t);
    const site = await s.web.site("a.test");
    const [a, b] = [site.url("/a"), site.url("/b")];
    const list = s.write("list.csv", ["id,url", `1,${a}`, `2,${b}`, `3,${b}`]);
    const args = ["--checksums", "SUMS", "--retries", "0", ...more];
    await s.get(list, more);

    s.write("SUMS", [`${sum(bodyOf(a))}  a`, `${WRONG}  b`, `${WRONG}  c`]);
    const checked = await s.get(list, args);
    assert.deepEqual(errorsOf(checked.rows), [null, "checksum_mismatch", "checksum_mismatch"]);
    assert.match(checked.stderr, /no row for 1 entry/);

    s.write("SUMS", [`${sum(bodyOf(a))}  a`, `${sum(bodyOf(b))}  b`]);
    for (const again of [args, args, more]) {
      const { rows, stderr } = await s.get(list, again);
      assertStored(s, rows);
      assert.deepEqual([rows.length, s.files().length], [3, 2]);
      assert.doesNotMatch(stderr, /--checksums/);
    }
  });
}

test("rows that are in an archive already are counted as not checked", async (t) => {
  const s = await scene(t);
  const url = (await s.web.site("a.test")).url("/a");
  await s.get(url, ["--layout", "tar"]);
  const { rows, stderr } = await s.get(url, ["--checksums", s.write("SUMS", [`${WRONG}  a`])]);
  assert.equal(rows.length, 1);
  assert.match(stderr, /too late for 1 row/);
});

test("the folder alone goes on with the checksums of a half-read list", async (t) => {
  const s = await scene(t);
  const url = (await s.web.site("a.test")).url("/a");
  const args = ["--retries", "0", "--checksums", s.write("SUMS", [`${WRONG}  a`])];
  const filler = Array(20_000).fill(JSON.stringify(url.replace(/a$/, "b")));
  assert.equal((await s.get(s.write("list.json", `[${filler},{]`), args)).code, 2);
  s.write("list.json", `[${filler},"${url}"]`);
  assert.deepEqual(errorsOf((await s.get(null)).rows), [null, "checksum_mismatch"]);
});

test("a program's requests are checked", async (t) => {
  const s = await scene(t);
  const url = (await s.web.site("a.test")).url("/a");
  const checksums = s.write("SUMS", [`${WRONG}  a`]);
  const run = download({ output: s.out, dnsServer: s.web.dns.server, retries: 0, checksums });
  await run.request(url);
  run.end();
  await run.finished;
  assert.deepEqual(errorsOf(await s.manifest()), ["checksum_mismatch"]);
});

test("a checksum file is a list only with --base", async (t) => {
  const s = await scene(t);
  const site = await s.web.site("a.test");
  const list = s.write("MD5SUMS", [`${sum(bodyOf(site.url("/v/a%3F")))}  ./a?`, `${WRONG}  b`, "cut"]);
  const refused = await s.get(list);
  assert.equal(refused.code, 2);
  assert.match(refused.stderr, /--base/);
  const { rows } = await s.get(list, ["--base", site.url("/v/"), "--retries", "0"]);
  assert.deepEqual(errorsOf(rows), [null, "checksum_mismatch", "invalid_url"]);
});

test("a plan shares a large file among idle workers, under the delay", async () => {
  const seconds = async (files, options) => {
    const lists = Array.from({ length: files }, (_, index) => `http://127.0.0.1/${index}`);
    const found = await plan({ lists, delay: 0, fileSize: "300M", connectionSpeed: "10M", ...options });
    assert.equal(found.seconds, found.limit_seconds);
    return found.seconds;
  };
  assert.equal(await seconds(1), 7.6);
  assert.equal(await seconds(1, { split: "off" }), 30.1);
  assert.equal(await seconds(1, { delay: "1s" }), 9.1);
  assert.equal(await seconds(1, { delay: "1m" }), 30.1);
  assert.equal(await seconds(4), 30.1);
  assert.equal(await seconds(5), 37.7);
  await assert.rejects(seconds(1, { fileSize: undefined }), /--file-size/);
});
