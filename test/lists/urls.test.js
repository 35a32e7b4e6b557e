import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { toRow } from "../../dist/src/lists/entries.js";
import { hostOf, normalUrl } from "../../dist/src/model/urls.js";
import { hrefs } from "./read.js";

test("a quote and a caret stay as they are written, raw or escaped", async () => {
  const urls = ["http://a.test/a^b%5Ec%5e'%27?s='%27^%5E%27r", "http://a.test/%^?%2'"];
  assert.deepEqual(await hrefs("l.txt", urls.map((url) => `${url}#'`).join("\n")), urls);
  assert.equal(normalUrl("c d?e='", "http://a.test/a^/%5E/b"), "http://a.test/a^/%5E/c%20d?e='");
  assert.equal(normalUrl("#top", "http://a.test/?s='%27"), "http://a.test/?s='%27");
  assert.equal(normalUrl("http://u^:%27@A.test:80?'"), "http://u%5E:%27@a.test/?'");
});

test("a URL without a usable host is invalid", async () => {
  const urls = ["http://./x", "http://../x", "https://%2e:8/", "ftp://。/x", "http://o'é.test/"];
  const found = await hrefs("l.txt", [...urls, "http://a.test./"].join("\n"));
  assert.deepEqual(found, [...urls.map(() => "invalid_url"), "http://a.test./"]);
  for (const url of [...urls, "//./", "mailto:a@b.test"]) assert.equal(normalUrl(url, "http://a.test/"), undefined);
});

const STARTS = ["", "http://", "https://", "ftp://", "//", "http://a.test/", "HTTP:\\\\", "http:", "x://h", "a.test/"];
const PIECES = [
  ..."./\\?#@:'^% \t\n\0\x7f\"<`{|[]re2é。😀\ud800",
  "..",
  "%27",
  "%5E",
  "%2e",
  "7",
  "5E",
  "a.test",
  "[::1]",
];
const text = fc
  .tuple(fc.constantFrom(...STARTS), fc.array(fc.constantFrom(...PIECES), { maxLength: 12 }))
  .map(([start, pieces]) => start + pieces.join(""));
const base = fc.constantFrom(undefined, "http://a.test/b/c?d", "https://u:p@a.test/^/%5E/?'%27");

function assertNormal(href) {
  const url = new URL(href);
  assert.notEqual(hostOf(url), "");
  assert.equal(normalUrl(href), href);
  assert.ok(!href.includes("#"));
  if (/^(https?|ftp):$/.test(url.protocol))
    assert.match(href.slice(href.indexOf("/", url.protocol.length + 2)), /^\/[!-~]*$/);
}

test("any Location gives nothing, or the same URL in a normal form that can be sent", () => {
  const property = fc.property(text, base, (location, base) => {
    const href = normalUrl(location, base);
    if (href === undefined) return;
    assertNormal(href);
    assert.equal(new URL(href).href, new URL(location, base).href.split("#")[0]);
  });
  fc.assert(property, { seed: 12, numRuns: 20_000 });
});

test("any entry of a list gives an invalid row, or a normal form that can be sent", () => {
  const property = fc.property(text, base, (entry, base) => {
    const { target, href } = toRow(entry, { base });
    if (target instanceof URL) assertNormal(href);
    else assert.match(target.error, /^(invalid_url|unsupported_scheme)$/);
  });
  fc.assert(property, { seed: 12, numRuns: 20_000 });
});
