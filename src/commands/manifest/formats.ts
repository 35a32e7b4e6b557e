/** The formats of a manifest. In none of them can a spreadsheet take text for a formula. */
import { stringifyJson } from "../../model/json.js";
import { FIELDS } from "../../model/result.js";
import type { Fields, Table } from "./table.js";

const ROW_GROUP = 10_000;

/** In a workbook these come right after the list's own columns. */
const FIRST_FIELDS = ["status", "message", "path", "url"];

/** In characters. */
const WIDTHS: Record<string, number> = { status: 9, message: 45, path: 30, url: 50 };
const USUAL_WIDTH = 18;

/** What a spreadsheet can hold in a cell. */
const MOST = { characters: 32_767, number: 1e15 };

const textOf = (value: unknown): string => (typeof value === "object" ? stringifyJson(value) : String(value));

async function* jsonl({ pages }: Table): AsyncGenerator<string> {
  for await (const page of pages) yield page.map((record) => `${stringifyJson(record)}\n`).join("");
}

function csvCell(value: unknown): string {
  const text = value === null ? "" : textOf(value);
  // The library's own guard misses a formula after a space.
  return /^\s*[=+@-]|^[\t\r]/.test(text) ? `'${text}` : text;
}

async function* csv({ columns, pages }: Table): AsyncGenerator<string> {
  const { stringify } = await import("csv-stringify/sync");
  // Semicolons and tabs are quoted too, since some spreadsheets split at them.
  const dialect = { record_delimiter: "\r\n", quoted_match: /[;\t\r\n]/ };
  const names = [...columns.keys()];
  // The header waits for the first page, so that a folder without a run prints nothing.
  const header = [names.map(csvCell)];
  for await (const page of pages) {
    const rows = page.map((record) => names.map((name) => csvCell((record as Fields)[name])));
    yield stringify([...header.splice(0), ...rows], dialect);
  }
  if (header.length > 0) yield stringify(header, dialect);
}

async function* parquet({ columns, pages }: Table): AsyncGenerator<Uint8Array> {
  const { ParquetEncoder, rowGroups } = await import("../../store/parquet.js");
  const encoder = new ParquetEncoder(columns);
  for await (const group of rowGroups(pages, ROW_GROUP)) yield encoder.add(group);
  yield encoder.end();
}

function sheetCell(value: unknown): string | number | boolean | null {
  if (value === null || value === "") return null;
  if (typeof value === "boolean" || (typeof value === "number" && Math.abs(value) < MOST.number)) return value;
  // In the file, `_x0041_` would stand for a character.
  return textOf(value)
    .slice(0, MOST.characters)
    .replace(/_(?=x[\da-f]{4}_)/gi, "_x005F_");
}

async function* xlsx({ columns, pages }: Table): AsyncGenerator<Uint8Array> {
  const { writeXlsxStream } = await import("hucre/xlsx");
  const own = [...columns.keys()].filter((name) => !Object.hasOwn(FIELDS, name));
  const names = [...new Set([...own, ...FIRST_FIELDS, ...columns.keys()])];
  async function* rows(): AsyncGenerator<ReturnType<typeof sheetCell>[]> {
    yield names.map(sheetCell);
    for await (const page of pages)
      for (const record of page) yield names.map((name) => sheetCell((record as Fields)[name]));
  }
  const widths = names.map((name) => ({ width: Object.hasOwn(WIDTHS, name) ? WIDTHS[name] : USUAL_WIDTH }));
  yield* writeXlsxStream(rows(), { name: "Results", columns: widths, freezePane: { rows: 1 } });
}

export const ENCODERS = { jsonl, csv, parquet, xlsx };
