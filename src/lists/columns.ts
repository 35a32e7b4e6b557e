/** The rules that all formats with columns share: which column holds the URL, and what a record's rows are. */
import { UsageError } from "../model/errors.js";
import { isTooDeep, parseJson, stringifyJson } from "../model/json.js";
import type { Row } from "../model/row.js";
import { dashed } from "../options.js";
import { encodeMeta, makeRow, type RowRequest, unwrapped } from "./entries.js";
import type { Context } from "./row.js";
import { Likeness, likeness, locate, looksLikePath } from "./urls.js";

/** By column. Without a header the columns are `1`, `2` and so on. */
export type Fields = Record<string, unknown>;

const ROLES = ["nameColumn", "checksumColumn", "captionColumn", "idColumn", "blurColumn"] as const;

/** Columns that only our own manifests have together. */
const MANIFEST = ["row", "url", "status", "final_url", "sha256", "meta"];

export const isUrlName = (name: string): boolean => /^url$/i.test(name);

/** A plain assignment to `__proto__` would store nothing. */
export function setField(fields: Fields, name: string, value: unknown): void {
  if (name === "__proto__") Object.defineProperty(fields, name, { value, enumerable: true, configurable: true });
  else fields[name] = value;
}

function textOf(value: unknown): string {
  if (value === null || value === undefined || isTooDeep(value)) return "";
  return typeof value === "object" ? stringifyJson(value) : String(value);
}

export class Columns {
  readonly url: string;
  readonly #lowerUrl: string;
  readonly #context: Context;
  readonly #roles: Partial<Record<(typeof ROLES)[number], string>> = {};
  readonly #isManifest: boolean;

  /** `sample` is the first records. */
  constructor(given: string[], sample: Fields[], context: Context) {
    const { options } = context;
    this.#context = context;
    this.#isManifest = MANIFEST.every((name) => given.includes(name));
    const names = this.#isManifest
      ? [...new Set([...given, ...sample.flatMap((fields) => Object.keys(ownColumns(fields)))])]
      : given;
    this.url = options.urlColumn ? this.#find(names, options.urlColumn, "urlColumn") : this.#detect(names, sample);
    this.#lowerUrl = this.url.toLowerCase();
    for (const role of ROLES) if (options[role]) this.#roles[role] = this.#find(names, options[role], role);
  }

  get description(): string {
    return `URLs in column ${/^\d+$/.test(this.url) ? this.url : `"${this.url}"`}`;
  }

  /** Adds the record's rows: one, or one for each URL of a cell that holds several. */
  addRows(record: Fields, place: number | string, rows: Row[]): void {
    const own = this.#isManifest ? ownColumns(record) : undefined;
    const fields = own ? { ...record, ...own } : record;
    const urlName = Object.hasOwn(record, this.url)
      ? this.url
      : Object.keys(record).find((name) => name.trim().toLowerCase() === this.#lowerUrl);
    const meta: Fields = own ?? {};
    if (!own) for (const name in record) if (name !== urlName) setField(meta, name, record[name]);
    const value = urlName === undefined ? undefined : record[urlName];
    const urls = this.#urlsIn(own && typeof value === "string" ? value.replace(/^'(?=[=+@-])/, "") : value);
    const { nameColumn, checksumColumn, captionColumn, idColumn, blurColumn } = this.#roles;
    const cellOf = (column: string | undefined): unknown => (column ? fields[column] : undefined);
    const names = paired(cellOf(nameColumn), urls.length);
    const checksums = paired(cellOf(checksumColumn), urls.length);
    const checksum = textOf(cellOf(checksumColumn)).trim();
    const caption = captionColumn ? textOf(cellOf(captionColumn)) : undefined;
    const id = textOf(cellOf(idColumn)).trim();
    const encoded = encodeMeta(meta);
    for (const [index, url] of urls.entries()) {
      const entry: RowRequest = {
        url,
        name: names[index],
        checksum: checksums[index],
        caption,
        boxes: cellOf(blurColumn),
      };
      // One checksum cannot be right for several files.
      if (checksum && urls.length > 1 && entry.checksum === checksum) entry.checksum = ";";
      if (id) entry.id = index > 0 ? `${id};${index + 1}` : id;
      rows.push(makeRow(entry, this.#context, place, encoded));
    }
  }

  #urlsIn(value: unknown): string[] {
    if (Array.isArray(value) && value.length > 0) return value.map(textOf);
    const cell = textOf(value);
    if (!cell.includes(";")) return [cell];
    const parts = unwrapped(cell)
      .replace(/;$/, "")
      .split(";")
      .map((part) => part.trim());
    const hosts = parts.map((part) =>
      likeness(part) >= Likeness.hostAndPath ? (locate(part, undefined).target as Partial<URL>).host : undefined,
    );
    return parts.length > 1 && hosts.every((host) => host && host === hosts[0]) ? parts : [cell];
  }

  #find(names: string[], wanted: string, option: string): string {
    const found =
      names.find((name) => name === wanted) ??
      names.find((name) => name.trim().toLowerCase() === wanted.toLowerCase()) ??
      (/^\d+$/.test(wanted) ? names[Number(wanted) - 1] : undefined);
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
        `${label} has ${found.length} columns of URLs (${listed(found)}): choose one with --url-column`,
      );
    throw new UsageError(
      `${label} has no column of URLs among ${listed(names)}: name one with --url-column, and add --base if it holds paths`,
    );
  }
}

/** A text for each of a record's URLs: the cell's parts if it has as many, else the whole. */
function paired(cell: unknown, count: number): string[] {
  const parts = count > 1 && (Array.isArray(cell) ? cell : textOf(cell).split(";"));
  return parts && parts.length === count
    ? parts.map((part) => textOf(part).trim())
    : Array(count).fill(textOf(cell).trim());
}

/** The columns of the list that a manifest's row came from. */
function ownColumns({ meta }: Fields): Fields {
  try {
    const parsed = typeof meta === "string" && meta ? parseJson(meta) : meta;
    return typeof parsed === "object" && parsed ? (parsed as Fields) : {};
  } catch {
    return { meta };
  }
}

function listed(names: string[]): string {
  return (
    names
      .slice(0, 30)
      .map((name) => name.slice(0, 60))
      .join(", ") + (names.length > 30 ? " and more" : "")
  );
}
