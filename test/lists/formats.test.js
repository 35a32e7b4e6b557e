import assert from "node:assert/strict";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import { parquetWriteBuffer } from "hyparquet-writer";
import { hrefs, read } from "./read.js";

const [U, V, W] = ["http://a.test/1.jpg", "http://a.test/2.jpg", "http://a.test/3.jpg"];
const MD5 = "900150983cd24fb0d6963f7d28e17f72";

test("text has one URL a line, as people type them", async () => {
  const text = `# note\n\n <${U}> \r"${V}" ${W}\r\na.test/w_1,h_2/two words#top\nsee the others\ngopher://a.test/\n`;
  const rows = await read("urls.txt", text);
  assert.deepEqual(
    rows.map(({ href, error }) => href ?? error),
    [U, V, W, "http://a.test/w_1,h_2/two%20words", "invalid_url", "unsupported_scheme"],
  );
  assert.match(rows[4].message, /^urls\.txt, line 6: /);
});

test("a byte that is not UTF-8 is percent-encoded in a URL, and Windows-1252 elsewhere", async () => {
  const [row] = await read("l.csv", Buffer.from("url,caption\nhttp://a.test/caf\xe9,th\xe9 \x80\n", "latin1"));
  assert.deepEqual([row.href, row.meta], ["http://a.test/caf%E9", { caption: "thé €" }]);
});

test("a stray byte spoils no character beside it, and one that Windows-1252 lacks keeps its number", async () => {
  const bytes = Buffer.from("url,caption\nhttp://a.test/\xc3\xa9\xe9,\xe7\x8c\xab\x81\xed\xa0\x80\xc3\xa9", "latin1");
  const [row] = await read("l.csv", bytes);
  assert.deepEqual([row.href, row.meta], ["http://a.test/%C3%A9%E9", { caption: "猫\x81í\xa0€é" }]);
});

test("Conceptual Captions: a caption, a tab and a URL, with quotes as text", async () => {
  const rows = await read("Train_GCC.tsv", `"hello" there\t${U}\n"unclosed , 6\t${V}\n"whole"\t${W}\n`);
  assert.deepEqual(
    rows.map(({ href, meta }) => [href, meta[1]]),
    [
      [U, '"hello" there'],
      [V, '"unclosed , 6'],
      [W, '"whole"'],
    ],
  );
});

test("Open Images: several URL columns are a question, and a base64 MD5 is a checksum", async () => {
  const text = `ImageID,OriginalURL,OriginalLandingURL,OriginalMD5\n00a,${U},${V},${Buffer.from(MD5, "hex").toString("base64")}\n`;
  await assert.rejects(read("images.csv", text), /OriginalURL, OriginalLandingURL.*--url-column/);
  const [row] = await read("images.csv", text, { urlColumn: "originalurl", checksumColumn: "4", idColumn: "ImageID" });
  assert.deepEqual([row.href, row.checksum, row.key], [U, { algorithm: "md5", hex: MD5 }, "00a"]);
});

test("an ENA file report: URLs without a scheme, joined by semicolons and paired with their checksums", async () => {
  const text = `run\tfastq_md5\tfastq_ftp\nR1\t${MD5};${"0".repeat(32)}\tftp.a.test/v/1_1.fastq.gz;ftp.a.test/v/1_2.fastq.gz\nR2\t${MD5}\tftp.a.test/a.gz;ftp.a.test/b.gz\nR3\t\t\n`;
  const rows = await read("filereport.txt", text, { checksumColumn: "fastq_md5" });
  assert.deepEqual(
    rows.slice(0, 2).map(({ href, checksum }) => [href, checksum.hex]),
    [
      ["http://ftp.a.test/v/1_1.fastq.gz", MD5],
      ["http://ftp.a.test/v/1_2.fastq.gz", "0".repeat(32)],
    ],
  );
  assert.deepEqual(
    rows.slice(2).map(({ error }) => error),
    ["invalid_checksum", "invalid_checksum", "invalid_url"],
  );
});

test("Common Crawl: gzipped paths need a base", async () => {
  const paths = gzipSync("crawl-data/CC/0.warc.gz\ncrawl-data/CC/1.warc.gz\n");
  await assert.rejects(read("warc.paths.gz", paths), /no URL.*--base/);
  assert.deepEqual(
    await hrefs("warc.paths.gz", paths, { base: "https://a.test/" }),
    [0, 1].map((n) => `https://a.test/crawl-data/CC/${n}.warc.gz`),
  );
});

test("a German spreadsheet: a title, semicolons, decimal commas and empty rows", async () => {
  const rows = await read(
    "Liste.csv",
    `\ufeffBilder, Stand 3.1.;;\r\n;;\r\nNr;Preis;Bild\r\n1;1,50;${U}\r\n;;\r\n2;2,00;${V}\r\n`,
  );
  assert.deepEqual(
    rows.map(({ href, meta }) => [href, meta]),
    [
      [U, { Nr: "1", Preis: "1,50" }],
      [V, { Nr: "2", Preis: "2,00" }],
    ],
  );
  assert.deepEqual(rows.said, ['table (semicolons, with header), URLs in column "Bild"']);
});

test("a stray quote costs no other row, and a bad row is named by its line", async () => {
  const rows = await read("l.csv", `url,caption\n${U},"never closed\n${V},"two\nlines"\nnothing,x\n${W},end\n`);
  assert.deepEqual(
    rows.map(({ href, error }) => href ?? error),
    [U, V, "invalid_url", W],
  );
  assert.deepEqual([rows[1].meta.caption, /line 5/.test(rows[2].message)], ["two\nlines", true]);
});

test("a comma after every file name is a question", async () => {
  await assert.rejects(read("l.txt", `${U},cat\n${V},dog\n`), /--format/);
  assert.deepEqual(await hrefs("l.txt", `${U},cat\n`, { format: "text" }), [`${U},cat`]);
});

test("JSON keeps large integers and nesting, and a broken line costs its row", async () => {
  const line = `{"id": 9007199254740993, "tags": [1, {"a": null}], "__proto__": 1, "link": "${U}"}`;
  const [first, broken] = await read("l.jsonl", `${line}\n{"link": \n`);
  assert.deepEqual([first.href, first.meta.id, first.meta.tags], [U, 9007199254740993n, [1, { a: null }]]);
  assert.match(broken.message, /line 2: this is not JSON/);
  assert.equal((await read("l.json", `[\n${line}\n]`))[0].meta.id, 9007199254740993n);
  await assert.rejects(read("l.json", `["${U}", "${V}`), /ends before/);
  await assert.rejects(read("l.json", `{\n"urls": ["${U}"]\n}`), /does not start with \[/);
});

test("JSON Lines may have remarks around them, and commas after them", async () => {
  const rows = await read("l", `// exported\n\`\`\`json\n{"url": "${U}"}\n{"url": "${V}"},\n\`\`\`\n`);
  assert.deepEqual(
    rows.map(({ href }) => href),
    [U, V],
  );
  await assert.rejects(read("l", `// exported\n["${U}"]`), /Take out what stands before it/);
});

test("a LAION-style Parquet file keeps its 64-bit integers, nulls and timestamps", async () => {
  const columnData = [
    { name: "SAMPLE_ID", type: "INT64", data: [2n ** 62n + 1n, null] },
    { name: "URL", type: "STRING", data: [U, null] },
    { name: "TEXT", type: "STRING", data: ["猫", "x"] },
    { name: "seen", type: "TIMESTAMP", data: [new Date(1500), null] },
  ];
  const bytes = Buffer.from(parquetWriteBuffer({ columnData, rowGroupSize: 1 }));
  for (const content of [bytes, gzipSync(bytes)]) {
    const [first, second] = await read("part-0", content, { captionColumn: "TEXT" });
    assert.deepEqual(
      [first.href, first.caption, first.meta],
      [U, "猫", { SAMPLE_ID: 2n ** 62n + 1n, TEXT: "猫", seen: "1970-01-01T00:00:01.500Z" }],
    );
    assert.deepEqual([second.meta.SAMPLE_ID, second.message], [null, "part-0, row 2: the URL is missing"]);
  }
  await assert.rejects(read("cut.parquet", bytes.subarray(0, -20)), /cut\.parquet cannot be read as Parquet/);
});

test("a Parquet decimal of over 15 digits keeps them all, as text", async () => {
  const decimal = { converted_type: "DECIMAL", repetition_type: "OPTIONAL" };
  const schema = [
    { name: "root", num_children: 4 },
    { name: "url", type: "BYTE_ARRAY", converted_type: "UTF8", repetition_type: "REQUIRED" },
    { name: "id", type: "FIXED_LEN_BYTE_ARRAY", type_length: 16, precision: 38, scale: 0, ...decimal },
    { name: "sum", type: "INT64", precision: 18, scale: 3, ...decimal },
    { name: "price", type: "INT32", precision: 5, scale: 2, ...decimal },
  ];
  const columnData = [
    { name: "url", data: [U, V] },
    { name: "id", data: [-(10n ** 30n) - 1n, null] },
    { name: "sum", data: [10n ** 17n + 1n, -5n] },
    { name: "price", data: [1.25, null] },
  ];
  const rows = await read("a.parquet", Buffer.from(parquetWriteBuffer({ columnData, schema })));
  assert.deepEqual(
    rows.map(({ meta }) => meta),
    [
      { id: "-1000000000000000000000000000001", sum: "100000000000000.001", price: 1.25 },
      { id: null, sum: "-0.005", price: null },
    ],
  );
});

test("a sitemap gives each url/loc, and an index names its sitemaps", async () => {
  const image = `<image:image><image:loc>${W}</image:loc></image:image>`;
  const text = `<?xml version="1.0"?>\n<urlset><url>${image}<loc>${U}?a=1&amp;b</loc></url><url><loc><![CDATA[${V}]]></loc></url></urlset>`;
  assert.deepEqual(await hrefs("sitemap", text), [`${U}?a=1&b`, V]);
  await assert.rejects(
    read("s.xml", `<sitemapindex><sitemap><loc>${U}</loc></sitemap></sitemapindex>`),
    /sitemap index.*1\.jpg, give it with -i/,
  );
  await assert.rejects(read("s.xml", text.slice(0, -12)), /ends in the middle/);
});

test("aria2's options are obeyed or warned of once", async () => {
  const rows = await read(
    "in.txt",
    `${U}\t${V}\n dir=d\n out=x\n split=4\n header=X-A: b\n checksum=md5=${MD5}\n${W}\n split=2\n dir=e\n`,
  );
  assert.deepEqual(rows[0], {
    url: U,
    href: U,
    mirrors: [V],
    name: "d/x",
    headers: [["x-a", "b"]],
    checksum: { algorithm: "md5", hex: MD5 },
  });
  assert.deepEqual([rows[1].name, rows.said.length], ["e/", 2]);
});

test("what is no list is refused, with what to do", async () => {
  const cases = [
    ["", /is empty/],
    ["# only\n\n", /no URL/],
    ["a,b\n1,2\n", /no URL|no column/],
    ["<!DOCTYPE html><html><a href=x>", /web page/],
    [
      Buffer.from("89504e470d0a1a0a0000000d494844520000000100000001080600000000000000000000004944415400", "hex"),
      /\.png file/,
    ],
    [gzipSync(`${U}\n`.repeat(99)).subarray(0, -9), /cut short/],
    [`${U}\n${"x".repeat(17 << 20)}`, /line 2.*16 MiB/],
  ];
  for (const [content, message] of cases) await assert.rejects(read("file", content), { name: "UsageError", message });
  await assert.rejects(read("l.csv", `url,a\n${U},1\n`, { nameColumn: "b" }), /--name-column b.*url, a/);
});
