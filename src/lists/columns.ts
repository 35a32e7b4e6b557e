/** The rules that all formats with columns share: which column holds the URL, and what a record's rows are. */

import { UsageError } from "../model/errors.js";
import { parseJson } from "../model/json.js";
import { FIELDS } from "../model/result.js";
import type { Row } from "../model/row.js";
import { dashed } from "../options.js";
import { urlsIn } from "./cells.js";
import { asText } from "./decoding.js";
import { encodeMeta, type Meta, makeRow, type RowRequest, unwrapped } from "./entries.js";
import { findColumn, listed, textOf } from "./fields.js";
import { cellsIn, templateColumns } from "./naming.js";
import type { Context, RepeatableColumn } from "./row.js";
import { areMirrors, Likeness, likeness, looksLikePath } from "./urls.js";
import { type AddCells, whereCells } from "./where.js";

/** By column. Without a header the columns are `1`, `2` and so on. */
export type Fields = Record<string, unknown>;

const ROLES = ["captionColumn", "idColumn", "blurColumn"] as const;

/** Columns that only our own manifests have together. */
const MANIFEST = ["row", "url", "status", "final_url", "sha256"];

/** Of a list's empty cells for `--name`, so many are named. */
const MOST_WARNINGS = 10;

export const isUrlName = (name: string): boolean => /^url$/i.test(name);

/** A plain assignment to `__proto__` would store nothing. */
export function setField(fields: Fields, name: string, value: unknown): void {
  if (name === "__proto__") Object.defineProperty(fields, name, { value, enumerable: true, configurable: true });
  else fields[name] = value;
}

/** One of a record's URLs. `inCell` is its place in its cell, from 0. */
interface RecordUrl {
  url: string;
  column: string;
  inCell: number;
  meta: Meta;
}

export class Columns {
  readonly urls: string[];
  readonly #names: string[];
  readonly #checksums: string[];
  readonly #templateColumns: Map<string, string>;
  readonly #addCells: AddCells | undefined;
  readonly #context: Context;
  readonly #roles: Partial<Record<(typeof ROLES)[number], string>> = {};
  readonly #isManifest: boolean;
  #warnings = 0;

  /** `sample` is the first records. */
  constructor(given: string[], sample: Fields[], context: Context) {
    const { options } = context;
    this.#context = context;
    this.#isManifest =
      MANIFEST.every((name) => given.includes(name)) && (given.includes("meta") || isFlatManifest(given));
    const names = this.#isManifest
      ? [...new Set([...given, ...sample.flatMap((fields) => Object.keys(ownColumns(fields)))])]
      : given;
    const columnsOf = (option: RepeatableColumn): string[] =>
      [options[option] ?? []].flat().map((column) => this.#find(names, column, option));
    const wanted = columnsOf("urlColumn");
    this.urls = wanted.length > 0 ? [...new Set(wanted)] : [this.#detect(names, sample)];
    // With one URL column the last one counts, as for any option that is given twice.
    this.#names = columnsOf("nameColumn").slice(-this.urls.length);
    this.#checksums = columnsOf("checksumColumn").slice(-this.urls.length);
    this.#templateColumns = templateColumns(names, context);
    this.#addCells = whereCells(names, context);
    const keptCaptions = options.keptCaptionColumn && findColumn(names, options.keptCaptionColumn);
    if (keptCaptions) this.#roles.captionColumn = keptCaptions;
    for (const role of ROLES) if (options[role]) this.#roles[role] = this.#find(names, options[role], role);
  }

  get description(): string {
    const shown = this.urls.map((name) => (/^\d+$/.test(name) ? name : `"${name}"`));
    const urls = `URLs in ${shown.length > 1 ? "columns" : "column"} ${shown.join(", ")}`;
    const kept = this.#context.options.keptCaptionColumn;
    if (!kept) return urls;
    return this.#roles.captionColumn
      ? `${urls}, captions in column "${kept}" as in this folder's earlier lists`
      : `${urls}, no captions since it has no column "${kept}"`;
  }

  /** Adds the record's rows: one for each of its URLs. */
  addRows(record: Fields, place: number | string, rows: Row[]): void {
    if (this.#isManifest && record.error === "unlisted") return;
    const own = this.#isManifest ? ownColumns(record) : undefined;
    const fields = own ? { ...record, ...own } : record;
    const urls: RecordUrl[] = [];
    for (const column of this.urls) this.#addUrls(record, own, column, urls);
    const { captionColumn, idColumn, blurColumn } = this.#roles;
    const cellOf = (column: string | undefined): unknown => (column ? fields[column] : undefined);
    const names = this.#pair(this.#names, fields, urls, paired);
    const checksums = this.#pair(this.#checksums, fields, urls, pairedChecksums);
    const caption = captionColumn ? textOf(cellOf(captionColumn)) : undefined;
    const id = textOf(cellOf(idColumn)).trim();
    const cells = cellsIn(fields, this.#templateColumns);
    if (this.#templateColumns.size > 0 && urls.some(({ url }) => url.trim())) this.#warnOfEmptyField(cells, place);
    for (const [index, { url, column, inCell, meta }] of urls.entries()) {
      const entry: RowRequest = {
        url,
        name: names[index],
        checksum: checksums[index],
        caption,
        boxes: cellOf(blurColumn),
      };
      const idInCell = inCell > 0 ? `${id};${inCell + 1}` : id;
      const needsColumn = id !== "" && this.urls.length > 1;
      if (id) entry.id = needsColumn ? `${idInCell};${column}` : idInCell;
      const row = makeRow(entry, this.#context, place, { n: index + 1, meta, cellOf: cells });
      if (needsColumn) row.inColumn = { column: asText(column), key: asText(idInCell) };
      this.#addCells?.(row, fields);
      rows.push(row);
    }
  }

  #warnOfEmptyField(cellOf: (field: string) => string | undefined, place: number | string): void {
    const empty = [...this.#templateColumns.keys()].find((field) => !cellOf(field)?.trim());
    if (empty === undefined || ++this.#warnings > MOST_WARNINGS) return;
    const where = this.#context.label + (typeof place === "number" ? `, line ${place}` : place);
    const rest = this.#warnings === MOST_WARNINGS ? ". Further such rows are not named" : "";
    this.#context.warn(
      `${where}: {${empty}} of --name is empty, so the file gets an odd name, and may be hidden. Fill that cell${rest}`,
    );
  }

  /** A text for each of the record's URLs. A single column serves them all, and several each serve their URL column. */
  #pair(columns: string[], fields: Fields, urls: RecordUrl[], share: typeof paired): string[] {
    return columns.flatMap((name, index) =>
      share(fields[name], columns.length > 1 ? urls.filter(({ column }) => column === this.urls[index]) : urls),
    );
  }

  /** The other URL columns stay in `meta`, so a row is the same row whichever of them are read with it. */
  #addUrls(record: Fields, own: Fields | undefined, column: string, urls: RecordUrl[]): void {
    const key = Object.hasOwn(record, column)
      ? column
      : Object.keys(record).find((name) => name.trim().toLowerCase() === column.toLowerCase());
    const value = key === undefined ? undefined : record[key];
    const others: Fields = own ?? {};
    if (!own) for (const name in record) if (name !== key) setField(others, name, record[name]);
    const mayBeEmpty = this.urls.length > 1;
    if (mayBeEmpty && Array.isArray(value) && value.length === 0) return;
    let meta: Meta | undefined;
    const found = urlsIn(own ? unguarded(value) : value);
    for (const [inCell, url] of found.entries()) {
      if (mayBeEmpty && unwrapped(url) === "") continue;
      meta ??= encodeMeta(others);
      urls.push({ url, column, inCell, meta });
    }
  }

  #find(names: string[], wanted: string, option: string): string {
    const found = findColumn(names, wanted);
    if (found !== undefined) return found;
    throw new UsageError(
      `--${dashed(option)} ${wanted}: ${this.#context.label} has no such column, only ${listed(names)}`,
    );
  }

  #detect(names: string[], sample: Fields[]): string {
    const { label, options } = this.#context;
    const named = names.filter((name) => isUrlName(name.trim()));
    const holding = (test: (cell: string) => boolean): string[] => {
      // By how many a column's cells that pass outnumber those that fail.
      const leads = new Map<string, number>();
      for (const [name, value] of sample.flatMap((fields) => Object.entries(fields))) {
        const cell: unknown = Array.isArray(value) ? value[0] : value;
        if (typeof cell === "string" && cell.trim())
          leads.set(name, (leads.get(name) ?? 0) + (test(unwrapped(cell)) ? 1 : -1));
      }
      return names.filter((name) => (leads.get(name) ?? -1) >= 0);
    };
    const found = [
      () => named.slice(0, 1),
      () => holding((cell) => likeness(cell) >= Likeness.hostAndPath),
      () => holding((cell) => (options.base ? looksLikePath(cell) : likeness(cell) === Likeness.host)),
    ].reduce((earlier: string[], next) => (earlier.length > 0 ? earlier : next()), []);
    if (found.length === 1) return found[0] as string;
    if (found.length > 1)
      throw new UsageError(
        `${label} has ${found.length} columns of URLs (${listed(found)}): name each that you want with --url-column`,
      );
    throw new UsageError(
      `${label} has no column of URLs among ${listed(names)}: name one with --url-column, and add --base if it holds paths`,
    );
  }
}

/** A text for each of the URLs: the cell's parts if it has as many, else the whole. */
function paired(cell: unknown, { length }: RecordUrl[]): string[] {
  const parts = length > 1 && (Array.isArray(cell) ? cell : textOf(cell).split(";"));
  return parts && parts.length === length
    ? parts.map((part) => textOf(part).trim())
    : Array(length).fill(textOf(cell).trim());
}

/** One checksum can be right for mirrors of a file, but not for several files. Those get one that makes them invalid. */
function pairedChecksums(cell: unknown, urls: RecordUrl[]): string[] {
  const checksums = paired(cell, urls);
  const whole = textOf(cell).trim();
  if (urls.length < 2 || !whole || checksums[0] !== whole) return checksums;
  return areMirrors(urls.map(({ url }) => unwrapped(url))) ? checksums : checksums.fill(";");
}

/** An archive's Parquet file lacks this field, and is a list like any other. */
const isFlatManifest = (names: string[]): boolean => names.includes("refreshed");

/** The columns of the list that a manifest's row came from. */
function ownColumns(record: Fields): Fields {
  const { meta } = record;
  if (meta === undefined) {
    const own = Object.entries(record).filter(([name]) => !Object.hasOwn(FIELDS, name));
    return Object.fromEntries(own.map(([name, value]) => [listName(name), unguarded(value ?? "")]));
  }
  try {
    const parsed = typeof meta === "string" && meta ? parseJson(meta) : meta;
    return typeof parsed === "object" && parsed ? (parsed as Fields) : {};
  } catch {
    return { meta };
  }
}

/** A flat manifest has a prefix before a column that has the name of a result's field. */
const listName = (name: string): string =>
  name.replace(/^list_(.*)/s, (whole, own: string) => (Object.hasOwn(FIELDS, own.toLowerCase()) ? own : whole));

/** Without the quote that keeps a spreadsheet from running a CSV cell. */
const unguarded = (value: unknown): unknown => (typeof value === "string" ? value.replace(/^'(?=[=+@-])/, "") : value);
