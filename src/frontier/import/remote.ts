/** Lists on servers. They are fetched like rows, through admission and the channels, and wait on disk until they are read. */
import { existsSync, mkdirSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { FileSource } from "../../lists/sources.js";
import { UsageError } from "../../model/errors.js";
import type { Fetch } from "../../model/fetch.js";
import { LISTS } from "../../model/places.js";
import type { Details, NewResult } from "../../model/result.js";
import { DETAIL } from "../../model/result.js";
import { hasHost, masked, normalUrl } from "../../model/urls.js";
import { temporaryPath } from "../../store/recovery.js";
import type { Lists, RemoteList } from "../tables/lists.js";

export interface RemoteHooks {
  change(work: () => void): void;
  /** Hands the fetch to admission. */
  request(fetch: Fetch): void;
}

/** Its query may hold a token. */
export const labelOf = (url: string): string => masked(url).replace(/\?.*/s, "");

export class RemoteLists {
  readonly #output: string;
  readonly #records: Lists;
  readonly #hooks: RemoteHooks;
  readonly #awaited = new Map<number, (result: NewResult) => void>();

  constructor(output: string, records: Lists, hooks: RemoteHooks) {
    this.#output = output;
    this.#records = records;
    this.#hooks = hooks;
  }

  hear(result: NewResult): void {
    this.#awaited.get(result.id)?.(result);
    this.#awaited.delete(result.id);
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

    const target = normalUrl(url);
    if (!target || !/^(https?|ftp):/.test(target) || !hasHost(new URL(target)))
      throw new UsageError(`the list ${labelOf(url)} has no http, https or ftp URL`);
    const previous = list.ended && list.version ? { previous: { ...list.version, whole: true as const } } : {};
    const { outcome, details } = await new Promise<NewResult>((resolve) => {
      this.#awaited.set(-list.id, resolve);
      this.#hooks.request({ kind: "list", id: -list.id, home: 0, ticket: 0, url: target, resume: true, ...previous });
    });
    if (outcome.kind === "failed") throw new UsageError(`the list ${labelOf(url)} cannot be had: ${outcome.message}`);

    this.#hooks.change(() => {
      if (outcome.kind === "unplaced") {
        const fields = JSON.parse(details) as Details;
        const [etag, lastModified] = [fields[DETAIL.etag] ?? undefined, fields[DETAIL.lastModified] ?? undefined];
        const sha256 = fields[DETAIL.sha256] as string;
        if (sha256 !== list.version?.sha256) Object.assign(list, { rows: 0, ended: false });
        list.version = { sha256, etag, lastModified, pass };
        mkdirSync(join(this.#output, LISTS), { recursive: true });
        // The name has the hash in it, so that after a kill no other version can be taken for the recorded one.
        rmSync(path, { force: true });
        file.path = this.#pathOf(list);
        renameSync(temporaryPath(this.#output, outcome.temporary), file.path);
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

  #pathOf({ id, version }: RemoteList): string {
    return join(this.#output, LISTS, `${id}-${version?.sha256}`);
  }
}
