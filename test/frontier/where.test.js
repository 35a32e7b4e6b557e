import assert from "node:assert/strict";
import { test } from "node:test";
import { RowFilter } from "../../dist/src/frontier/db/row-filter.js";

/** The values of a single column that pass. */
const passing = (expression, values) => new RowFilter(expression).keep(values, (value) => [value]);

test("text that is a number compares as one, and what is no number is neither larger nor smaller", () => {
  const cells = ["0.25", "0.5", " 10 ", "1e-3", 0.4, 7, "", " ", null, "NaN", "N/A"];
  for (const expression of ["score > 0.3", "0.3 < score", "score BETWEEN 0.3 AND 99", "NOT score <= 0.3"])
    assert.deepEqual(passing(expression, cells), ["0.5", " 10 ", 0.4, 7], expression);
  assert.deepEqual(passing("score IS NULL", cells), ["", " ", null, "NaN"]);
  assert.deepEqual(passing("id = 9007199254740993", [9007199254740993n, "9007199254740992"]), [9007199254740993n]);
  assert.deepEqual(passing("flag", [true, false]), [true]);
});

test("true and false are read as tools write them, and other text is neither", () => {
  const cells = ["True", "FALSE", "false", false, "1", "0", "UNLIKELY"];
  for (const expression of ["NOT nsfw", "nsfw = false", "nsfw = 0", "nsfw IS false"])
    assert.deepEqual(passing(expression, cells), ["FALSE", "false", false, "0"], expression);
  assert.deepEqual(passing("nsfw = 'UNLIKELY' OR nsfw = 'True'", cells), ["True", "UNLIKELY"]);
});

test("a cell that is no number passes no test of numbers, however that is written", () => {
  const passingPairs = (expression, rows) => new RowFilter(expression).keep(rows, (row) => row);
  const sizes = [
    ["N/A", "300"],
    ["1000", "300"],
  ];
  for (const expression of ["min(w, h) >= 200", "w >= h", "w / h > 3.3", "(w) > 200 AND h", "w * 2 > -1 AND h <> ''"])
    assert.deepEqual(passingPairs(expression, sizes), [sizes[1]], expression);
  const names = [
    ["a", "b"],
    ["b", "b"],
  ];
  assert.deepEqual([passingPairs("x < y", names), passingPairs("x = y", names)], [[names[0]], [names[1]]]);
  assert.deepEqual(passing("length(coalesce(x, 0)) = 3", ["abc", "ab"]), ["abc"]);
});

test("text keeps its zeros and its order, and a name may be a type's or be quoted", () => {
  const cells = ["007", "7", "70", "it's"];
  assert.deepEqual(passing("sku LIKE '00%' OR length(sku) = 4", cells), ["007", "it's"]);
  assert.deepEqual(passing(`"Image ""A"""  IN ('007', 'it''s')`, cells), ["007", "it's"]);
  assert.deepEqual([passing("sku = '7'", cells), passing("sku = 7", cells)], [["7"], ["007", "7"]]);
  assert.deepEqual(passing("TEXT >= '2024-06' AND cast(TEXT AS text) <> ''", ["2024-05-31", "2024-06-01"]), [
    "2024-06-01",
  ]);
  assert.deepEqual(passing("1", cells), cells);
});

test("a mistake is named with its place, and nothing but the row can be read", () => {
  for (const [expression, message] of [
    ["a > > 1", /at character 5 /],
    ["a > 1 b < 2", /at character 7 /],
    ["(a > 1", /at its end/],
    ["a = 'x", /quote that is not closed at character 5/],
    ["a > 1) OR (1", /bracket too many/],
    ["a > 1; DROP TABLE row", /cannot use at character 6/],
    ["'a' > 0.3", /double quotes/],
    ["a > 1 && a < 3", /AND or OR/],
    ["a = ?", /cannot use/],
    ["a IN (SELECT 1)", /only read the row/],
    ["a IN sqlite_master", /no list in brackets/],
    ["random() > 0", /unknown function/],
    ["round(a, 1, 2)", /number of arguments/],
  ])
    assert.throws(() => new RowFilter(expression), message, expression);
});
