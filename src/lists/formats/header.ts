/** Finds a table's header among the titles and comments above its rows. */
import { isUrlName } from "../columns.js";
import { unwrapped } from "../entries.js";
import type { ReadingOptions } from "../row.js";
import type { TableRecord } from "./records.js";

export interface TableHead {
  header: TableRecord | undefined;
  /** The line that the data starts on. */
  start: number;
}

/** What is known of the rows. */
interface TableBody {
  /** The records that hold a URL, their usual number of cells, and the usual place of the URL. */
  data: TableRecord[];
  width: number;
  column: number;
  columnOf(record: TableRecord): number;
  isUrl(cell: string): boolean;
  /** Spaces part the cells. */
  byWords: boolean;
}

const NAME_FOR_LINKS = /url|uri|link|href|src|ftp|path|file|address/i;

export const filled = ({ cells }: TableRecord): string[] => cells.filter((cell) => cell.trim());
const isMarked = (cells: string[]): boolean => /^\s*#/.test(cells[0] ?? "");
export const isComment = ({ cells }: TableRecord): boolean =>
  /^\s*#(\s|#|$)/.test(cells[0] ?? "") && cells[0]?.trim() !== "#";

export const headerName = (cell: string, index: number): string =>
  unwrapped(index === 0 ? cell.replace(/^\s*#(?=\s*\S)/, "") : cell);

/** Empty rows, and rules of dashes. */
export function isBlank({ cells }: TableRecord): boolean {
  return cells.every((cell) => /^[\s:+|=-]*$/.test(cell));
}

/** `named` is a header that names the URL column. With `certain`, the list is known to be a table. */
export function findHeader(
  records: TableRecord[],
  body: TableBody,
  options: ReadingOptions,
  certain: boolean,
): TableHead & { named: TableRecord | undefined } {
  const { data, width, column } = body;
  const named = namedHeader(records, body, options);
  const titles = records.filter(({ line }) => line < (data[0]?.line ?? Infinity));
  const plain = named ?? titles.find((record) => looksLikeHeader(record, width, column, certain));
  const mayBeComment = !named && (!plain || isMarked(plain.cells));
  const header = (mayBeComment && commentHeader(titles, body)) || plain;
  const isRow = (record: TableRecord): boolean =>
    record === data[0] || (width > 1 && filled(record).length === width && !isComment(record));
  return { header, named, start: header ? header.line + 1 : (records.find(isRow)?.line ?? 1) };
}

function namedHeader(
  records: TableRecord[],
  { data, width, column, columnOf, byWords }: TableBody,
  options: ReadingOptions,
): TableRecord | undefined {
  const wanted = [options.urlColumn ?? []].flat().map((name) => name.toLowerCase());
  const isWanted = (name: string): boolean =>
    isUrlName(name) || (wanted.includes(name.toLowerCase()) && !/^\d+$/.test(name));
  const isNamed = (record: TableRecord): boolean =>
    record.cells.some((cell, index) => isWanted(headerName(cell, index))) &&
    !(record.cells.length === 1 && isComment(record));
  // A title may hold a URL too, so the header is also looked for after it.
  const firstFull = data.find(
    (record) =>
      record.cells.length === width && columnOf(record) === column && filled(record).length >= Math.min(width, 2),
  );
  const above = records.filter(({ line }) => line < (firstFull?.line ?? Infinity));
  // Among words, a title that mentions a URL is told from a header by its length.
  return above.find(
    (record) => isNamed(record) && !data.includes(record) && (!byWords || record.cells.length === width),
  );
}

/** The last `#` line above the rows, if it has their number of cells. */
function commentHeader(titles: TableRecord[], { width, isUrl }: TableBody): TableRecord | undefined {
  const comment = titles.findLast(({ cells }) => isMarked(cells) && /[^\s#:+|=,;-]/.test(cells.join("")));
  const fits =
    width > 1 && comment?.cells.length === width && !comment.cells.some((cell, at) => isUrl(headerName(cell, at)));
  return fits ? comment : undefined;
}

/** A title fills few cells, and a row whose URL is bad usually has a number among them. */
function looksLikeHeader(record: TableRecord, width: number, column: number, certain: boolean): boolean {
  const name = record.cells[column]?.trim() ?? "";
  if (width === 1) return certain && NAME_FOR_LINKS.test(name) && /^["\w -]{1,40}$/.test(name);
  if (isComment(record) || !name || record.cells.length !== width || filled(record).length < Math.max(2, width / 2))
    return false;
  return NAME_FOR_LINKS.test(name) || !record.cells.some((cell) => /^\s*[\d.,]+\s*$/.test(cell));
}
