import assert from "node:assert/strict";
import { test } from "node:test";
import { readingOptions } from "../../dist/src/frontier/tables/lists.js";
import { hrefs, read } from "./read.js";

const [a, b] = ["http://a.test/a.jpg", "https://b.test/b.png?v=1"];
const cell = (url) => hrefs("l.jsonl", JSON.stringify({ url }));
const names = async (...args) => (await read(...args)).map(({ name }) => name);

test("a cell of absolute URLs is parted at spaces, line ends, bars and commas", async () => {
  for (const gap of [" ", "\r\n", "|", " | ", ", ", ",", " ,", ",\n"])
    assert.deepEqual(await cell(a + gap + b), [a, b], JSON.stringify(gap));
  for (const text of [`${a}, ${b}|`, `<${a}> <${b}>`, `"${a}","${b}"`, `'${a}', '${b}'`, `"${a} ${b}"`])
    assert.deepEqual(await cell(text), [a, b], text);
});

test("a URL inside a URL stays there", async () => {
  for (const url of [`http://c.test/w_300,${a}`, `http://c.test/?u=${a}`, `${b},${a}`])
    assert.deepEqual(await cell(url), [url]);
});

test("with several URL columns an empty cell is no row, and {n} counts the URLs", async () => {
  const list = `id,x,y\n1,${a},"${b} ${a}"\n2, ,${b}\n3,,\n`;
  assert.deepEqual(await names("l.csv", list, { urlColumn: ["x", "3"], name: "{ID}_{n}.{ext}" }), [
    "1_1.jpg",
    "1_2.png",
    "1_3.jpg",
    "2_1.png",
  ]);
});

test("a column wins over a field of its name, and only the template makes folders", async () => {
  const list = `name,Host,url\n../x\\y,h,${a}\n,h,http://a.test/c%2Fd.gif\n`;
  assert.deepEqual(await names("l.csv", list, { name: "{host}/{stem}/{name}" }), [
    "a.test/a/.._x_y",
    "a.test/c_d/c_d.gif",
  ]);
});

test("a template works with lists that have no header", async () => {
  assert.deepEqual(await names("l.txt", a, { name: "x/{name}" }), ["x/a.jpg"]);
  const sitemap = `<urlset><url><loc>${a}</loc><lastmod>2026</lastmod></url></urlset>`;
  assert.deepEqual(await names("l.xml", sitemap, { name: "{lastmod}/{name}" }), ["2026/a.jpg"]);
  await assert.rejects(read("l.txt", a, { name: "{SKU}" }), /\{SKU\}: l.txt has no columns/);
});

test("a single column is recorded as a string", () => {
  const options = readingOptions({ urlColumn: ["x"], nameColumn: ["n"], checksumColumn: "s" });
  assert.equal(JSON.stringify(options), '{"urlColumn":"x","nameColumn":"n","checksumColumn":"s"}');
});

test("a comma parts URLs after any file extension, but not after a number", async () => {
  for (const end of ["grib2", "safetensors", "R", "7z.001", "3gp"]) {
    const mirrors = [`http://a.test/x.${end}`, `ftp://b.test/x.${end}`];
    assert.deepEqual(await cell(mirrors.join()), mirrors);
  }
  assert.deepEqual(await cell(`http://c.test/w_0.5,${a}`), [`http://c.test/w_0.5,${a}`]);
  await assert.rejects(read("l.txt", "http://a.test/x.grib2,rain\n"), /--format/);
});

const [one, two, three] = ["1", "2", "3"].map((digit) => digit.repeat(32));
const sums = async (...args) => (await read(...args)).map(({ checksum, error }) => error ?? checksum?.hex);

test("name and checksum columns pair with the URL columns in order", async () => {
  const list = `x,y,xn,yn,xs,ys\n${a},${b},p,q,${one},${two}\n,${b},,r,,${two}\n${a} ${b},${a},s;t,u,${one};${two},\n`;
  const options = { urlColumn: ["x", "y"], nameColumn: ["xn", "yn"], checksumColumn: ["xs", "ys"] };
  assert.deepEqual(await names("l.csv", list, options), ["p", "q", "r", "s", "t", "u"]);
  assert.deepEqual(await sums("l.csv", list, options), [one, two, two, one, two, undefined]);
  assert.deepEqual(await sums("l.csv", `url,s,t\n${a},${one},${three}\n`, { checksumColumn: ["s", "t"] }), [three]);
});

test("one checksum serves the mirrors of a file, but not several files", async () => {
  const list = `url\tmd5\n${a},http://b.test/pub/a.jpg\t${one}\n${a},${b}\t${one}\n`;
  const invalid = "invalid_checksum";
  assert.deepEqual(await sums("l.tsv", list, { checksumColumn: "md5" }), [one, one, invalid, invalid]);
});

test("spaces at the end of a checksum line are no part of the name", async () => {
  const list = `${one}  a b.iso \n${two} *c.iso\t\r\nMD5 (d.iso) = ${three} \n`;
  assert.deepEqual(
    await hrefs("MD5SUMS", list, { base: "http://a.test/" }),
    ["a%20b.iso", "c.iso", "d.iso"].map((name) => `http://a.test/${name}`),
  );
});
