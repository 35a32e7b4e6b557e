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

test("a single URL column is recorded as a string", () => {
  assert.equal(JSON.stringify(readingOptions({ urlColumn: ["x"] })), '{"urlColumn":"x"}');
});
