/**
 * The lists that a folder has been given, and how far each was read. A record is known by its path or URL and its reading
 * options, so a list that is given with other options is read again.
 */

import { existsSync, statSync } from "node:fs";
import type { Source } from "../../lists/index.js";
import type { ReadingOptions } from "../../lists/row.js";
import { type FileSource, findInputs } from "../../lists/sources.js";
import { UsageError } from "../../model/errors.js";
import type { Previous } from "../../model/fetch.js";
import { shortHash } from "../../naming/names.js";
import type { Database } from "../db/database.js";

export interface List {
  source: Source;
  options: ReadingOptions;
  /** Its record, where it can be read again. */
  id?: number;
  /** How many of its rows have been taken in. */
  rows: number;
  ended: boolean;
  firstHost: string | null;
  /** How many of the sitemaps that it leads to could not be read in this run. */
  unreadSitemaps?: number;
}

/** One of the lists that an `-i` URL stands for. It is asked for once in each `pass` over that. */
export interface RemoteList extends List {
  id: number;
  version?: (Previous & { pass: number }) | undefined;
}

/** What tells that a list has changed. A URL has no size, so in its record that says what the URL is. */
type Identity = [path: string, size: number, modified: number];

const URL_IS = { download: -1, input: -2, fetched: -3 };

function identityOf(source: Exclude<Source, { kind: "stdin" }>): Identity {
  if (source.kind === "file") return [source.path, source.size, source.modifiedMs];
  return [source.url, source.kind === "url" ? URL_IS.download : URL_IS.input, 0];
}

/** An `-i` URL may stand for itself alone. A space keeps the two records apart. */
const fetchedAt = (url: string): Identity => [`${url} `, URL_IS.fetched, 0];

/** A list's record holds a single column as a string. */
function oneOrMany(given: string | string[] | undefined): string | string[] | undefined {
  const columns = [given ?? []].flat();
  return columns.length > 1 ? columns : columns[0];
}

export function readingOptions(given: ReadingOptions): ReadingOptions {
  const { format, captionColumn, keptCaptionColumn, idColumn, base, blurColumn, checksums, name } = given;
  const part = { expand: given.expand || undefined, first: given.first, sample: given.sample };
  // A list's record holds these as JSON, in this order.
  return {
    ...part,
    format,
    urlColumn: oneOrMany([...new Set([given.urlColumn ?? []].flat())]),
    nameColumn: oneOrMany(given.nameColumn),
    checksumColumn: oneOrMany(given.checksumColumn),
    captionColumn,
    idColumn,
    base,
    blurColumn,
    checksums,
    name,
    encoding: given.encoding,
    keptCaptionColumn,
    sheet: given.sheet,
    where: given.where,
  };
}

/** The caption column in a list's record. */
const CAPTIONS = "coalesce(options ->> 'captionColumn', options ->> 'keptCaptionColumn')";

/** Part of a list's record, so that the list is read again when its checksum file has changed. */
function stampOf(checksums: string): [size: number, modified: number] {
  const stats = statSync(checksums, { throwIfNoEntry: false });
  if (!stats) throw new UsageError(`--checksums ${checksums} is gone: put it back, or name the list to go on with`);
  return [stats.size, stats.mtimeMs];
}

/** It is read from its start. */
export const unrecorded = (list: Pick<List, "source" | "options">): List => ({
  ...list,
  rows: 0,
  ended: false,
  firstHost: null,
});

export class Lists {
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
  }

  /** Records them all before any is read, so that the folder alone is enough to go on. */
  register(sources: Source[], given: ReadingOptions): List[] {
    const firstFile = sources.findIndex(({ kind }) => kind !== "url");
    return this.withOptions(sources, given).map(({ source, options }, index) => {
      const mustWait = source.kind === "url" && firstFile >= 0 && index > firstFile;
      const canBeReadAgain = source.kind === "file" && source.regular;
      const standsForMore = source.kind === "remote" || (source.kind === "url" && options.expand);
      return mustWait || canBeReadAgain || standsForMore
        ? this.#record(source, options)
        : unrecorded({ source, options });
    });
  }

  /** The options that each is read with in this folder. */
  withOptions(sources: Source[], given: ReadingOptions): Pick<List, "source" | "options">[] {
    const names = sources.map((source) => ("url" in source ? source.url : "path" in source ? source.path : "-"));
    const common = given.first ? { ...given, firstOf: shortHash(JSON.stringify([names, given])) } : given;
    const folderCaptions = given.keptCaptionColumn ?? this.#lastCaptionColumn();
    return sources.map((source, index) => ({
      source,
      options: given.captionColumn
        ? common
        : { ...common, keptCaptionColumn: this.#captionColumnOf(names[index] as string, folderCaptions) },
    }));
  }

  /** The folder may no longer have the rows of the lists that it has read. Each is read again when it is next named. */
  outdate(): void {
    this.#db.run("UPDATE lists SET rows = 0, ended = 1, modified = -1, version = NULL");
  }

  unfinished(): List[] {
    const found = this.#db.all<[string, string, number]>(
      `SELECT path, options, size FROM lists WHERE NOT ended AND size != ${URL_IS.fetched} ORDER BY rowid`,
    );
    return found.map(([path, options, size]) => {
      if (size >= 0 && !existsSync(path)) {
        throw new UsageError(
          `${path} was only partly read, and no longer exists: put it back, or put another list in the command`,
        );
      }
      const source =
        size === URL_IS.download ? ({ kind: "url", url: path } as const) : (findInputs([path])[0] as FileSource);
      // A record does not say whether its list was a part of a folder.
      if (source.kind === "file") source.mayBeEmpty = true;
      return this.#record(source, JSON.parse(options) as ReadingOptions);
    });
  }

  save({ id, rows, ended, firstHost }: List): void {
    const sql = "UPDATE lists SET rows = ?, ended = ?, first_host = ? WHERE rowid = ?";
    if (id !== undefined) this.#db.run(sql, rows, Number(ended), firstHost, id);
  }

  /** The record of a list that is fetched from this URL. */
  remote(url: string, options: ReadingOptions): RemoteList {
    const list = this.#record({ kind: "remote", url }, options, fetchedAt(url));
    const json = this.#db.value<string>("SELECT version FROM lists WHERE rowid = ?", list.id);
    return { ...list, version: json && JSON.parse(json) };
  }

  /** A list that stands for others has the number of its pass as its version. This gives a new one, unless the last was cut short. */
  beginPass(list: List): number {
    const last = this.#db.value<string>("SELECT version FROM lists WHERE rowid = ? AND NOT ended", list.id ?? 0);
    const pass = Number(last ?? Date.now());
    this.#db.run("UPDATE lists SET version = ?, ended = 0 WHERE rowid = ?", String(pass), list.id ?? 0);
    list.ended = false;
    return pass;
  }

  /** The list stays unfinished, and the next run begins a new pass over it. */
  abandonPass({ id }: List): void {
    this.#db.run("UPDATE lists SET version = NULL WHERE rowid = ?", id ?? 0);
  }

  saveVersion({ id, version }: RemoteList): void {
    this.#db.run("UPDATE lists SET version = ? WHERE rowid = ?", version ? JSON.stringify(version) : null, id);
  }

  /** The rows that have come of the lists of one command with `--first`. */
  rowsOfEnded(firstOf = ""): number {
    const sql = `SELECT total(rows) FROM lists WHERE ended AND size NOT IN (${URL_IS.input}, ${URL_IS.fetched}) AND options ->> 'firstOf' = ?`;
    return this.#db.value<number>(sql, firstOf) ?? 0;
  }

  /** A folder of version 0.2 has its caption column only in its lists' records. */
  #lastCaptionColumn(): string | undefined {
    return this.#db.value<string>(
      `SELECT ${CAPTIONS} FROM lists WHERE ${CAPTIONS} NOT NULL ORDER BY rowid DESC LIMIT 1`,
    );
  }

  /** A caption is a part of its row, so a list that the folder knows is read as it was, or its rows would be doubled. */
  #captionColumnOf(path: string, ofFolder: string | undefined): string | undefined {
    const sql = `SELECT ifnull(${CAPTIONS}, '') FROM lists WHERE path = ? ORDER BY rowid DESC LIMIT 1`;
    return ofFolder && ((this.#db.value<string>(sql, path) ?? ofFolder) || undefined);
  }

  #record(
    source: Exclude<Source, { kind: "stdin" }>,
    options: ReadingOptions,
    [path, size, modified] = identityOf(source),
  ): List & { id: number } {
    const { checksums } = options;
    const json = JSON.stringify({ ...options, checksumsVersion: checksums && stampOf(checksums) });
    // Its rows are about to lose the sums that another file gave them.
    const replaced = "path = ? AND options != ? AND options ->> 'checksums' IS NOT NULL";
    if (checksums) this.#db.run(`DELETE FROM lists WHERE ${replaced}`, path, json);
    // A list that has changed is read from its start, and one that was given up for other options is forgotten.
    const outdated = "path = ? AND iif(options = ?, size != ? OR modified != ?, NOT ended)";
    this.#db.run(`DELETE FROM lists WHERE ${outdated}`, path, json, size, modified);
    this.#db.run("INSERT OR IGNORE INTO lists VALUES (?, ?, ?, ?, 0, 0, NULL, NULL)", path, json, size, modified);
    const sql = "SELECT rowid, rows, ended, first_host FROM lists WHERE path = ? AND options = ?";
    const [id, rows, ended, firstHost] = this.#db.all(sql, path, json)[0] as [number, number, number, string | null];
    return { source, options, id, rows, ended: ended > 0, firstHost };
  }
}
