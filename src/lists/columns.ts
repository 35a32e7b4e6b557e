/** The rules that all formats with columns share: which column holds the URL, and what a record's rows are. */
import { UsageError } from "../errors.js";
import { parseJson, stringifyJson } from "../json.js";
import { dashed } from "../options.js";
import { makeRow, type RowRequest, unwrapped } from "./entries.js";
import type { Context, Row } from "./row.js";
import { Likeness, likeness, locate, looksLikePath } from "./urls.js";

/** By column. Without a header the columns are `1`, `2` and so on. */
export type Fields = Record<string, unknown>;

const ROLES = ["nameColumn", "checksumColumn", "captionColumn", "idColumn"] as const;

/** Columns that only our own manifests have together. */
const MANIFEST = ["row", "url", "status", "final_url", "sha256", "meta"];

export const isUrlName = (name: string): boolean => /^url$/i.test(name);

/** A plain assignment to `__proto__` would store nothing. */
export function setField(fields: Fields, name: string, value: unknown): void {
  if (name === "__proto__") Object.defineProperty(fields, name, { value, enumerable: true, configurable: true });
  else fields[name] = value;
}

function textOf(value: unknown): string {
  if (value === null || value === undefined) return "";
  return typeof value === "object" ? stringifyJson(value) : String(value);
}

export class Columns {
  readonly url: string;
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
      : Object.keys(record).find((name) => name.trim().toLowerCase() === this.url.toLowerCase());
    const meta: Fields = own ?? {};
    if (!own) for (const name in record) if (name !== urlName) setField(meta, name, record[name]);
    const value = urlName === undefined ? undefined : record[urlName];
    const urls = this.#urlsIn(own && typeof value === "string" ? value.replace(/^'(?=[=+@-])/, "") : value);
    const { nameColumn, checksumColumn, captionColumn, idColumn } = this.#roles;
    for (const [index, url] of urls.entries()) {
      const paired = (column: string): string => {
        const cell = fields[column];
        const parts = urls.length > 1 && (Array.isArray(cell) ? cell : textOf(cell).split(";"));
        return textOf(parts && parts.length === urls.length ? parts[index] : cell).trim();
      };
      const entry: RowRequest = { url, meta };
      if (nameColumn) entry.name = paired(nameColumn);
      if (checksumColumn) entry.checksum = paired(checksumColumn);
      // One checksum cannot be right for several files.
      if (entry.checksum && urls.length > 1 && entry.checksum === textOf(fields[checksumColumn as string]).trim())
        entry.checksum += ";";
      if (captionColumn) entry.caption = textOf(fields[captionColumn]);
      const id = idColumn && textOf(fields[idColumn]).trim();
      if (id) entry.id = index > 0 ? `${id};${index + 1}` : id;
      rows.push(makeRow(entry, this.#context, place));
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
      likeness(part) >= Likeness.hostAndPath ? (locate(part, undefined) as Partial<URL>).host : undefined,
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
    const holding = (test: (cell: string) => boolean): string[] =>
      names.filter((name) => {
        const cells = sample
          .map((fields) => [fields[name]].flat()[0])
          .filter((cell) => typeof cell === "string" && cell.trim()) as string[];
        return cells.length > 0 && cells.filter((cell) => test(unwrapped(cell))).length >= cells.length / 2;
      });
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
