/**
 * Version 0.1 stored some rows otherwise, and its claims are hashes of what it stored. It escaped `'` in a query, on
 * newer Nodes also `^` in a path, and it took rows without a host or of any depth. It also read some lists
 * otherwise, which their readers tell. Such a row must be known again.
 */
import type { ListedRow } from "../../lists/row.js";
import type { Row } from "../../model/row.js";
import { masked } from "../../model/urls.js";
import { marked, naturalPath, shortHash } from "../../naming/names.js";
import type { Layout } from "../../options.js";
import type { Claims } from "../tables/claims.js";
import { wantedPath } from "../tables/paths.js";
import type { StoredRow } from "../tables/rows.js";

export interface Former {
  row: StoredRow;
  /** The path that it asked for. */
  path: string | undefined;
}

const asOnOlderNodes = (href: string): string => href.replace(/\?.*/, (query) => query.replaceAll("'", "%27"));
const asOnNewerNodes = (href: string): string =>
  asOnOlderNodes(href).replace(/^[^?]*/, (start) => start.replaceAll("^", "%5E"));

const mayDiffer = (href: string): boolean => href.includes("'") || href.includes("^");

/** The ways that `row` may have been stored, with the older Nodes' first. Empty for nearly every row. */
export function formerSpellings(given: ListedRow, row: StoredRow, layout: Layout): Former[] {
  const { target, href, options, formerly } = given;
  if (!formerly && target instanceof URL && !mayDiffer(href as string) && !options?.mirrors?.some(mayDiffer)) return [];
  const readings = (formerly ?? []).flatMap((former) => spellingsOf(former, asStored(former, row), layout));
  return [...spellingsOf(given, row, layout), ...readings];
}

function asStored({ url, meta, options }: Row, row: StoredRow): StoredRow {
  return { ...row, url: masked(url), meta: meta ?? null, options: options ? JSON.stringify(options) : null };
}

function spellingsOf({ target, href, options }: Row, row: StoredRow, layout: Layout): Former[] {
  const isValid = target instanceof URL;
  const path = href && layout !== "tar" ? naturalPath(new URL(href), layout, options?.name) : undefined;
  const spellings = [asOnOlderNodes, asOnNewerNodes].map((spell) => ({
    ...row,
    target: href && spell(href) !== row.url ? spell(href) : null,
    options: options?.mirrors ? JSON.stringify({ ...options, mirrors: options.mirrors.map(spell) }) : row.options,
  }));
  // A row that was invalid then too has only its mirrors respelled.
  const invalid = !isValid && options?.mirrors ? spellings.map((spelling) => ({ ...spelling, target: null })) : [];
  return href || options?.mirrors ? [...spellings, ...invalid].map((row) => ({ row, path })) : [];
}

/** The owners that `Paths.claim` would come upon for this path and fetch, without claiming anything. */
export function ownersOfPath(claims: Claims, wanted: string, identity: string): number[] {
  const ownerOf = (path: string): number | undefined => claims.ownerOf(wantedPath(path).hash);
  let first = "";
  for (const segment of wanted.split("/")) {
    while (first && ownerOf(first)) first = marked(first, -1, shortHash(first));
    first = first ? `${first}/${segment}` : segment;
  }
  const owners: number[] = [];
  for (let owner = ownerOf(first); owner !== undefined; ) {
    owners.push(owner);
    owner = ownerOf(marked(first, -1, shortHash(`${owners.length} ${identity}`)));
  }
  return owners;
}
