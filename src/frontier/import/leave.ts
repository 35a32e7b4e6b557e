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
  readonly #isNamed: (row: number) => boolean;

  constructor(output: string, tables: RowTables, finder: RowFinder, isNamed: (row: number) => boolean) {
    this.#tables = tables;
    this.#finder = finder;
    this.#temp = new TempFiles(output);
    this.#isNamed = isNamed;
  }

  /** It left in an earlier sync or in this one, and has not come back. */
  hasLeft(id: number): boolean {
    return !this.#isNamed(id) && this.#tables.results.isUnlisted(id);
  }

  /** The file of its result, or the one from before its URL was changed. */
  fileOf(id: number): { sha256: string; bytes?: number } | undefined {
    const { rows, results } = this.#tables;
    const file = results.fileOf(id);
    const { sha256, isDamaged } = (!file && rows.previous(id)) || {};
    return sha256 && !isDamaged ? { sha256 } : file;
  }

  /** Returns how many rows have left, which includes those that shared its fetch and are not listed. */
  leave(row: StoredRow): number {
    const { rows, results, requeue, archives } = this.#tables;
    const gone = rows.sharers(row.id).filter((id) => !this.#isNamed(id));
    for (const id of gone) this.forget(rows.peek(id) as StoredRow);
    this.passFetchOn(row);
    this.removePartial(row.id);
    if (row.fetch !== null || !this.fileOf(row.id)) this.forget(row);
    else {
      requeue.release(row.id);
      if (results.fileOf(row.id)) rows.setPrevious(row.id, undefined);
      if (row.path === null) archives.keepAsArchived(row.id);
      results.unlist(row.id, row.host);
      this.#finder.claimIdentity(row);
    }
    return gone.length + 1;
  }

  /** If a listed row shares this one's fetch, that takes the fetch over with its file, and this row only shares it. */
  passFetchOn(row: StoredRow): void {
    const { rows, requeue, claims } = this.#tables;
    const sharers = rows.sharers(row.id).map((id) => rows.peek(id) as StoredRow);
    const heir = sharers.find(({ id }) => this.#isNamed(id));
    if (!heir) return;
    const path = row.path as string;
    for (const other of [...sharers, row])
      rows.update(Object.assign(other, other === heir ? { fetch: null, path } : { fetch: heir.id, path: null }));
    rows.setPrevious(heir.id, rows.previous(row.id));
    rows.setPrevious(row.id, undefined);
    claims.add(wantedPath(path).hash, heir.id);
    if (requeue.release(row.id)) requeue.add([heir.id]);
  }

  /** Its claims stay, and another file may take them. */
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
