/** The lists that a folder has been given, and how far each was read. */

import { existsSync, statSync } from "node:fs";
import type { Source } from "../../lists/index.js";
import type { ReadingOptions } from "../../lists/row.js";
import type { FileSource } from "../../lists/sources.js";
import { findInputs } from "../../lists/sources.js";
import { UsageError } from "../../model/errors.js";
import type { Previous } from "../../model/fetch.js";
import { shortHash } from "../../naming/names.js";
import type { Database } from "../db/database.js";
import { readFact, writeFact } from "../db/folder.js";

export interface List {
  source: Source;
  options: ReadingOptions;
  /** Its record, where it can be read again. */
  id?: number;
  /** How many of its rows have been taken in. */
  rows: number;
  ended: boolean;
  firstHost: string | null;
}

/** One of the lists that an `-i` URL stands for. It is asked for once in each `pass` over that. */
export interface RemoteList extends List {
  id: number;
  version?: (Previous & { pass: number }) | undefined;
}

/** In place of a file's size: a URL argument, an `-i` URL, and a list that the latter stands for. */
const SIZES = { url: -1, remote: -2, fetched: -3 };

export function readingOptions(given: ReadingOptions): ReadingOptions {
  const { format, nameColumn, checksumColumn, captionColumn, idColumn, base, blurColumn, checksums, name } = given;
  // A list's record holds these as JSON, in this order and with a single URL column as a string.
  const columns = [...new Set([given.urlColumn ?? []].flat())];
  const urlColumn = columns.length > 1 ? columns : columns[0];
  const part = { expand: given.expand || undefined, first: given.first, sample: given.sample };
  return {
    ...part,
    format,
    urlColumn,
    nameColumn,
    checksumColumn,
    captionColumn,
    idColumn,
    base,
    blurColumn,
    checksums,
    name,
    encoding: given.encoding,
  };
}

/** Without what depends on the folder and not on the user. */
const recorded = ({ withFormerRows, ...options }: ReadingOptions): ReadingOptions => options;

/** Part of a list's record, so that the list is read again when its checksum file has changed. */
function versionOf(checksums: string): [size: number, modified: number] {
  const stats = statSync(checksums, { throwIfNoEntry: false });
  if (!stats) throw new UsageError(`--checksums ${checksums} is gone: put it back, or name the list to go on with`);
  return [stats.size, stats.mtimeMs];
}

/** Whether version 0.1 has stored rows here. The first run of a later version settles it. */
function hasFormerRows(db: Database): boolean {
  const known = readFact(db, "formerRows");
  if (known !== undefined) return known;
  const any = db.value("SELECT 1 FROM rows LIMIT 1") !== undefined;
  writeFact(db, "formerRows", any);
  // It counted some lists' rows otherwise, so its counts do not tell where to go on.
  db.run("UPDATE lists SET rows = 0 WHERE NOT ended");
  return any;
}

export class Lists {
  readonly #db: Database;
  readonly #hasFormerRows: boolean;

  constructor(db: Database) {
    this.#db = db;
    this.#hasFormerRows = hasFormerRows(db);
  }

  /** Records them all before any is read, so that the folder alone is enough to go on. */
  register(sources: Source[], given: ReadingOptions): List[] {
    const names = sources.map((source) => ("url" in source ? source.url : "path" in source ? source.path : "-"));
    const options = given.first ? { ...given, firstOf: shortHash(JSON.stringify([names, given])) } : given;
    const firstFile = sources.findIndex(({ kind }) => kind !== "url");
    return sources.map((source, index) => {
      const mustWait = source.kind === "url" && firstFile >= 0 && index > firstFile;
      const canBeReadAgain = source.kind === "file" && source.regular;
      const standsForMore = source.kind === "remote" || (source.kind === "url" && options.expand);
      return mustWait || canBeReadAgain || standsForMore
        ? this.#record(source, options)
        : { source, options: this.#toRead(options), rows: 0, ended: false, firstHost: null };
    });
  }

  unfinished(): List[] {
    const found = this.#db.all<[string, string, number]>(
      `SELECT path, options, size FROM lists WHERE NOT ended AND size != ${SIZES.fetched} ORDER BY rowid`,
    );
    return found.map(([path, options, size]) => {
      if (size >= 0 && !existsSync(path)) {
        throw new UsageError(
          `${path} was not read to its end, and is gone: put it back, or name the list to go on with`,
        );
      }
      const source = size === SIZES.url ? ({ kind: "url", url: path } as const) : (findInputs([path])[0] as FileSource);
      return this.#record(source, JSON.parse(options) as ReadingOptions);
    });
  }

  save({ id, rows, ended, firstHost }: List): void {
    const sql = "UPDATE lists SET rows = ?, ended = ?, first_host = ? WHERE rowid = ?";
    if (id !== undefined) this.#db.run(sql, rows, Number(ended), firstHost, id);
  }

  /** The record of a list at this URL. */
  remote(url: string, options: ReadingOptions): RemoteList {
    // Its key must not be that of the `-i` URL itself.
    const list = this.#record({ kind: "remote", url: `${url} ` }, options, SIZES.fetched);
    const json = this.#db.value<string>("SELECT version FROM lists WHERE rowid = ?", list.id);
    return { ...list, source: { kind: "remote", url }, version: json && JSON.parse(json) };
  }

  /** For a list that stands for others. Gives the number of the pass over those: a new one, unless the last was cut short. */
  beginPass(list: List): number {
    const last = this.#db.value<string>("SELECT version FROM lists WHERE rowid = ? AND NOT ended", list.id ?? 0);
    const pass = Number(last ?? Date.now());
    this.#db.run("UPDATE lists SET version = ?, ended = 0 WHERE rowid = ?", String(pass), list.id ?? 0);
    list.ended = false;
    return pass;
  }

  saveVersion({ id, version }: RemoteList): void {
    this.#db.run("UPDATE lists SET version = ? WHERE rowid = ?", version ? JSON.stringify(version) : null, id);
  }

  /** The rows that have come of the lists of one command with `--first`. */
  rowsOfEnded(firstOf = ""): number {
    const sql = `SELECT total(rows) FROM lists WHERE ended AND size NOT IN (${SIZES.remote}, ${SIZES.fetched}) AND options ->> 'firstOf' = ?`;
    return this.#db.value<number>(sql, firstOf) ?? 0;
  }

  #toRead(options: ReadingOptions): ReadingOptions {
    return this.#hasFormerRows ? { ...options, withFormerRows: true } : options;
  }

  #record(source: Exclude<Source, { kind: "stdin" }>, options: ReadingOptions, mark?: number): List & { id: number } {
    const [path, size, modified] =
      source.kind === "file"
        ? [source.path, source.size, source.modifiedMs]
        : [source.url, mark ?? SIZES[source.kind], 0];
    const { checksums } = options;
    const json = JSON.stringify({ ...recorded(options), checksumsVersion: checksums && versionOf(checksums) });
    // Its rows are about to lose the sums that another file gave them.
    const replaced = "path = ? AND options != ? AND options ->> 'checksums' IS NOT NULL";
    if (checksums) this.#db.run(`DELETE FROM lists WHERE ${replaced}`, path, json);
    // A list that has changed is read from its start, and one that was given up for other options is forgotten.
    const outdated = "path = ? AND iif(options = ?, size != ? OR modified != ?, NOT ended)";
    this.#db.run(`DELETE FROM lists WHERE ${outdated}`, path, json, size, modified);
    this.#db.run("INSERT OR IGNORE INTO lists VALUES (?, ?, ?, ?, 0, 0, NULL, NULL)", path, json, size, modified);
    const sql = "SELECT rowid, rows, ended, first_host FROM lists WHERE path = ? AND options = ?";
    const [id, rows, ended, firstHost] = this.#db.all(sql, path, json)[0] as [number, number, number, string | null];
    return { source, options: this.#toRead(options), id, rows, ended: ended > 0, firstHost };
  }
}
