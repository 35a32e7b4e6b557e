/** All that can be worked out for a row without the database: its stored form, its path and their hashes. */

import type { Problem } from "../../model/errors.js";
import type { Row, RowOptions } from "../../model/row.js";
import { hostOf, masked } from "../../model/urls.js";
import { givenPath, naturalPath, withExtension } from "../../naming/names.js";
import { hasBlanks, lacksRow, withRow, withScriptExtension, withType } from "../../naming/template.js";
import type { FlatForm } from "../../runtime/flat.js";
import type { Settings } from "../../settings/settings.js";
import { hashOf } from "../tables/claims.js";
import { type WantedPath, wantedPath } from "../tables/paths.js";
import type { StoredRow } from "../tables/rows.js";
import { type Former, formerSpellings } from "./respelling.js";

export interface NewRow extends StoredRow {
  /** Empty for an invalid row, which has a `problem`. */
  hostName: string;
  problem: Problem | undefined;
  /** The path that it would like. A sample of an archive has none. */
  wanted: WantedPath | undefined;
  /** The hash of `rowIdentity`, where the claim of a path cannot stand in for that. */
  identity: number | undefined;
  former: Former[];
  /** In place of `wanted`, where the path depends on the row's number. */
  numbered?: { name: string; format: string | undefined };
  alone?: Row["alone"];
}

const NO_FORMER: Former[] = [];

export const hasAttachedChecksum = (options: string | null): options is string =>
  options?.includes('"attached":true') === true;

/** What its list says of a row: without a checksum that was attached, and with the extension that its URL has. */
function ownOptions(options: string | null): string | null {
  if (options === null || !/"attached":true|<ext:/.test(options)) return options;
  const { attached, ...own } = JSON.parse(options) as RowOptions;
  if (attached) delete own.checksum;
  if (own.blanks) own.name = withScriptExtension(own.name as string);
  if (!hasBlanks(own.name ?? "")) delete own.blanks;
  return Object.keys(own).length > 0 ? JSON.stringify(own) : null;
}

/** Rows with the same fetch identity are fetched once. */
export function fetchIdentity({ url, target, options }: StoredRow): string {
  if (!options) return target ?? url;
  const { name, checksum, headers, boxes } = JSON.parse(ownOptions(options) ?? "{}") as RowOptions;
  const own = name || checksum || headers ? JSON.stringify([name, checksum, headers]) : "";
  return (target ?? url) + own + (boxes ? JSON.stringify(boxes) : "");
}

/** It starts with NUL, so that it cannot be taken for a path. */
export function rowIdentity({ key, url, target, meta, options }: StoredRow): string {
  return `\0${key ?? JSON.stringify([url, target, meta, ownOptions(options)])}`;
}

/** The settings that decide a row's path. */
export type Naming = Pick<Settings, "layout" | "images">;

const inFormat = (path: string, format: string | undefined): WantedPath =>
  wantedPath(format ? withExtension(path, format) : path);

function addPath(row: NewRow, url: URL, options: RowOptions | undefined, { layout, images }: Naming): void {
  if (layout === "tar") return;
  const format = images?.imageFormat;
  const name = options?.blanks ? withType(withScriptExtension(options.name as string), format) : options?.name;
  if (name && options?.blanks && lacksRow(name)) row.numbered = { name, format };
  else row.wanted = inFormat(naturalPath(url, layout, name), format);
}

/** The path that a row would like, once it has its number. */
export function wantedBy({ id, wanted, numbered }: NewRow): WantedPath | undefined {
  return numbered ? inFormat(givenPath(withRow(numbered.name, id)), numbered.format) : wanted;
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
    former: NO_FORMER,
  };
  if (valid) addPath(row, valid, options, naming);
  if (given.alone) row.alone = given.alone;
  row.former = formerSpellings(given, row, naming.layout);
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
  flatten({ url, target, key, meta, options, hostName, problem, wanted, identity, former, numbered }) {
    if (key || numbered || problem || former.length > 0) return undefined;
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
