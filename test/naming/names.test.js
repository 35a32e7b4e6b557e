import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { folded, isSafePath, marked, naturalPath } from "../../dist/src/naming/names.js";

const tree = (path, name) => naturalPath(new URL(`http://a.test${path}`), "tree", name);

test("a name is the last segment, decoded and made legal", () => {
  const wanted = {
    "/a/b%20c.jpg?x=1": "a.test/a/b c.jpg",
    "/a/": "a.test/a/index.html",
    "": "a.test/index.html",
    "//a//b": "a.test/a/b",
    "/%E5%86%99%FF.gif": "a.test/%E5%86%99%FF.gif",
    "/..%2Fup": "a.test/.._up",
    "/aux/CON.txt": "a.test/_aux/_CON.txt",
    "/console.txt": "a.test/console.txt",
    "/dot./a%3A%00": "a.test/dot_/a__",
  };
  for (const [path, name] of Object.entries(wanted)) assert.equal(tree(path), name);
  assert.deepEqual(
    ["../x\\y.bin", "/etc/", ".POLITEGET/db"].map((name) => tree("/own.bin", name)),
    ["x/y.bin", "etc/own.bin", "_.POLITEGET/db"],
  );
  assert.equal(marked("a/b.tar.gz", -1, "1234"), "a/b-1234.tar.gz");
});

test("case and composition fold away", () => {
  assert.equal(folded("Caf\u00e9/STRASSE"), folded("cafe\u0301/straße"));
});

test("whatever a list or a URL says, the path is legal everywhere and inside DIR", () => {
  const piece = fc.oneof(
    fc.string({ unit: "binary", maxLength: 6 }),
    fc.constantFrom(
      "/",
      "\\",
      "..",
      ".",
      " ",
      "%2F",
      "%2e",
      "%00",
      "nul",
      ".politeget",
      "x".repeat(130),
      "写".repeat(90),
      ".jpg",
    ),
  );
  const text = fc.array(piece, { maxLength: 14 }).map((pieces) => pieces.join(""));
  const property = fc.property(
    text,
    fc.option(text, { nil: undefined }),
    fc.constantFrom("tree", "flat"),
    (path, name, layout) => {
      const natural = naturalPath(new URL(`http://a.test/${path}`), layout, name);
      for (const result of [natural, marked(natural, -1, "12345678")]) {
        assert.ok(isSafePath(result) && result.isWellFormed() && Buffer.byteLength(result) < 900, result);
        for (const segment of result.split("/")) {
          assert.ok(Buffer.byteLength(segment) <= 255);
          assert.doesNotMatch(segment, /[\p{Cc}<>:"\\|?*]|[. ]$|^$|^nul(\.|$)|^\.politeget$/iu);
        }
      }
    },
  );
  fc.assert(property, { seed: 3, numRuns: 3000 });
});
