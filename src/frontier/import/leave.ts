/** Takes rows out of a folder. One with a file of its own stays as `unlisted`, and any other is forgotten. */
import { TempFiles } from "../../store/temp-files.js";
import { wantedPath } from "../tables/paths.js";
import type { RowTables } from "../tables/row-tables.js";
import type { StoredRow } from "../tables/rows.js";
import type { RowFinder } from "./find.js";

export class RowRemover {
  readonly #tables: RowTables;
  readonly #finder: RowFinder;
  readonly #temp: TempFiles;
  /** Whether this run's lists have named the row. */
  readonly #isListed: (row: number) => boolean;

  constructor(output: string, tables: RowTables, finder: RowFinder, isListed: (row: number) => boolean) {
    this.#tables = tables;
    this.#finder = finder;
    this.#temp = new TempFiles(output);
    this.#isListed = isListed;
  }

  isUnlisted(id: number): boolean {
    return !this.#isListed(id) && this.#tables.results.isUnlisted(id);
  }

  /** The file of its result, or the one from before its URL was changed. */
  fileOf(id: number): { sha256: string; bytes?: number } | undefined {
    const { rows, results } = this.#tables;
    const file = results.fileOf(id);
    const sha256 = file ? undefined : rows.previous(id)?.sha256;
    return sha256 ? { sha256 } : file;
  }

  /** Returns how many rows have left, which includes those that shared its fetch. */
  leave(row: StoredRow): number {
    const { rows, results, requeue, archives } = this.#tables;
    const sharers = this.separate(row);
    this.removePartial(row.id);
    if (row.fetch !== null || !this.fileOf(row.id)) this.forget(row);
    else {
      requeue.release(row.id);
      if (results.fileOf(row.id)) rows.setPrevious(row.id, undefined);
      if (row.path === null) archives.keepAsArchived(row.id);
      results.unlist(row.id, row.host);
      this.#finder.claimIdentity(row);
    }
    return sharers + 1;
  }

  /**
   * Before the row leaves or changes its fetch. Of the rows that share that fetch, the first listed one takes it over with its
   * file, and those that are not listed are forgotten. Returns how many that were.
   */
  separate(row: StoredRow): number {
    const { rows, requeue, claims } = this.#tables;
    const sharers = rows.sharers(row.id).map((id) => rows.peek(id) as StoredRow);
    const gone = sharers.filter(({ id }) => !this.#isListed(id));
    for (const sharer of gone) this.forget(sharer);
    const [heir, ...others] = sharers.filter(({ id }) => this.#isListed(id));
    if (!heir) return gone.length;

    const path = row.path as string;
    rows.update(Object.assign(heir, { fetch: null, path }));
    for (const other of [...others, row]) rows.update(Object.assign(other, { fetch: heir.id, path: null }));
    rows.setPrevious(heir.id, rows.previous(row.id));
    rows.setPrevious(row.id, undefined);
    claims.add(wantedPath(path).hash, heir.id);
    if (requeue.release(row.id)) requeue.add([heir.id]);
    return gone.length;
  }

  /** Its claims stay, and count as free. */
  forget(row: StoredRow): void {
    const { rows, results, requeue } = this.#tables;
    requeue.release(row.id);
    results.forget([row.id]);
    this.leaveHost(row);
    rows.forget(row.id);
  }

  leaveHost({ host: id }: StoredRow): void {
    if (id === null) return;
    const host = this.#tables.hosts.get(id);
    host.rows--;
    this.#tables.hosts.put(host);
  }

  removePartial(id: number): void {
    this.#temp.removePartial(id);
  }
}
