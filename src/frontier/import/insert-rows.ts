/** Takes rows in, in their order: drops repeats, lets rows share a fetch, claims paths and queues the new fetches. */

import type { Problem } from "../../model/errors.js";
import type { RowOptions } from "../../model/row.js";
import { hashOf } from "../tables/claims.js";
import type { WantedPath } from "../tables/paths.js";
import type { Enqueue } from "../tables/requeue.js";
import type { RowTables } from "../tables/row-tables.js";
import type { StoredRow } from "../tables/rows.js";
import { fetchIdentity, hasAttachedChecksum, type NewRow, rowIdentity, wantedBy } from "./prepare.js";
import { type Former, ownersOfPath } from "./respelling.js";

export class RowInserter {
  /** Repeats of stored rows that came too late with an attached checksum: in an archive, or under way. */
  unchecked = 0;
  readonly #tables: RowTables;
  readonly #enqueue: Enqueue;
  /** The rows that this batch has added or looked at. */
  readonly #known = new Map<number, StoredRow>();
  /** The rows of earlier runs. */
  readonly #earlier: number;
  #added: NewRow[] = [];
  /** Rows whose id column names a stored row, with that row's id. */
  #renamed: NewRow[] = [];
  /** Rows with an attached checksum whose fetch the folder has already, each with the id of a row of that fetch. */
  #repeated: NewRow[] = [];

  constructor(tables: RowTables, enqueue: Enqueue) {
    this.#enqueue = enqueue;
    this.#tables = tables;
    this.#earlier = tables.rows.count;
  }

  insert(batch: NewRow[]): void {
    const { rows, claims, paths, hosts, results } = this.#tables;
    const identities = batch.map(({ identity }) => identity).filter((hash) => hash !== undefined);
    const wanted = batch.map(({ wanted }) => wanted).filter((path) => path !== undefined);
    for (const row of rows.find([...claims.prefetch(identities), ...paths.prefetch(wanted)]))
      this.#known.set(row.id, row);
    for (const row of batch) this.#admit(row);

    const added = this.#added;
    hosts.prefetch(added.filter(({ problem }) => !problem).map(({ hostName }) => hostName));
    for (const row of added) {
      if (row.problem) continue;
      const host = hosts.named(row.hostName);
      row.host = host.id;
      host.rows++;
      if (row.fetch !== null) hosts.put(host);
    }
    rows.add(added);
    for (const row of added) if (row.host !== null && row.fetch === null) this.#enqueue(hosts.get(row.host), row);
    results.addInvalid(
      added.filter(({ problem }) => problem).map(({ id, problem }) => ({ row: id, problem: problem as Problem })),
    );
    results.share(added.filter(({ fetch }) => fetch !== null).map(({ id }) => id));
    for (const row of this.#repeated) this.#takeChecksum(row);
    for (const row of this.#renamed) this.#rename(row);
    claims.settle();
    this.#known.clear();
    this.#added = [];
    this.#renamed = [];
    this.#repeated = [];
  }

  #admit(row: NewRow): void {
    const { rows } = this.#tables;
    for (const former of row.key ? [] : row.former) {
      const stored = this.#storedAs(former);
      if (stored) return this.#noteRepeat(row, stored);
    }
    if (row.alone) this.#keepEarlierId(row, row.alone);
    row.id = rows.count + 1;
    // A path's claim also tells a repeat, so the first row of a fetch needs no claim of its own.
    if (row.identity !== undefined) {
      const same = this.#claimIdentity(row);
      if (same && row.key && !row.problem) this.#renamed.push({ ...row, id: same.id });
      if (same) return this.#noteRepeat(row, same.id);
    }
    const wanted = wantedBy(row);
    if (wanted) {
      const owner = this.#claimPath(row, wanted);
      if (owner) this.#noteRepeat(row, owner.id);
      if (owner && row.identity === undefined && (rowIdentity(owner) === rowIdentity(row) || this.#claimIdentity(row)))
        return;
      if (owner) row.fetch = owner.id;
    }
    rows.count++;
    this.#known.set(row.id, row);
    this.#added.push(row);
  }

  /** An earlier run may have read this URL column alone. Its rows have every column in their `meta` but that one. */
  #keepEarlierId(row: NewRow, { column, key }: NonNullable<NewRow["alone"]>): void {
    const earlier = { ...row, key: JSON.stringify(key) };
    const stored = this.#storedAs({ row: earlier, path: undefined });
    if (!stored || Object.hasOwn(JSON.parse(this.#row(stored).meta ?? "{}") as object, column)) return;
    row.key = earlier.key;
    row.identity = hashOf(rowIdentity(row));
  }

  #noteRepeat(row: NewRow, id: number): void {
    if (hasAttachedChecksum(row.options)) this.#repeated.push({ ...row, id });
  }

  /** A stored fetch that did not have this checksum takes it, and its file is checked against it. */
  #takeChecksum(named: NewRow): void {
    const { rows, results, requeue, hosts } = this.#tables;
    const fetch = this.#row(this.#row(named.id).fetch ?? named.id);
    const { checksum, attached, ...own } = JSON.parse(fetch.options ?? "{}") as RowOptions;
    const wanted = (JSON.parse(named.options as string) as RowOptions).checksum;
    if (fetch.host === null || checksum?.hex === wanted?.hex) return;
    const wasOk = results.wasOkEarlier(fetch.id);
    const take = (): void => {
      fetch.options = JSON.stringify({ ...own, checksum: wanted, attached: true });
      this.#known.set(fetch.id, fetch);
      rows.update(fetch);
    };
    if (wasOk && results.hashOfDownload(fetch.id) === wanted?.hex) return take();
    if (wasOk && fetch.path === null) return void this.unchecked++;
    // A file that is being refreshed has both a result and a place in the queue.
    const isIdle =
      requeue.release(fetch.id) || (wasOk ? !rows.previous(fetch.id)?.whole : results.forgetEarlierFailure(fetch.id));
    if (!isIdle) return void this.unchecked++;
    if (wasOk) results.reopen(fetch.id);
    take();
    // A row that is named by its id is queued when it takes its new URL.
    if (named.key && named.id === fetch.id && this.#renamed.some(({ id }) => id === fetch.id)) requeue.add([fetch.id]);
    else this.#enqueue(hosts.get(fetch.host), fetch, rows.previous(fetch.id));
  }

  /** The row that the folder has in this spelling, if any. Nothing is claimed. */
  #storedAs({ row, path }: Former): number | undefined {
    const { claims } = this.#tables;
    const identity = rowIdentity(row);
    const owners = path === undefined ? [] : ownersOfPath(claims, path, fetchIdentity(row));
    for (let text = identity; claims.ownerOf(hashOf(text)) !== undefined; text += "\0")
      owners.push(claims.ownerOf(hashOf(text)) as number);
    return owners.find((owner) => owner > 0 && rowIdentity(this.#row(owner)) === identity);
  }

  /** Returns the row that already has this fetch, if there is one. */
  #claimPath(row: NewRow, wanted: WantedPath): StoredRow | undefined {
    const isOurs = (other: number): boolean => fetchIdentity(this.#row(other)) === fetchIdentity(row);
    const { path, owner } = this.#tables.paths.claim(wanted, row.id, fetchIdentity(row.former[0]?.row ?? row), isOurs);
    if (owner !== row.id) return this.#row(owner);
    row.path = path;
    return undefined;
  }

  /** Returns the row that already has this identity, if there is one. */
  #claimIdentity(row: NewRow): StoredRow | undefined {
    const { claims } = this.#tables;
    for (let turn = 0; ; turn++) {
      const hash = (turn === 0 && row.identity) || hashOf(rowIdentity(row) + "\0".repeat(turn));
      const owner = claims.ownerOf(hash);
      if (owner === undefined) return void claims.add(hash, row.id);
      if (owner > 0 && rowIdentity(this.#row(owner)) === rowIdentity(row)) return this.#row(owner);
    }
  }

  #row(id: number): StoredRow {
    return this.#known.get(id) ?? this.#tables.rows.get(id);
  }

  /** A list has named a stored row by its id. If that is to be fetched, and is not busy, it takes the new URL. */
  #rename(named: NewRow): void {
    const { rows, results, requeue, hosts } = this.#tables;
    const stored = this.#row(named.id);
    const fetch = stored.fetch === null ? stored : this.#row(stored.fetch);
    const isNew = (named.target ?? named.url) !== (fetch.target ?? fetch.url);
    if (stored !== fetch) {
      // It shares a fetch only as long as it has that fetch's URL.
      if (stored.id > this.#earlier || results.wasOkEarlier(stored.id)) return;
      if (isNew) results.forget([stored.id]);
    } else if (!requeue.release(stored.id) && !(isNew && results.forgetEarlierFailure(stored.id))) return;
    const host = hosts.named(named.hostName);
    const hasOwnFetch = stored === fetch || isNew;
    Object.assign(stored, {
      url: named.url,
      target: named.target,
      meta: named.meta,
      options: named.options,
      host: host.id,
    });
    if (hasOwnFetch) {
      stored.fetch = null;
      const wanted = wantedBy(named);
      if (wanted) stored.path ??= this.#tables.paths.claim(wanted, stored.id, fetchIdentity(named), () => false).path;
      this.#enqueue(host, stored, rows.previous(stored.id));
    }
    this.#known.set(stored.id, stored);
    rows.update(stored);
  }
}
