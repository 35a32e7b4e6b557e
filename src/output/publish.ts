/** Gives a whole file its final name. It follows no link, and replaces no file that it was not told to. */
import { createHash } from "node:crypto";
import { createReadStream, linkSync, lstatSync, mkdirSync, renameSync, unlinkSync } from "node:fs";
import { codeOf } from "../errors.js";

/** Folders remembered as being there, to save a system call for each file. */
const KNOWN_FOLDERS = 10_000;

export const PUBLISHED = -1;

export interface Whole {
  /** Absolute. */
  temporary: string;
  bytes: number;
  sha256: string;
}

export class Publisher {
  readonly #root: string;
  readonly #folders = new Set<string>();
  #canLink = true;

  constructor(root: string) {
    this.#root = root;
  }

  /**
   * Returns `PUBLISHED`, or the index of the segment of `path` where something else is in the way. A file that is
   * there gives way only if it has the same bytes or the hash `replaces`.
   */
  async publish(file: Whole, path: string, replaces?: string, mayGoOn = (): boolean => true): Promise<number> {
    const target = `${this.#root}/${path}`;
    const folder = path.slice(0, path.lastIndexOf("/") + 1);
    for (let again = true; ; again = false) {
      const blocked = this.#makeFolders(folder);
      if (blocked !== PUBLISHED) return blocked;
      try {
        if (this.#moveIfFree(file.temporary, target)) return PUBLISHED;
        break;
      } catch (error) {
        // Someone has removed a folder that we remember.
        if (codeOf(error) !== "ENOENT" || !again) throw error;
        this.#folders.clear();
      }
    }
    const there = lstatSync(target);
    const found = there.isFile() && (replaces || there.size === file.bytes) ? await sha256Of(target) : "";
    if ((found !== file.sha256 && found !== replaces) || !mayGoOn()) return path.split("/").length - 1;
    renameSync(file.temporary, target);
    return PUBLISHED;
  }

  #makeFolders(folder: string): number {
    if (folder === "" || this.#folders.has(folder)) return PUBLISHED;
    const parent = folder.slice(0, folder.lastIndexOf("/", folder.length - 2) + 1);
    const blocked = this.#makeFolders(parent);
    if (blocked !== PUBLISHED) return blocked;
    const path = `${this.#root}/${folder.slice(0, -1)}`;
    try {
      mkdirSync(path);
    } catch (error) {
      if (codeOf(error) !== "EEXIST") throw error;
      if (!lstatSync(path).isDirectory()) return parent.split("/").length - 1;
    }
    if (this.#folders.size >= KNOWN_FOLDERS) this.#folders.clear();
    this.#folders.add(folder);
    return PUBLISHED;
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
        if (!/^(EPERM|ENOTSUP|EOPNOTSUPP|ENOSYS|EISDIR)$/.test(codeOf(error))) throw error;
        this.#canLink = false;
      }
    }
    if (lstatSync(to, { throwIfNoEntry: false })) return false;
    renameSync(from, to);
    return true;
  }
}

async function sha256Of(path: string): Promise<string> {
  const hash = createHash("sha256");
  for await (const chunk of createReadStream(path, { highWaterMark: 1 << 20 })) hash.update(chunk as Buffer);
  return hash.digest("hex");
}
