/** What makes two rows, or two fetches, the same. The claims in a folder are hashes of these texts, so they never change. */
import type { RowOptions } from "../../model/row.js";
import { hasBlanks, withScriptExtension } from "../../naming/template.js";
import type { StoredRow } from "../tables/rows.js";

export const urlOf = ({ url, target }: StoredRow): string => target ?? url;

export const optionsOf = ({ options }: Pick<StoredRow, "options">): RowOptions =>
  JSON.parse(options ?? "{}") as RowOptions;

export const hasAttachedChecksum = ({ options }: StoredRow): boolean => options?.includes('"attached":true') === true;

/** What its list says of a row: without a checksum that was attached, and with the extension that its URL has. */
export function ownOptions({ options }: StoredRow): string | null {
  if (options === null || !/"attached":true|<ext:/.test(options)) return options;
  const { attached, ...own } = JSON.parse(options) as RowOptions;
  if (attached) delete own.checksum;
  if (own.blanks) own.name = withScriptExtension(own.name as string);
  if (!hasBlanks(own.name ?? "")) delete own.blanks;
  return Object.keys(own).length > 0 ? JSON.stringify(own) : null;
}

/** Rows with the same fetch identity are fetched once. */
export function fetchIdentity(row: StoredRow): string {
  if (!row.options) return urlOf(row);
  const { name, checksum, headers, boxes } = optionsOf({ options: ownOptions(row) });
  const own = name || checksum || headers ? JSON.stringify([name, checksum, headers]) : "";
  return urlOf(row) + own + (boxes ? JSON.stringify(boxes) : "");
}

/** It starts with NUL, so that it cannot be taken for a path. */
export function rowIdentity(row: StoredRow): string {
  return `\0${row.key ?? JSON.stringify([row.url, row.target, row.meta, ownOptions(row)])}`;
}

export function hasSameColumns(one: StoredRow, other: StoredRow): boolean {
  const isAlike = one.url === other.url && one.target === other.target && one.meta === other.meta;
  return isAlike && (one.options === other.options || ownOptions(one) === ownOptions(other));
}

const withEscapedQuotes = (url: string): string => url.replace(/\?.*/, (query) => query.replaceAll("'", "%27"));
const withEscapedCarets = (url: string): string =>
  withEscapedQuotes(url).replace(/^[^?]*/, (start) => start.replaceAll("^", "%5E"));

/**
 * The ways that a row may be stored, the oldest first. Version 0.1 escaped `'` in a query, and on newer Nodes also `^` in
 * a path. Nearly every row has only its own spelling.
 */
export function spellingsOf(row: StoredRow): StoredRow[] {
  if (!/['^]/.test(urlOf(row)) && !/"mirrors":.*['^]/.test(row.options ?? "")) return [row];
  const options = optionsOf(row);
  const older = [withEscapedQuotes, withEscapedCarets].map((spell) => ({
    ...row,
    target: spell(urlOf(row)) === row.url ? null : spell(urlOf(row)),
    options: options.mirrors ? JSON.stringify({ ...options, mirrors: options.mirrors.map(spell) }) : row.options,
  }));
  return [...older, row];
}

/** The same for all spellings of a row. */
export const comparableUrl = (row: StoredRow): string => withEscapedCarets(urlOf(row));

/** The name that the list gives it. */
export const nameOf = (row: StoredRow): string | null => optionsOf({ options: ownOptions(row) }).name ?? null;
