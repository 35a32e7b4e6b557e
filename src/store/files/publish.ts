/** Gives a whole file its final name. It follows no link, and replaces no file that it was not told to. */

import { linkSync, lstatSync, mkdirSync, renameSync, unlinkSync } from "node:fs";
import { codeOf } from "../../model/errors.js";
import type { Previous } from "../../model/fetch.js";
import type { Stored, Unplaced } from "../../model/outcome.js";
import { DETAIL, type Details } from "../../model/result.js";
import { chunksOf, sha256OfFile, sha256Sync } from "../hashing.js";
import { Journal, wasNamed } from "./journal.js";

/** Folders remembered as being there, to save a system call for each file. */
const KNOWN_FOLDERS = 10_000;

export interface Replacing {
  previous: Previous | undefined;
  /** An earlier attempt may have named a file, and then been lost with its thread or machine. */
  wasLost?: boolean | undefined;
  /** Asked just before a file is replaced. */
  mayGoOn?(): boolean;
  /** Ends the hashing of the file that is there. */
  signal?: AbortSignal;
}

export class Publisher {
  readonly #root: string;
  readonly #journal: Journal;
  readonly #folders = new Set<string>();
  #canLink = true;

  constructor(root: string) {
    this.#root = root;
    this.#journal = new Journal(root);
  }

  close(): void {
    this.#journal.close();
  }

  /**
   * Where something else is in the way, it returns the index of that segment of `path`. A file that is
   * there gives way only if it has the same bytes, or is the fetch's previous one. `temporary` is absolute.
   */
  async publish(
    temporary: string,
    fetch: number,
    path: string,
    file: Stored | Unplaced,
    replacing: Replacing,
  ): Promise<number | undefined> {
    this.#journal.add(fetch, path, file);
    const target = `${this.#root}/${path}`;
    const folder = path.slice(0, path.lastIndexOf("/") + 1);
    for (let again = true; ; again = false) {
      const blocked = this.#makeFolders(folder);
      if (blocked !== undefined) return blocked;
      try {
        if (this.#moveIfFree(temporary, target)) return undefined;
        break;
      } catch (error) {
        // Someone has removed a folder that we remember.
        if (codeOf(error) !== "ENOENT" || !again) throw error;
        this.#folders.clear();
      }
    }
    const givesWay = await this.#givesWay(target, fetch, file, replacing);
    if (!givesWay || replacing.mayGoOn?.() === false) return path.split("/").length - 1;
    renameSync(temporary, target);
    return undefined;
  }

  async #givesWay(target: string, fetch: number, file: Stored | Unplaced, replacing: Replacing): Promise<boolean> {
    const { previous, wasLost, signal } = replacing;
    const there = lstatSync(target);
    if (!there.isFile()) return false;
    if (previous?.existing) return true;
    if (!previous && !wasLost && there.size !== file.bytes) return false;
    const found = await sha256OfFile(target, signal);
    const isSame = found === (JSON.parse(file.details) as Details)[DETAIL.sha256];
    return isSame || found === previous?.sha256 || (wasLost === true && wasNamed(this.#root, fetch, found));
  }

  #makeFolders(folder: string): number | undefined {
    if (folder === "" || this.#folders.has(folder)) return undefined;
    const parent = folder.slice(0, folder.lastIndexOf("/", folder.length - 2) + 1);
    const blocked = this.#makeFolders(parent);
    if (blocked !== undefined) return blocked;
    const path = `${this.#root}/${folder.slice(0, -1)}`;
    try {
      mkdirSync(path);
    } catch (error) {
      if (codeOf(error) !== "EEXIST") throw error;
      if (!lstatSync(path).isDirectory()) return parent.split("/").length - 1;
    }
    if (this.#folders.size >= KNOWN_FOLDERS) this.#folders.clear();
    this.#folders.add(folder);
    return undefined;
  }

  /** A link fails where a rename would overwrite. */
  #moveIfFree(from: string, to: string): boolean {
    if (this.#canLink) {
      try {
        linkSync(from, to);
        unlinkSync(from);
        return true;
      } catch (error) {
        if (codeOf(error) === "EEXIST") return false;
        if (!/^(EPERM|EACCES|EINVAL|EMLINK|ENOTSUP|EOPNOTSUPP|ENOSYS|EISDIR)$/.test(codeOf(error))) throw error;
        this.#canLink = false;
      }
    }
    if (lstatSync(to, { throwIfNoEntry: false })) return false;
    renameSync(from, to);
    return true;
  }
}

export function holdsFile(path: string, bytes: number, sha256: string | null): boolean {
  try {
    const there = lstatSync(path);
    return there.isFile() && there.size === bytes && sha256Sync(chunksOf(path)) === sha256;
  } catch {
    return false;
  }
}
