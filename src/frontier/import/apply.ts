/** Adds rows to the tables, and changes stored ones. */

import type { Problem } from "../../model/errors.js";
import type { Previous } from "../../model/fetch.js";
import { hasArchives } from "../../model/layout.js";
import type { RowOptions } from "../../model/row.js";
import { type Slot, type WantedPath, wantedPath } from "../tables/paths.js";
import type { Enqueue } from "../tables/requeue.js";
import type { RowTables } from "../tables/row-tables.js";
import type { StoredRow } from "../tables/rows.js";
import { withoutQuery } from "./decide.js";
import type { RowFinder } from "./find.js";
import { fetchIdentity, hasAttachedChecksum, optionsOf, spellingsOf, urlOf } from "./identity.js";
import type { RowRemover } from "./leave.js";
import { type Naming, type NewRow, wantedBy, wantedByStored } from "./prepare.js";

/** The row's options, with the checksum from `--checksums` that `source` has in place of any such. */
function withAttached(row: StoredRow, source: StoredRow): string | null {
  if (!hasAttachedChecksum(row) && !hasAttachedChecksum(source)) return row.options;
  const { attached, ...options }: RowOptions = optionsOf(row);
  if (attached) delete options.checksum;
  const added = hasAttachedChecksum(source) && { checksum: optionsOf(source).checksum, attached: true };
  const all = { ...options, ...added };
  return Object.keys(all).length > 0 ? JSON.stringify(all) : null;
}

export class RowWriter {
  readonly #naming: Naming;
  readonly #tables: RowTables;
  readonly #finder: RowFinder;
  readonly #remover: RowRemover;
  readonly #enqueue: Enqueue;
  #added: NewRow[] = [];
  /** By row: the file of an unlisted row whose name it has taken. */
  readonly #inherited = new Map<number, Previous>();

  constructor(naming: Naming, tables: RowTables, finder: RowFinder, remover: RowRemover, enqueue: Enqueue) {
    this.#naming = naming;
    this.#tables = tables;
    this.#finder = finder;
    this.#remover = remover;
    this.#enqueue = enqueue;
  }

  /** It gets its number and its path or fetch at once, and is stored by `flush`. */
  add(row: NewRow): void {
    this.#tables.rows.number(row);
    const wanted = wantedBy(row);
    if (wanted) this.#place(row, wanted);
    if (!row.wanted || row.key || row.fetch !== null) this.#finder.claimIdentity(row, row.identity);
    this.#added.push(row);
  }

  flush(): void {
    const { rows, hosts, results } = this.#tables;
    const added = this.#added.splice(0);
    const valid = added.filter(({ problem }) => !problem);
    hosts.prefetch(valid.map(({ hostName }) => hostName));
    for (const row of valid) {
      const host = hosts.named(row.hostName);
      row.host = host.id;
      host.rows++;
      if (row.fetch !== null) hosts.put(host);
    }
    rows.add(added);
    for (const row of valid) if (row.fetch === null) this.#queue(row, undefined);
    results.addInvalid(
      added.filter(({ problem }) => problem).map(({ id, problem }) => ({ row: id, problem: problem as Problem })),
    );
    results.share(valid.filter(({ fetch }) => fetch !== null).map(({ id }) => id));
  }

  /** The stored row keeps its fetch, and any checksum that was attached to that. */
  setColumns(stored: StoredRow, listed: NewRow): void {
    const hasOwnChecksum = !hasAttachedChecksum(listed) && listed.options?.includes('"checksum":');
    this.#update(stored, listed, hasOwnChecksum ? listed.options : withAttached(listed, stored));
  }

  /** The stored row is fetched from the list's URL. A file that it has stays until the new one is whole. */
  fetchAgain(stored: StoredRow, listed: NewRow): void {
    const { rows, hosts, requeue } = this.#tables;
    // A freshly signed link goes on with the part that the old one has left.
    const isSigned = listed.key !== null && withoutQuery(urlOf(stored)) === withoutQuery(urlOf(listed));
    if (!isSigned) this.#remover.removePartial(stored.id);
    const previous = this.#reopen(stored);
    // Rows that shared its fetch keep their own URL, and wait for a fetch of that.
    const sharers = rows.sharers(stored.id);
    for (const id of sharers) rows.update(Object.assign(rows.peek(id) as StoredRow, { fetch: null }));
    if (sharers.length > 0) requeue.add(sharers);
    this.#remover.leaveHost(stored);
    const host = hosts.named(listed.hostName);
    host.rows++;
    hosts.put(host);
    Object.assign(stored, { host: host.id, fetch: null });
    this.#update(stored, listed, listed.options);
    // It keeps its path, and rows with its new URL look for a fetch to share at the paths of that.
    const slots = stored.path !== null && listed.wanted ? this.#finder.slotsOf(listed.wanted, stored) : [];
    const last = slots.some(({ owner }) => owner === stored.id) ? undefined : slots.at(-1);
    if (last) this.#tables.claims.add(last.hash, stored.id);
    this.#queue(stored, previous);
  }

  /** Gives a stored row its path or a fetch to share, if it has neither. Returns whether it has a fetch of its own. */
  placeStored(row: StoredRow): boolean {
    const wanted = row.path === null && wantedByStored(row, this.#naming);
    if (!wanted) return true;
    const { rows, results } = this.#tables;
    this.#place(row, wanted);
    rows.update(row);
    if (row.fetch !== null) results.share([row.id]);
    this.#passOnInherited(row.id);
    return row.fetch === null;
  }

  /** With `check`, the fetch's file is checked against the sum, and fetched again if it fails. */
  attachChecksum(fetch: StoredRow, listed: NewRow, check: boolean): void {
    fetch.options = withAttached(fetch, listed);
    this.#tables.rows.update(fetch);
    if (check) this.#queue(fetch, this.#reopen(fetch));
  }

  /** A file of its own may have been changed or removed while the row was unlisted, so it is looked at. */
  relist(stored: StoredRow, isFetchedAnyway: boolean): void {
    const { rows, results } = this.#tables;
    const hadFile = results.relist(stored.id);
    if (isFetchedAnyway || (hadFile && stored.path === null)) return;
    if (!hadFile) return this.#queue(stored, rows.previous(stored.id));
    const previous: Previous = { ...this.#reopen(stored), isCurrent: true };
    rows.setPrevious(stored.id, previous);
    this.#queue(stored, previous);
  }

  /** Makes the row pending, and takes it out of `requeue`. Gives the file that it may replace. */
  #reopen({ id, path }: StoredRow): Previous | undefined {
    const { rows, results, requeue } = this.#tables;
    requeue.release(id);
    if (path !== null && results.fileOf(id)) results.reopen(id);
    else results.forget([id]);
    const previous = rows.previous(id);
    if (previous?.isCurrent) {
      delete previous.isCurrent;
      rows.setPrevious(id, previous);
    }
    return previous;
  }

  #queue(row: StoredRow, previous: Previous | undefined): void {
    const { rows, hosts } = this.#tables;
    const lacksPath = row.path === null && !hasArchives(this.#naming.layout);
    if (lacksPath && !this.placeStored(row)) return;
    this.#enqueue(
      hosts.get(row.host as number),
      row,
      lacksPath ? rows.previous(row.id) : (this.#passOnInherited(row.id) ?? previous),
    );
  }

  #passOnInherited(id: number): Previous | undefined {
    const inherited = this.#inherited.get(id);
    if (inherited && this.#inherited.delete(id)) this.#tables.rows.setPrevious(id, inherited);
    return inherited;
  }

  #update(stored: StoredRow, { url, target, key, meta, wanted }: NewRow, options: string | null): void {
    const { rows, archives, claims } = this.#tables;
    if (stored.path === null) archives.keepAsArchived(stored.id);
    rows.update(Object.assign(stored, { url, target, key, meta, options }));
    this.#finder.claimIdentity(stored);
    // A row whose path nobody has ever claimed is taken for new without a look at its identity.
    const first = wanted && key === null ? this.#finder.slotsOf(wanted, stored)[0] : undefined;
    if (first && first.owner === undefined) claims.add(first.hash, stored.id);
  }

  /** Lets the row share a fetch, or else gives it the first of its paths that no listed row has. */
  #place(row: StoredRow, wanted: WantedPath): void {
    const { rows, claims } = this.#tables;
    const slots = this.#finder.slotsOf(wanted, spellingsOf(row)[0] as StoredRow);
    const isUnlisted = (id: number | undefined): boolean => !!id && this.#remover.hasLeft(id);
    const hasSameFetch = (other: StoredRow): boolean =>
      other !== row && other.path !== null && !isUnlisted(other.id) && fetchIdentity(other) === fetchIdentity(row);
    row.fetch = this.#finder.ownersOf(slots).find(hasSameFetch)?.id ?? null;
    if (row.fetch !== null) return;

    const slot = slots.find(({ owner }) => owner === row.id || rows.isFree(owner) || isUnlisted(owner)) as Slot;
    const unlisted = isUnlisted(slot.owner) ? rows.peek(slot.owner as number) : undefined;
    row.path = slot.path;
    claims.add(slot.hash, row.id);
    if (!unlisted?.path || wantedPath(unlisted.path).hash !== slot.hash) return;
    // The spelling of the file that is there, which may differ in case.
    row.path = unlisted.path;
    const file = this.#remover.fileOf(unlisted.id);
    if (file) this.#inherited.set(row.id, { sha256: file.sha256 });
    this.#remover.forget(unlisted);
  }
}
