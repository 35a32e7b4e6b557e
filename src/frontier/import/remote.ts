/** Lists on servers. They are fetched like rows, through admission and the channels, or from a bucket. They wait on disk until they are read. */

import { existsSync, mkdirSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { type FileSource, isS3, mayBeList } from "../../lists/sources.js";
import { UsageError } from "../../model/errors.js";
import type { OwnFetch, Previous } from "../../model/fetch.js";
import { LISTS, TEMPORARY } from "../../model/places.js";
import { DETAIL, type Details, type NewResult } from "../../model/result.js";
import { hasHost, masked, normalUrl } from "../../model/urls.js";
import type { BucketPool } from "../../store/upload/bucket-pool.js";
import type { Lists, RemoteList } from "../tables/lists.js";

export interface RemoteHooks {
  change(work: () => void): void;
  fetch(fetch: OwnFetch): Promise<NewResult>;
  /** The absolute path of its file, unless that was lost with the machine that had it. */
  fileOf(result: NewResult): Promise<string | undefined>;
}

/** A new version of a list. `temporary` is absolute. */
type Fetched = Previous & { temporary: string };

/** Its query may hold a token. */
export const labelOf = (url: string): string => masked(url).replace(/\?.*/s, "");

export class RemoteLists {
  readonly #output: string;
  readonly #records: Lists;
  readonly #buckets: BucketPool;
  readonly #hooks: RemoteHooks;

  constructor(output: string, records: Lists, buckets: BucketPool, hooks: RemoteHooks) {
    this.#output = output;
    this.#records = records;
    this.#buckets = buckets;
    this.#hooks = hooks;
  }

  /** The list at this URL, or those below it if it is a prefix in a bucket. */
  async listsAt(url: string): Promise<string[]> {
    if (!isS3(url)) return [url];
    const lists = (await this.#buckets.run("list", url)).filter((each) => mayBeList(each.slice(url.length)));
    if (lists.length === 0)
      throw new UsageError(`${url} was not found: there is no such object, and no list under that prefix`);
    return lists;
  }

  /** Gives its file; nothing if it was read to its end and has not changed. */
  async fetch(list: RemoteList, url: string, pass: number): Promise<FileSource | undefined> {
    const path = this.#pathOf(list);
    const file: FileSource = {
      kind: "file",
      path,
      label: labelOf(url),
      size: 0,
      modifiedMs: 0,
      regular: true,
      follow: true,
    };
    if (list.version?.pass === pass && (list.ended || existsSync(path))) return list.ended ? undefined : file;

    const fetched = await (isS3(url) ? this.#fromBucket(list, url) : this.#fromServer(list, url));
    this.#hooks.change(() => {
      if (fetched) {
        const { temporary, ...version } = fetched;
        if (version.sha256 !== list.version?.sha256) Object.assign(list, { rows: 0, ended: false });
        list.version = { ...version, pass };
        mkdirSync(join(this.#output, LISTS), { recursive: true });
        // The name has the hash in it, so that after a kill no other version can be taken for the recorded one.
        rmSync(path, { force: true });
        file.path = this.#pathOf(list);
        renameSync(temporary, file.path);
      } else if (list.version) list.version.pass = pass;
      this.#records.save(list);
      this.#records.saveVersion(list);
    });
    if (list.ended) this.remove(list);
    return list.ended ? undefined : file;
  }

  remove(list: RemoteList): void {
    rmSync(this.#pathOf(list), { force: true });
  }

  /** No list is left to be read, so any file is one that a kill has left. */
  clear(): void {
    rmSync(join(this.#output, LISTS), { recursive: true, force: true });
  }

  async #fromServer(list: RemoteList, url: string): Promise<Fetched | undefined> {
    const { id, ended, version } = list;
    const target = normalUrl(url);
    if (!target || !/^(https?|ftps?):/.test(target) || !hasHost(new URL(target)))
      throw new UsageError(`the list ${labelOf(url)} has no http, https, ftp or ftps URL`);
    const previous = ended && version ? { previous: { ...version, whole: true as const } } : {};
    const result = await this.#hooks.fetch({
      kind: "list",
      id: -id,
      url: target,
      resume: true,
      ...previous,
    });
    const { outcome, details } = result;
    if (outcome.kind === "failed")
      throw new UsageError(`the list ${labelOf(url)} cannot be downloaded: ${outcome.message}`);
    if (outcome.kind !== "unplaced") return undefined;
    const temporary = await this.#hooks.fileOf(result);
    if (!temporary) return this.#fromServer(list, url);
    const fields = JSON.parse(details) as Details;
    return {
      temporary,
      sha256: fields[DETAIL.sha256] as string,
      etag: fields[DETAIL.etag] ?? undefined,
      lastModified: fields[DETAIL.lastModified] ?? undefined,
    };
  }

  async #fromBucket({ id, ended, version }: RemoteList, url: string): Promise<Fetched | undefined> {
    const object = await this.#buckets.run("describe", url);
    if (ended && object?.etag && object.etag === version?.etag) return undefined;
    const temporary = join(this.#output, TEMPORARY, `list-${id}`);
    mkdirSync(join(this.#output, TEMPORARY), { recursive: true });
    const sha256 = object && (await this.#buckets.run("save", url, temporary));
    if (!sha256) throw new UsageError(`the list ${url} cannot be downloaded: there is no such object`);
    return { temporary, sha256, etag: object.etag };
  }

  #pathOf({ id, version }: RemoteList): string {
    return join(this.#output, LISTS, `${id}-${version?.sha256}`);
  }
}
