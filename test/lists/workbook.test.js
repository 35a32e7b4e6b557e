import assert from "node:assert/strict";
import { test } from "node:test";
import { zipSync } from "fflate";
import { readXlsx } from "hucre/xlsx";
import { encodeManifest } from "../../dist/src/index.js";
import { scene } from "../support/scene.js";
import { hrefs, read } from "./read.js";

const RELATIONS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
const relations = (list) =>
  `<Relationships>${list.map(([type, target], at) => `<Relationship Id="r${at}" Type="${RELATIONS}/${type}" Target="${target}"/>`).join("")}</Relationships>`;

/** A sheet is `{ rows, tail, links }`. A cell is text, or the rest of its XML after `<c r="A1"`. */
function workbook(sheets, more = {}) {
  const cell = (value, at) =>
    /^[ >]/.test(value) ? `<c r="${at}"${value}</c>` : `<c r="${at}" t="inlineStr"><is><t>${value}</t></is></c>`;
  const parts = {
    "[Content_Types].xml": "<Types/>",
    "_rels/.rels": relations([["officeDocument", "xl/workbook.xml"]]),
    "xl/workbook.xml": `<workbook><sheets>${Object.keys(sheets)
      .map((name, at) => `<sheet name="${name}" sheetId="${at + 1}" r:id="r${at}"/>`)
      .join("")}</sheets></workbook>`,
    "xl/_rels/workbook.xml.rels": relations([
      ...Object.keys(sheets).map((_, at) => ["worksheet", `worksheets/sheet${at}.xml`]),
      ["styles", "styles.xml"],
    ]),
    "xl/styles.xml":
      '<styleSheet><numFmts><numFmt numFmtId="164" formatCode="00000"/></numFmts><cellXfs><xf numFmtId="0"/><xf numFmtId="164"/><xf numFmtId="14"/></cellXfs></styleSheet>',
    ...more,
  };
  for (const [at, { rows, tail = "", links = [] }] of Object.values(sheets).entries()) {
    const data = rows.map(
      (cells, row) =>
        `<row r="${row + 1}">${cells.map((value, column) => cell(value, "ABCD"[column] + (row + 1))).join("")}</row>`,
    );
    parts[`xl/worksheets/sheet${at}.xml`] = `<worksheet><sheetData>${data.join("")}</sheetData>${tail}</worksheet>`;
    parts[`xl/worksheets/_rels/sheet${at}.xml.rels`] = relations(links.map((link) => ["hyperlink", link]));
  }
  return zipSync(Object.fromEntries(Object.entries(parts).map(([name, text]) => [name, Buffer.from(text)])));
}

const formula = (text, attributes = "") => ` t="str"><f${attributes}>${text}</f><v>photo</v>`;
const U = "http://a.test";

test("a cell's URL is its link, or what HYPERLINK joins", async () => {
  const rows = [
    ["SKU", "Image"],
    ["a", "see here"],
    ["b", "see here"],
    ["c", "with a #"],
    ["d", formula(`HYPERLINK("${U}/x""y","photo")`)],
    ["e", formula(`HYPERLINK("${U}/"&amp;A6&amp;$A$2,"photo")`, ' t="shared" si="0" ref="B6:B7"')],
    ["f", formula("", ' t="shared" si="0"')],
    ["g", formula(`HYPERLINK(CONCATENATE("${U}/",A8),"photo")`)],
    ["h", formula(`HYPERLINK("${U}/"&amp;LOWER(A9),"photo")`)],
  ];
  const tail =
    '<hyperlinks><hyperlink ref="B2:B3" r:id="r0"/><hyperlink ref="B4" r:id="r1" location="top"/></hyperlinks>';
  assert.deepEqual(await hrefs("s.xlsx", workbook({ S: { rows, tail, links: [`${U}/1`, `${U}/2`] } })), [
    ...["1", "1", "2", "x%22y", "ea", "fa", "g"].map((path) => `${U}/${path}`),
    "invalid_url",
  ]);
});

test("titles, empty rows and merged cells are read as they look, and numbers keep their digits", async () => {
  const rows = [
    ["Spring goods"],
    [],
    ["SKU", "Image", "Name", "More"],
    ["><v>4.006381333931E12</v>", `${U}/1`, "Cup", "><v>0.30000000000000004</v>"],
    ["", `${U}/2`, "", "><v>12345678901234567890</v>"],
    [],
    [' s="1"><v>7</v>', `${U}/3`, "", ' s="2"><v>46023</v>'],
  ];
  const tail =
    '<mergeCells><mergeCell ref="A1:D1"/><mergeCell ref="A4:A5"/></mergeCells><hyperlinks><hyperlink ref="C4" r:id="r0"/></hyperlinks>';
  const found = await read("s.xlsx", workbook({ S: { rows, tail, links: [`${U}/page`] } }), { urlColumn: "Image" });
  assert.deepEqual(
    found.map(({ meta }) => Object.values(meta)),
    [
      ["4006381333931", "Cup", "0.3"],
      ["4006381333931", "", "12345678901234567890"],
      ["00007", "", "2026-01-01"],
    ],
  );
});

test("an empty field of --name, and a link that differs from its text, are named with their lines", async () => {
  const rows = [
    ["SKU", "Image"],
    ["a", `${U}/corrected`],
    ["", `${U}/2`],
  ];
  const sheet = { rows, tail: '<hyperlinks><hyperlink ref="B2" r:id="r0"/></hyperlinks>', links: [`${U}/old`] };
  const { said } = await read("s.xlsx", workbook({ S: sheet }), { name: "{SKU}.{ext}" });
  assert.match(
    said.join("\n"),
    /line 2: the cell shows one URL but links to another.*\n.*line 3: \{SKU\} of --name is empty/,
  );
});

test("the sheet is the only one with URLs, or the one that is named", async () => {
  const [notes, one, two] = ["Read me", `${U}/1`, `${U}/2`].map((cell) => ({ rows: [[cell]] }));
  assert.deepEqual(await hrefs("s.xlsx", workbook({ notes, one })), [`${U}/1`]);
  const book = workbook({ notes, one, two });
  await assert.rejects(read("s.xlsx", book), /2 sheets \(one, two\): choose one with --sheet/);
  for (const sheet of ["Two", "3"]) assert.deepEqual(await hrefs("s.xlsx", book, { sheet }), [`${U}/2`]);
  await assert.rejects(read("s.xlsx", book, { sheet: "x" }), /no such sheet, only notes, one, two/);
});

test("a workbook that is too large, cut or no workbook is refused with the reason", async () => {
  const sheets = { S: { rows: [[`${U}/1`]] } };
  await assert.rejects(
    read("s.xlsx", workbook(sheets, { "xl/sharedStrings.xml": " ".repeat(65 << 20) })),
    /unpacks to over 64/,
  );
  await assert.rejects(read("s.xlsx", workbook(sheets).subarray(0, 500)), /cannot be read as a workbook/);
  await assert.rejects(read("s.zip", zipSync({ "a.txt": Buffer.from(U) })), /unpack it first/);
});

test("the sheet comes back with its own columns first, as text, and is a list again", async (t) => {
  const s = await scene(t);
  const [one, two] = (await s.web.site("a.test")).urls(2);
  const lines = ["SKU,url,Status,Note", `007,${one},new,=1+1`, `12345678901234567890,${two},old,_x0041_`];
  await s.get(s.write("l.csv", lines), ["--name", "{SKU}.bin"]);
  const encoded = async (format) => {
    const pieces = [];
    for await (const piece of encodeManifest(s.out, { format, flat: true })) pieces.push(Buffer.from(piece));
    return Buffer.concat(pieces);
  };
  const [{ rows, cells }] = (await readXlsx(await encoded("xlsx"))).sheets;
  assert.deepEqual(
    rows.map((row) => row.slice(0, 6)),
    [
      ["SKU", "list_Status", "Note", "status", "message", "path"],
      ["007", "new", "=1+1", "ok", null, "007.bin"],
      ["12345678901234567890", "old", "_x0041_", "ok", null, "12345678901234567890.bin"],
    ],
  );
  assert.equal(cells, undefined, "no cell is a formula");
  assert.match(String(await encoded("csv")), /^SKU,list_Status,Note,row,url,.*\r\n007,new,'=1\+1,1,/);
  const essence = async (...list) => (await read(...list)).map(({ href, meta }) => [href, meta]);
  for (const format of ["xlsx", "csv", "parquet", "jsonl"])
    assert.deepEqual(
      await essence(`m.${format}`, await encoded(format)),
      await essence("l.csv", lines.join("\n")),
      format,
    );
});
