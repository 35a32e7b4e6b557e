import assert from "node:assert/strict";
import { test } from "node:test";
import { OPTIONS } from "../../dist/src/options.js";
import { hrefs, read } from "./read.js";

const [U, V, W] = [1, 2, 3].map((n) => `http://a.test/${n}.jpg`);
const cells = async (...args) => (await read(...args)).map(({ href, meta }) => [href, meta]);

test("a note is no part of a URL, whatever it holds", async () => {
  const text = `${U} # a, b.jpg, ${W}\n<${V}> ${W}\t#x\n${U}#part\n`;
  assert.deepEqual(
    (await read("l.txt", text)).map(({ url }) => url),
    [U, V, W, `${U}#part`],
  );
  assert.deepEqual(await cells("l.txt", `${U} # the cover\n${V} # the back\n`), [
    [U, undefined],
    [V, undefined],
  ]);
  assert.deepEqual(await hrefs("l.txt", `${U} # not /old.jpg, no\n`), [U]);
  assert.deepEqual(await hrefs("l.csv", `url\n${U} # note\n`), [U]);
  assert.deepEqual(await cells("l.txt", `url,text\n${U},Item #3\n`), [[U, { text: "Item #3" }]]);
});

test("spaces part the cells where as many words follow each file's URL", async () => {
  const rows = `${U}   12 abc # note\n  ${V} 345 def\n`;
  assert.deepEqual(await cells("l.txt", rows), [
    [U, { 2: "12", 3: "abc" }],
    [V, { 2: "345", 3: "def" }],
  ]);
  for (const top of ["url size sum\n", "# link size sum\n", "The URL of each file\n\nURL  size sum\n---- ---- ---\n"])
    assert.deepEqual((await cells("l.txt", top + rows))[0], [U, { size: "12", sum: "abc" }], top);
  const odd = await cells("l.txt", `${rows.repeat(5)}http://a.test/two words.pdf 6 ghi\n`);
  assert.deepEqual(odd.at(-1), ["http://a.test/two%20words.pdf", { 2: "6", 3: "ghi" }]);
});

test("spaces stay in URLs that only resemble a table", async () => {
  for (const path of ["two words.pdf", "Mr.bean at home.jpg", "v1.2 final", "get.php?q=a.b c"])
    assert.deepEqual(await hrefs("l.txt", `http://a.test/${path}\n`), [new URL(`http://a.test/${path}`).href]);
  assert.deepEqual(await hrefs("l.txt", `${U} ${V}\n`), [U, V]);
  assert.deepEqual(await hrefs("l.txt", `${U} 1\n`, { format: "text" }), [`${U}%201`]);
});

test("the last comment above the rows is their header if it has as many cells", async () => {
  assert.deepEqual(await cells("l.txt", `#a\tb\n# id\tpath\n# --\t----\nG1\t${U}\n`), [[U, { id: "G1" }]]);
  assert.deepEqual(await cells("l.txt", `# link,size\n${U},5\n`), [[U, { size: "5" }]]);
  assert.deepEqual(await cells("l.txt", `# ${V}\t4\n${U}\t5\n`), [[U, { 2: "5" }]]);
  const resized = "http://a.test/w_3,h_2/c.jpg";
  assert.deepEqual(await hrefs("l.txt", `# Photos, resized\n${resized}\n`), [resized]);
});

test("aria2's options may have spaces around the sign, and a header may be repeated", async () => {
  const text = `${U}\n out = x y\n header = Cookie: a=1\n header=cookie: b=2\n header=X-A: 1\n header=X-A: 2\n`;
  const [row, ...rest] = await read("l.txt", text);
  assert.deepEqual(
    [row.name, row.headers, rest],
    [
      "x y",
      [
        ["cookie", "a=1; b=2"],
        ["x-a", "1, 2"],
      ],
      [],
    ],
  );
});

test("without any option, URLs a tab apart are mirrors only if they name one file on several hosts", async () => {
  const rows = await read("l.txt", `${U}\thttp://b.test/pub/1.jpg\n${V}\n`);
  assert.deepEqual(
    rows.map(({ mirrors }) => mirrors),
    [["http://b.test/pub/1.jpg"], undefined],
  );
  assert.deepEqual(await hrefs("l.txt", `${U}\thttp://b.test/2.jpg\n`), [U, "http://b.test/2.jpg"]);
});

test("a list is read in the encoding that is named, and an unknown name is refused", async () => {
  const bytes = Buffer.concat([Buffer.from(`url,text\n${U},`), Buffer.from("955c82cc944c", "hex")]);
  assert.deepEqual(await cells("l.csv", bytes, { encoding: "shift_jis" }), [[U, { text: "表の猫" }]]);
  assert.deepEqual(await hrefs("l.txt", Buffer.from(`${U}\n`, "utf16le"), { encoding: "utf16le" }), [U]);
  for (const name of ["klingon", "hex", "constructor", ""])
    assert.throws(() => OPTIONS.encoding.kind.parse(name), /must be an encoding/);
});
