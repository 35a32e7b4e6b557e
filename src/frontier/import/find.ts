/** Finds the stored rows that a row of a list stands for, by the claims of its path and of its identity. */
import { hashOf } from "../tables/claims.js";
import type { Slot, WantedPath } from "../tables/paths.js";
import type { RowTables } from "../tables/row-tables.js";
import type { StoredRow } from "../tables/rows.js";
import { fetchIdentity, hasSameColumns, rowIdentity, spellingsOf } from "./identity.js";
import type { NewRow } from "./prepare.js";

export class RowFinder {
  readonly #tables: RowTables;

  constructor(tables: RowTables) {
    this.#tables = tables;
  }

  /** Looks up in few passes what `find` will ask about. */
  prefetch(batch: NewRow[]): void {
    const { rows, claims, paths } = this.#tables;
    const identities = batch.map(({ identity }) => identity).filter((hash) => hash !== undefined);
    const wanted = batch.map(({ wanted }) => wanted).filter((path) => path !== undefined);
    rows.prefetch([...claims.prefetch(identities), ...paths.prefetch(wanted)]);
  }

  /** Usually one or none. An id can have several, if a row with that id has left and a new one has taken its place. */
  find(row: NewRow): StoredRow[] {
    if (row.key) return this.#withId(row);
    const spellings = spellingsOf(row);
    const isSame = (stored: StoredRow): boolean =>
      stored.key === null && spellings.some((spelling) => hasSameColumns(spelling, stored));
    if (row.wanted) {
      // A path's claim also tells a repeat, so a row that has the path of its own fetch needs no claim of its identity.
      // Nearly every stored row has the very path that it wants, which was looked up with its batch.
      const [owner] = this.ownersOf([{ owner: this.#tables.claims.ownerOf(row.wanted.hash) }]);
      if (owner && isSame(owner)) return [owner];
      const slots = spellings.flatMap((spelling) => this.slotsOf(row.wanted as WantedPath, spelling));
      if (slots[0]?.owner === undefined) return [];
      const found = this.ownersOf(slots).find(isSame);
      if (found) return [found];
    }
    const hashOfFirst = spellings.length === 1 ? row.identity : undefined;
    return spellings.flatMap((spelling) => this.ownersOf(this.#identitySlots(spelling, hashOfFirst))).filter(isSame);
  }

  slotsOf(wanted: WantedPath, row: StoredRow): Slot[] {
    return this.#tables.paths.slots(wanted, () => fetchIdentity(row));
  }

  /** Lets `find` know the row by its identity. */
  claimIdentity(row: StoredRow, hashOfFirst?: number): void {
    const { rows, claims } = this.#tables;
    const slot = this.#identitySlots(row, hashOfFirst).find(({ owner }) => owner === row.id || rows.isFree(owner));
    if (slot && slot.owner !== row.id) claims.add(slot.hash, row.id);
  }

  /** The claims that a row with this identity may have, up to the first that nobody has made. */
  #identitySlots(row: StoredRow, hashOfFirst?: number): Omit<Slot, "path">[] {
    for (const slots: Omit<Slot, "path">[] = []; ; ) {
      const hash = (slots.length === 0 && hashOfFirst) || hashOf(rowIdentity(row) + "\0".repeat(slots.length));
      const owner = this.#tables.claims.ownerOf(hash);
      slots.push({ hash, owner });
      if (owner === undefined) return slots;
    }
  }

  ownersOf(slots: Pick<Slot, "owner">[]): StoredRow[] {
    return slots.flatMap(({ owner }) => (owner && this.#tables.rows.peek(owner)) || []);
  }

  /** An earlier run may have read the row's URL column alone, and so with another id. Then the row takes that id. */
  #withId(row: NewRow): StoredRow[] {
    const withKey = (key: string | null, hash?: number): StoredRow[] =>
      this.ownersOf(this.#identitySlots({ ...row, key }, hash)).filter((stored) => stored.key === key);
    const { inColumn } = row;
    // Such a row has every column in its `meta` but its own.
    const lacksColumn = ({ meta }: StoredRow): boolean =>
      !Object.hasOwn(JSON.parse(meta ?? "{}") as object, inColumn?.column ?? "");
    const earlier = inColumn && withKey(JSON.stringify(inColumn.key)).find(lacksColumn);
    if (earlier) Object.assign(row, { key: earlier.key, identity: undefined });
    return withKey(row.key, row.identity);
  }
}
