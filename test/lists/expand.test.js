import assert from "node:assert/strict";
import { test } from "node:test";
import { expand } from "../../dist/src/lists/expand.js";

test("ranges and sets expand in order, the last fastest", () => {
  const cases = {
    "{x,y}/[09-11]": "x/09 x/10 x/11 y/09 y/10 y/11",
    "[0-25:10][A-C:2]": "0A 0C 10A 10C 20A 20C",
    "f{,.gz}": "f f.gz",
    "http://[::1]:80/\\[1-2\\]?a[]=[8-10]":
      "http://[::1]:80/[1-2]?a[]=8 http://[::1]:80/[1-2]?a[]=9 http://[::1]:80/[1-2]?a[]=10",
  };
  for (const [pattern, urls] of Object.entries(cases)) assert.equal([...expand(pattern)].join(" "), urls);
});

test("it can begin anywhere in a range of any size", () => {
  assert.deepEqual([...expand("{a,b}[1-1000000000]", 1_999_999_998)], ["b999999999", "b1000000000"]);
});

test("a mistake is named before any URL is made", () => {
  for (const pattern of ["[5-1]", "[a-9]", "[1-5:0]", "{a,b", "a]", "[1-9999999999][1-9999999999]"])
    assert.throws(() => expand(`http://a.test/${pattern}`), /^UsageError: --expand/, pattern);
});
