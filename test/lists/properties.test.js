import assert from "node:assert/strict";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { decode } from "../../dist/src/lists/decoding.js";
import { linesOf } from "../../dist/src/lists/lines.js";
import { read } from "./read.js";

const textFrom = (...pieces) => fc.array(fc.constantFrom(...pieces), { maxLength: 6 }).map((some) => some.join(""));

const ENCODINGS = {
  plain: (text) => Buffer.from(text),
  bom: (text) => Buffer.from(`\ufeff${text}`),
  utf16: (text) => Buffer.from(`\ufeff${text}`, "utf16le"),
  utf16be: (text) => Buffer.from(`\ufeff${text}`, "utf16le").swap16(),
  gzip: gzipSync,
};

test("random rows, written in a random dialect, are read back unchanged", async () => {
  const row = fc.record({
    path: textFrom("a", "/", ",", "é", "?q=", "%20"),
    note: textFrom("cat", " ", ",", ";", "|", '"', "\n", "猫", "7", "'"),
  });
  const dialect = fc.record({
    delimiter: fc.constantFrom(",", ";", "|", "\t"),
    end: fc.constantFrom("\n", "\r\n", "\r"),
    encoding: fc.constantFrom(...Object.keys(ENCODINGS)),
    name: fc.constantFrom("url", "URL", " Url ", "image_link"),
    column: fc.integer({ min: 0, max: 2 }),
    quoteAll: fc.boolean(),
    title: fc.boolean(),
    file: fc.constantFrom("l.csv", "l.txt", "list"),
  });
  const property = fc.asyncProperty(
    fc.array(row, { minLength: 1, maxLength: 12 }),
    dialect,
    async (given, { delimiter, end, encoding, name, column, quoteAll, title, file }) => {
      const isBare = delimiter === "\t" && !quoteAll;
      const rows = given.map(({ path, note }, id) => ({
        url: `http://a.test/${id}${path}`,
        id: String(id),
        note: isBare ? `a ${note.replaceAll("\n", "")}` : note,
      }));
      const quoted = (cell) =>
        !isBare && (quoteAll || /["\n]/.test(cell) || cell.includes(delimiter))
          ? `"${cell.replaceAll('"', '""')}"`
          : cell;
      const line = (url, ...rest) => rest.toSpliced(column, 0, url).map(quoted).join(delimiter);
      const lines = [
        ...(title ? ["My export", ""] : []),
        line(name, "id", "note"),
        ...rows.map(({ url, id, note }) => line(url, id, note)),
      ];
      const found = await read(file, ENCODINGS[encoding](lines.join(end) + end));
      assert.deepEqual(
        found.map(({ url, meta }) => ({ url, ...meta })),
        rows,
      );
    },
  );
  await fc.assert(property, { seed: 11, numRuns: 400 });
});

test("random bytes give a refusal that names the list, or rows that each have a URL or say where they stand", async () => {
  const pieces = [
    "http://a.test/x",
    "url",
    ",",
    "\t",
    ";",
    "\n",
    "\r",
    '"',
    "[",
    "]",
    "{",
    "}",
    ":",
    "<urlset>",
    "<url><loc>",
    "</",
    " out=",
    "#",
    "PAR1",
    "\x1f\x8b",
    "\xff\xfe",
    "\0",
    "\xe9",
  ];
  const content = fc.oneof(
    fc.uint8Array({ maxLength: 200 }),
    fc
      .array(fc.constantFrom(...pieces), { maxLength: 40, size: "max" })
      .map((some) => Buffer.from(some.join(""), "latin1")),
  );
  const format = fc.constantFrom(
    undefined,
    undefined,
    undefined,
    "csv",
    "tsv",
    "json",
    "jsonl",
    "parquet",
    "aria2",
    "sitemap",
  );
  const property = fc.asyncProperty(content, format, fc.constantFrom("l", "l.csv"), async (bytes, format, name) => {
    const outcome = await read(name, bytes, { format }).catch((error) => error);
    if (!Array.isArray(outcome)) {
      assert.equal(outcome.name, "UsageError", outcome.stack);
      return assert.match(outcome.message, /(^| )l(\.csv)?[ ,:]/);
    }
    assert.ok(outcome.some(({ error }) => error !== "invalid_url"));
    for (const { href, error, message } of outcome) {
      if (error) assert.match(`${error} ${message}`, /^(invalid_url|unsupported_scheme) l(\.csv)?, \w+ \d+: /);
      else assert.match(new URL(href).protocol, /^(https?|ftp):$/);
    }
  });
  await fc.assert(property, { seed: 5, numRuns: 1500 });
});

test("random bytes between the lines of a text list cost none of its URLs, and add none", async () => {
  const noise = fc.array(fc.constantFrom(...'\0\t\r\n\x1b "#,;<[{x\x80\xc3\xe9\xf0\xff'), { maxLength: 12 });
  const property = fc.asyncProperty(fc.array(noise, { minLength: 1, maxLength: 20 }), async (noises) => {
    const urls = noises.map((_, index) => `http://a.test/${index}`);
    // The comment is longer than the start by which a file is judged to be binary.
    const lines = ["#".repeat(1024), ...urls.flatMap((url, index) => [noises[index].join(""), url])];
    const rows = await read("l", Buffer.from(lines.join("\n"), "latin1"), { format: "text" });
    assert.deepEqual(
      rows.flatMap(({ href }) => href ?? []),
      urls,
    );
  });
  await fc.assert(property, { seed: 7, numRuns: 300 });
});

test("where the chunks of a list end makes no difference", async () => {
  const linesIn = async (chunks) => {
    const lines = [];
    for await (const batch of linesOf(decode(chunks, "utf-8"), "l")) lines.push(...batch.lines);
    return lines;
  };
  const property = fc.asyncProperty(
    fc.array(fc.constantFrom("61", "0d", "0a", "c3a9", "e78cab", "f09f98ba", "e9", "80", "f0"), {
      size: "max",
      maxLength: 30,
    }),
    async (pieces) => {
      const bytes = Buffer.from(pieces.join(""), "hex");
      assert.deepEqual(await linesIn([...bytes].map((byte) => Buffer.from([byte]))), await linesIn([bytes]));
    },
  );
  await fc.assert(property, { seed: 2, numRuns: 500 });
});
