/** All that can be worked out for a row without the database: its stored form, its path and their hashes. */

import type { Problem } from "../../model/errors.js";
import { hasArchives } from "../../model/layout.js";
import type { Row, RowOptions } from "../../model/row.js";
import { hostOf, masked } from "../../model/urls.js";
import { givenPath, naturalPath, withExtension } from "../../naming/names.js";
import { lacksRow, withRow, withScriptExtension, withType } from "../../naming/template.js";
import type { FlatForm } from "../../runtime/flat.js";
import type { Settings } from "../../settings/settings.js";
import { hashOf } from "../tables/claims.js";
import { type WantedPath, wantedPath } from "../tables/paths.js";
import type { StoredRow } from "../tables/rows.js";
import { optionsOf, rowIdentity, urlOf } from "./identity.js";

export interface NewRow extends StoredRow {
  /** Empty for an invalid row, which has a `problem`. */
  hostName: string;
  problem: Problem | undefined;
  /** The path that it would like. A sample of an archive has none. */
  wanted: WantedPath | undefined;
  /** The hash of `rowIdentity`, where the claim of a path cannot stand in for that. */
  identity: number | undefined;
  /** In place of `wanted`, where the path depends on the row's number. */
  numbered?: { name: string; format: string | undefined };
  inColumn?: Row["inColumn"];
}

/** The settings that decide a row's path. */
export type Naming = Pick<Settings, "layout" | "images">;

const inFormat = (path: string, format: string | undefined): WantedPath =>
  wantedPath(format ? withExtension(path, format) : path);

type Wish = Pick<NewRow, "id" | "wanted" | "numbered">;

function addPath(row: Wish, url: URL, options: RowOptions | undefined, { layout, images }: Naming): void {
  if (hasArchives(layout)) return;
  const format = images?.imageFormat;
  const name = options?.blanks ? withType(withScriptExtension(options.name as string), format) : options?.name;
  if (name && options?.blanks && lacksRow(name)) row.numbered = { name, format };
  else row.wanted = inFormat(naturalPath(url, layout, name), format);
}

/** The path that a row would like, once it has its number. */
export function wantedBy({ id, wanted, numbered }: Wish): WantedPath | undefined {
  return numbered ? inFormat(givenPath(withRow(numbered.name, id)), numbered.format) : wanted;
}

export function wantedByStored(row: StoredRow, naming: Naming): WantedPath | undefined {
  const wish: Wish = { id: row.id, wanted: undefined };
  addPath(wish, new URL(urlOf(row)), optionsOf(row), naming);
  return wantedBy(wish);
}

export function prepareRow(given: Row, naming: Naming): NewRow {
  const { target, href, key, meta, options } = given;
  const valid = target instanceof URL ? target : undefined;
  const url = masked(given.url);
  const row: NewRow = {
    id: 0,
    url,
    target: !valid || href === url ? null : (href as string),
    host: null,
    path: null,
    fetch: null,
    key: key === undefined ? null : JSON.stringify(key),
    meta: meta ?? null,
    options: options ? JSON.stringify(options) : null,
    hostName: valid ? hostOf(valid) : "",
    problem: valid ? undefined : (target as Problem),
    wanted: undefined,
    identity: undefined,
  };
  if (valid) addPath(row, valid, options, naming);
  if (given.inColumn) row.inColumn = given.inColumn;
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
  flatten({ url, target, key, meta, options, hostName, problem, wanted, identity, numbered }) {
    if (key || numbered || problem) return undefined;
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
  }),
};
