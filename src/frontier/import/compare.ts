/**
 * Compares the rows of the lists with the folder, in their order: it finds each row's stored one, has `decide.ts` say what
 * follows, and applies that. With `--sync`, a row that is not stored exactly as it is listed waits until all lists are read.
 */
import { hasArchives } from "../../model/layout.js";
import { NumberSet } from "../../runtime/number-set.js";
import type { Settings } from "../../settings/settings.js";
import type { Enqueue } from "../tables/requeue.js";
import type { RowTables } from "../tables/row-tables.js";
import type { StoredRow } from "../tables/rows.js";
import { RowWriter } from "./apply.js";
import { type Change, type Stored, withChecksum, withoutSync, withSync } from "./decide.js";
import { RowFinder } from "./find.js";
import { hasAttachedChecksum, hasSameColumns, optionsOf, ownOptions, spellingsOf } from "./identity.js";
import { RowRemover } from "./leave.js";
import type { Naming, NewRow } from "./prepare.js";

export class Comparison {
  /** The highest number of a row from an earlier run. */
  readonly earlier: number;
  readonly remover: RowRemover;
  /** A row that was unlisted counts as added. `unchecked` rows got their attached checksum too late. */
  readonly counts = { added: 0, changed: 0, dropped: 0, deleted: 0, unchecked: 0 };
  readonly #tables: RowTables;
  readonly #finder: RowFinder;
  readonly #writer: RowWriter;
  readonly #listed = new NumberSet();
  readonly #inArchives: boolean;
  readonly #isSync: boolean;

  constructor(settings: Naming & Pick<Settings, "output">, tables: RowTables, enqueue: Enqueue, isSync: boolean) {
    this.earlier = tables.rows.count;
    this.#tables = tables;
    this.#inArchives = hasArchives(settings.layout);
    this.#isSync = isSync;
    this.#finder = new RowFinder(tables);
    this.remover = new RowRemover(settings.output, tables, this.#finder, (id) => this.isNamed(id));
    this.#writer = new RowWriter(settings, tables, this.#finder, this.remover, enqueue);
  }

  /** Whether a row of this run's lists has been matched with it so far. */
  isNamed(id: number): boolean {
    return id > this.earlier || this.#listed.has(id);
  }

  /** Rows that the folder lacks are added, or else returned. */
  take(batch: NewRow[], addsRows: boolean): NewRow[] {
    const unknown: NewRow[] = [];
    const named: [stored: StoredRow, listed: NewRow][] = [];
    const withSums: [stored: StoredRow, listed: NewRow][] = [];
    this.#finder.prefetch(batch);
    for (const row of batch) {
      const stored = this.#find(row);
      if (!stored && !addsRows) unknown.push(row);
      else if (!stored) {
        this.#writer.add(row);
        this.counts.added++;
      } else if (!this.isNamed(stored.id)) {
        this.#listed.set(stored.id, true);
        named.push([stored, row]);
      }
      if (hasAttachedChecksum(row) && (stored || row.fetch !== null)) withSums.push([stored ?? row, row]);
    }
    this.#writer.flush();
    for (const [stored, row] of named) {
      const mayChange = !this.#isSync && row.key !== null;
      this.#apply(stored, row, mayChange ? withoutSync(this.#stored(stored), row, !row.problem) : "none");
    }
    for (const [stored, row] of withSums) this.#takeChecksum(stored, row);
    this.endBatch();
    return unknown;
  }

  /** Whether the lists have had this row already. */
  isRepeat(row: NewRow): boolean {
    return this.#find(row) !== undefined;
  }

  /** With `--sync`: the listed row is an edit of the stored one. Returns false if it must be a new row anyway. */
  edit(stored: StoredRow, row: NewRow): boolean {
    const change = withSync(this.#stored(stored), row, !row.problem, this.#inArchives);
    if (change === "newRow") return false;
    const isNoticeable = change === "fetch" || stored.meta !== row.meta || ownOptions(stored) !== ownOptions(row);
    if (isNoticeable && !this.#tables.results.isUnlisted(stored.id)) this.counts.changed++;
    // A row that has not changed does not lose its file.
    if (change === "fetch" && this.remover.fileOf(stored.id)) this.remover.passFetchOn(stored);
    this.#listed.set(stored.id, true);
    this.#apply(stored, row, change);
    if (hasAttachedChecksum(row)) this.#takeChecksum(stored, row);
    return true;
  }

  /** For a row that has waited outside the queue, and has no path: it gets one, or shares a fetch. Gives it if it is to be queued. */
  place(id: number): StoredRow | undefined {
    const row = this.#tables.rows.peek(id) as StoredRow;
    const hasOwnFetch = this.#writer.placeStored(row);
    this.endBatch();
    return hasOwnFetch ? row : undefined;
  }

  endBatch(): void {
    this.#tables.claims.settle();
    this.#tables.rows.endBatch();
  }

  #find(row: NewRow): StoredRow | undefined {
    const found = this.#finder.find(row);
    if (found.length === 0) return undefined;
    if (!this.#isSync) return found.find(({ id }) => !this.remover.hasLeft(id)) ?? found[0];
    const isUnchanged = (stored: StoredRow): boolean =>
      (stored.host === null) === !!row.problem && spellingsOf(row).some((each) => hasSameColumns(each, stored));
    return found.find(({ id }) => this.isNamed(id)) ?? found.find(isUnchanged);
  }

  #apply(stored: StoredRow, row: NewRow, change: Change): void {
    const { results } = this.#tables;
    if (change === "columns") this.#writer.setColumns(stored, row);
    if (results.isUnlisted(stored.id)) {
      this.#writer.relist(stored, change === "fetch");
      this.counts.added++;
    }
    if (change === "fetch") this.#writer.fetchAgain(stored, row);
    // Its message has the line's number.
    if (this.#isSync && row.problem) results.setProblem(stored.id, row.problem);
  }

  #takeChecksum(stored: StoredRow, row: NewRow): void {
    const fetch = this.#fetchOf(stored);
    const hex = optionsOf(row).checksum?.hex as string;
    if (optionsOf(fetch).checksum?.hex === hex) return;
    const previous = this.#tables.rows.previous(fetch.id);
    const change = withChecksum(this.#stored(fetch), hex, !!previous?.whole);
    // Asked conditionally, the server could leave the new checksum untested.
    if (change === "refresh")
      this.#tables.rows.setPrevious(fetch.id, { ...previous, etag: undefined, lastModified: undefined });
    if (change === "late") this.counts.unchecked++;
    else if (change !== "none") this.#writer.attachChecksum(fetch, row, change === "fetch");
  }

  #fetchOf(row: StoredRow): StoredRow {
    return row.fetch === null ? row : (this.#tables.rows.peek(row.fetch) as StoredRow);
  }

  #stored(row: StoredRow): Stored {
    return { row, fetch: this.#fetchOf(row), ...this.#tables.results.stateOf(row.id) };
  }
}
