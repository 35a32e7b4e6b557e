/** Takes rows in, in their order: drops repeats, lets rows share a fetch, claims paths and queues the new fetches. */

import type { Row, RowOptions } from "../../lists/row.js";
import type { Problem } from "../../model/errors.js";
import { hostOf, masked } from "../../model/urls.js";
import { naturalPath } from "../../naming/names.js";
import type { Layout } from "../../options.js";
import { hashOf } from "../tables/claims.js";
import type { HostRecord } from "../tables/hosts.js";
import { type Wish, wishFor } from "../tables/paths.js";
import type { StoredRow } from "../tables/rows.js";
import type { Tables } from "../tables.js";
import { type Former, formerSpellings, ownersOfPath } from "./respelling.js";

interface Draft {
  row: StoredRow;
  host: HostRecord | undefined;
  problem: Problem | undefined;
  wish: Wish | undefined;
  former: Former[];
}

/** Rows with the same fetch identity are fetched once. */
export function fetchIdentity({ url, target, wishes }: StoredRow): string {
  if (!wishes) return target ?? url;
  const { name, checksum, headers } = JSON.parse(wishes) as RowOptions;
  return (target ?? url) + (name || checksum || headers ? JSON.stringify([name, checksum, headers]) : "");
}

/** It starts with NUL, so that it cannot be taken for a path. */
function rowIdentity({ key, url, target, meta, wishes }: StoredRow): string {
  return `\0${key ?? JSON.stringify([url, target, meta, wishes])}`;
}

export class Intake {
  readonly #tables: Tables;
  readonly #layout: Layout;
  /** The rows that this batch has added or looked at. */
  readonly #known = new Map<number, StoredRow>();
  #added: Draft[] = [];
  #renamed: Draft[] = [];

  constructor(tables: Tables, layout: Layout) {
    this.#tables = tables;
    this.#layout = layout;
  }

  add(batch: Row[]): void {
    const { rows, claims, paths, hosts, queue, results } = this.#tables;
    const names = batch.map(({ target }) => (target instanceof URL ? hostOf(target) : ""));
    hosts.prefetch(names);
    const drafts = batch.map((row, index) => this.#draft(row, names[index] as string));
    const identities = drafts.filter(({ row, wish }) => !wish || row.key).map(({ row }) => hashOf(rowIdentity(row)));
    const wishes = drafts.map(({ wish }) => wish).filter((wish) => wish !== undefined);
    for (const row of rows.find([...claims.prefetch(identities), ...paths.prefetch(wishes)]))
      this.#known.set(row.id, row);
    for (const draft of drafts) this.#admit(draft);

    const added = this.#added;
    rows.add(added.map(({ row }) => row));
    for (const { row, host } of added) {
      if (!host) continue;
      hosts.change(host).rows++;
      if (row.fetch === null) queue.add(host, row.id);
    }
    results.addInvalid(added.flatMap(({ row, problem }) => (problem ? [{ row: row.id, problem }] : [])));
    results.share(added.flatMap(({ row }) => (row.fetch === null ? [] : row.id)));
    for (const draft of this.#renamed) this.#rename(draft);
    queue.save();
    claims.settle();
    this.#known.clear();
    this.#added = [];
    this.#renamed = [];
  }

  #draft(given: Row, hostName: string): Draft {
    const { url: written, target, href, id, meta, wishes } = given;
    const valid = target instanceof URL ? target : undefined;
    const host = valid && this.#tables.hosts.named(hostName);
    const url = masked(written);
    const row: StoredRow = {
      id: 0,
      url,
      target: !valid || href === url ? null : (href as string),
      host: host?.id ?? null,
      path: null,
      fetch: null,
      key: id === undefined ? null : JSON.stringify(id),
      meta: meta ?? null,
      wishes: wishes ? JSON.stringify(wishes) : null,
    };
    const path = valid && this.#layout !== "tar" ? naturalPath(valid, this.#layout, wishes?.name) : undefined;
    const wish = path === undefined ? undefined : wishFor(path);
    return {
      row,
      host,
      wish,
      former: formerSpellings(given, row, this.#layout),
      problem: valid ? undefined : (target as Problem),
    };
  }

  #admit(draft: Draft): void {
    const { row, wish } = draft;
    const { rows } = this.#tables;
    if (!row.key && draft.former.some((former) => this.#isStored(former))) return;
    row.id = rows.count + 1;
    // A path's claim also tells a repeat, so the first row of a fetch needs no claim of its own.
    if (!wish || row.key) {
      const same = this.#claimIdentity(row);
      if (same && row.key && !draft.problem) this.#renamed.push({ ...draft, row: { ...row, id: same.id } });
      if (same) return;
    }
    if (wish) {
      const owner = this.#claimPath(row, wish, draft.former[0]?.row ?? row);
      if (owner && !row.key && (rowIdentity(owner) === rowIdentity(row) || this.#claimIdentity(row))) return;
      if (owner) row.fetch = owner.id;
    }
    rows.count++;
    this.#known.set(row.id, row);
    this.#added.push(draft);
  }

  /** Whether the folder has the row in this spelling. Nothing is claimed. */
  #isStored({ row, path }: Former): boolean {
    const { claims } = this.#tables;
    const identity = rowIdentity(row);
    const owners = path === undefined ? [] : ownersOfPath(claims, path, fetchIdentity(row));
    for (let text = identity; claims.ownerOf(hashOf(text)) !== undefined; text += "\0")
      owners.push(claims.ownerOf(hashOf(text)) as number);
    return owners.some((owner) => owner > 0 && rowIdentity(this.#row(owner)) === identity);
  }

  /** Returns the row that already has this fetch, if there is one. A name's hash is that of `spelling`. */
  #claimPath(row: StoredRow, wish: Wish, spelling: StoredRow): StoredRow | undefined {
    const identity = fetchIdentity(row);
    const isOurs = (other: number): boolean => fetchIdentity(this.#row(other)) === identity;
    const { path, owner } = this.#tables.paths.claim(wish, row.id, fetchIdentity(spelling), isOurs);
    if (owner !== row.id) return this.#row(owner);
    row.path = path;
    return undefined;
  }

  /** Returns the row that already has this identity, if there is one. */
  #claimIdentity(row: StoredRow): StoredRow | undefined {
    const { claims } = this.#tables;
    const identity = rowIdentity(row);
    for (let text = identity; ; text += "\0") {
      const owner = claims.ownerOf(hashOf(text));
      if (owner === undefined) return void claims.add(hashOf(text), row.id);
      if (owner > 0 && rowIdentity(this.#row(owner)) === identity) return this.#row(owner);
    }
  }

  #row(id: number): StoredRow {
    return this.#known.get(id) ?? this.#tables.rows.get(id);
  }

  /** A list has named a stored row by its id. Unless that is `ok`, or busy in this run, it goes on with the new URL. */
  #rename({ row: named, host, wish }: Draft): void {
    const { rows, results, backlog, queue, hosts } = this.#tables;
    const stored = this.#row(named.id);
    const fetch = stored.fetch === null ? stored : this.#row(stored.fetch);
    const target = named.target ?? named.url;
    const isNew = target !== (fetch.target ?? fetch.url);
    if (!backlog.release(fetch.id) && !(isNew && results.forgetEarlierFailure(fetch.id))) return;
    Object.assign(stored, { url: named.url, target: named.target, meta: named.meta, wishes: named.wishes });
    Object.assign(fetch, { target: target === fetch.url ? null : target, host: named.host });
    if (wish && fetch.path === null) fetch.path = this.#tables.paths.claim(wish, fetch.id, target, () => false).path;
    for (const row of new Set([stored, fetch])) rows.update(row);
    queue.add(hosts.change(host as HostRecord), fetch.id);
  }
}
