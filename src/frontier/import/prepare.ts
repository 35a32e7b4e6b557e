/** All that can be worked out for a row without the database: its stored form, its path and their hashes. */

import type { Problem } from "../../model/errors.js";
import type { Row, RowOptions } from "../../model/row.js";
import { hostOf, masked } from "../../model/urls.js";
import { naturalPath } from "../../naming/names.js";
import type { Layout } from "../../options.js";
import type { FlatForm } from "../../runtime/flat.js";
import { hashOf } from "../tables/claims.js";
import type { WantedPath } from "../tables/paths.js";
import { wantedPath } from "../tables/paths.js";
import type { StoredRow } from "../tables/rows.js";
import type { Former } from "./respelling.js";
import { formerSpellings } from "./respelling.js";

export interface NewRow extends StoredRow {
  /** Empty for an invalid row, which has a `problem`. */
  hostName: string;
  problem: Problem | undefined;
  /** The path that it would like. A sample of an archive has none. */
  wanted: WantedPath | undefined;
  /** The hash of `rowIdentity`, where the claim of a path cannot stand in for that. */
  identity: number | undefined;
  former: Former[];
}

const NO_FORMER: Former[] = [];

/** Rows with the same fetch identity are fetched once. */
export function fetchIdentity({ url, target, options }: StoredRow): string {
  if (!options) return target ?? url;
  const { name, checksum, headers } = JSON.parse(options) as RowOptions;
  return (target ?? url) + (name || checksum || headers ? JSON.stringify([name, checksum, headers]) : "");
}

/** It starts with NUL, so that it cannot be taken for a path. */
export function rowIdentity({ key, url, target, meta, options }: StoredRow): string {
  return `\0${key ?? JSON.stringify([url, target, meta, options])}`;
}

export function prepareRow(given: Row, layout: Layout): NewRow {
  const { target, href, id, meta, options } = given;
  const valid = target instanceof URL ? target : undefined;
  const url = masked(given.url);
  const row: NewRow = {
    id: 0,
    url,
    target: !valid || href === url ? null : (href as string),
    host: null,
    path: null,
    fetch: null,
    key: id === undefined ? null : JSON.stringify(id),
    meta: meta ?? null,
    options: options ? JSON.stringify(options) : null,
    hostName: valid ? hostOf(valid) : "",
    problem: valid ? undefined : (target as Problem),
    wanted: valid && layout !== "tar" ? wantedPath(naturalPath(valid, layout, options?.name)) : undefined,
    identity: undefined,
    former: NO_FORMER,
  };
  row.former = formerSpellings(given, row, layout);
  if (!row.wanted || row.key) row.identity = hashOf(rowIdentity(row));
  return row;
}

type Text = string | null;

/** How a row crosses from the reader's thread. `hash` is its path's if it has one, else its identity's. */
export const NEW_ROW: FlatForm<
  NewRow,
  [url: string, target: Text, meta: Text, options: Text, host: string, path: Text, hash: number, folderHash: number]
> = {
  width: 8,
  flatten({ url, target, key, meta, options, hostName, problem, wanted, identity, former }) {
    if (key || problem || former.length > 0) return undefined;
    return [
      url,
      target,
      meta,
      options,
      hostName,
      wanted?.path ?? null,
      wanted?.hash ?? (identity as number),
      wanted?.folderHash ?? 0,
    ];
  },
  restore: (url, target, meta, options, hostName, path, hash, folderHash) => ({
    id: 0,
    url,
    target,
    host: null,
    path: null,
    fetch: null,
    key: null,
    meta,
    options,
    hostName,
    problem: undefined,
    wanted: path === null ? undefined : { path, hash, folderHash },
    identity: path === null ? hash : undefined,
    former: NO_FORMER,
  }),
};
