/**
 * One pass over the lists on servers that another list stands for: an `-i` URL, which may be a range or a bucket's prefix,
 * or a sitemap index. Each is asked for once in a pass, and the next run goes on with a pass that a kill has cut short.
 */

import { setImmediate as nextTurn } from "node:timers/promises";
import { type FileSource, isS3 } from "../../lists/sources.js";
import { UsageError } from "../../model/errors.js";
import { hostOf } from "../../model/urls.js";
import type { List, RemoteList } from "../tables/lists.js";
import type { ListImport } from "./list-import.js";
import { labelOf, type RemoteLists } from "./remote.js";

/** The protocol allows no index inside an index, but sites have them. */
const SITEMAPS = { deepest: 4, most: 200_000 };

/** An index whose sitemaps are all gone would otherwise fill the screen. */
const MOST_WARNINGS = 20;

interface Fetching {
  url: string;
  list: RemoteList;
  /** Undefined if it was read to its end, and has not changed. */
  file: Promise<FileSource | undefined>;
}

export class LinkedLists {
  #pass = 0;
  /** The indexes and their sitemaps, so that each is read once. */
  readonly #seen = new Set<string>();

  constructor(
    readonly parent: List,
    readonly lists: ListImport,
    readonly remote: RemoteLists,
  ) {
    lists.hooks.change(() => {
      this.#pass = lists.records.beginPass(parent);
    });
  }

  /** `depth` counts the indexes above these lists. */
  async read(urls: Iterable<string>, depth: number): Promise<void> {
    const left = urls[Symbol.iterator]();
    // The next list is fetched while one is read. Below an index, that would leave more than two on disk.
    const looksAhead = depth === 0 && this.parent.options.first === undefined;
    for (let current = this.#fetchNext(left); current; ) {
      if (looksAhead) await current.file;
      const ahead = looksAhead ? this.#fetchNext(left) : undefined;
      await this.#readOne(current, depth);
      current = ahead ?? this.#fetchNext(left);
      await nextTurn();
      if (this.lists.hooks.over) return;
    }
  }

  #fetchNext(urls: Iterator<string>): Fetching | undefined {
    const { parent, lists } = this;
    const url = lists.isFull(parent) ? undefined : (urls.next().value as string | undefined);
    if (url === undefined) return undefined;
    if (URL.canParse(url) && !isS3(url)) lists.hooks.firstHost(hostOf(new URL(url)));
    this.#seen.add(url);
    const list = lists.records.remote(url, parent.options);
    const file = this.remote.fetch(list, url, this.#pass);
    // Its failure counts when its turn comes.
    file.catch(() => {});
    return { url, list, file };
  }

  async #readOne({ url, list, file: fetched }: Fetching, depth: number): Promise<void> {
    const { parent, lists, remote } = this;
    const isOneOfMany = depth > 0 || (parent.source.kind === "remote" && url !== parent.source.url);
    let sitemaps: string[] | undefined;
    try {
      const file = await fetched;
      if (file) sitemaps = await lists.read(list, { ...file, mayBeEmpty: isOneOfMany });
      else lists.countKnown(list.rows);
    } catch (error) {
      // The next run asks for it again.
      remote.remove(list);
      if (depth === 0 || !(error instanceof UsageError)) throw error;
      return this.#passOver(error);
    }
    if (lists.hooks.over) return;
    remote.remove(list);
    // An index never counts as read, since its sitemaps can change while it does not.
    if (sitemaps) return this.read(this.#unseen(sitemaps, url, depth), depth + 1);
    lists.end(list);
    // A range may have no end that memory could hold.
    if (depth === 0) this.#seen.delete(url);
  }

  /** One sitemap of an index does not keep the others from being read. */
  #passOver({ message }: UsageError): void {
    const { parent, lists } = this;
    parent.unreadSitemaps = (parent.unreadSitemaps ?? 0) + 1;
    lists.hooks.post({ kind: "unreadSitemap" });
    if (parent.unreadSitemaps > MOST_WARNINGS) return;
    const rest = parent.unreadSitemaps === MOST_WARNINGS ? ". Further sitemaps that fail are only counted" : "";
    lists.hooks.post({ kind: "warning", text: `${message}. The next run tries this sitemap again${rest}` });
  }

  *#unseen(sitemaps: string[], index: string, depth: number): Generator<string> {
    for (const url of sitemaps) {
      // A server's index may not spend the user's credentials for buckets.
      if (this.#seen.has(url) || isS3(url)) continue;
      if (depth >= SITEMAPS.deepest || this.#seen.size >= SITEMAPS.most)
        throw new UsageError(
          `${labelOf(index)} has sitemap indexes nested more than ${SITEMAPS.deepest} deep, or too many sitemaps`,
        );
      yield url;
    }
  }
}
