/** The rule for a file that is at a row's path before the row is fetched. */
import { existsSync, lstatSync, realpathSync, rmdirSync, type Stats } from "node:fs";
import { dirname, join } from "node:path";
import type { Previous } from "../../model/fetch.js";
import type { Checksum, RowOptions } from "../../model/row.js";
import { lacksExtension } from "../../naming/template.js";
import type { Settings } from "../../settings/settings.js";

/** The file at a row's path, unless that is anything else or a link leads to it. */
export function plainFileAt(output: string, path: string): Stats | undefined {
  try {
    const file = lstatSync(join(output, path), { throwIfNoEntry: false });
    const isPlain = file?.isFile() && realpathSync(join(output, path)) === join(realpathSync(output), path);
    return isPlain ? file : undefined;
  } catch {
    // A folder on the way is a file, or cannot be read. Publishing deals with that.
    return undefined;
  }
}

/** With the folders above it, as far as that empties them. */
export function removeIfEmpty(output: string, folder: string): void {
  try {
    for (let path = folder; path !== "."; path = dirname(path)) rmdirSync(join(output, path));
  } catch {
    // It holds something else.
  }
}

export interface Decision {
  /** What the fetch may replace. */
  previous: Previous | undefined;
  /** The file may be the row's result, with no request: so many bytes are to be hashed first. */
  bytesToHash?: number | undefined;
}

/** `stored` is what the row knows of a file of its own. */
export function decideOnFile(
  { output, existing, images }: Pick<Settings, "output" | "existing" | "images">,
  path: string,
  { checksum, name, blanks }: RowOptions,
  stored: Previous | undefined,
): Decision {
  if (stored?.isCurrent) return { previous: stored, bytesToHash: stored.result?.bytes };
  // A refresh always asks the server, and a checksum says nothing of a resized picture.
  if (stored?.whole || images) return { previous: stored };
  // A row that has had a file may have its name from the server. Only a path from the list gives up a user's file.
  const mayReplace = existing !== "keep" && !stored && !(blanks && lacksExtension(name as string));
  const file = checksum || mayReplace ? plainFileAt(output, path) : undefined;
  // A file that the row has stored may have moved to the bucket.
  if (!file || !mayReplace) return { previous: stored, bytesToHash: checksum && (file?.size ?? stored?.result?.bytes) };

  // aria2 gives a file its full length at the start, and keeps this one beside it until it is whole.
  const isUnfinished = existsSync(join(output, `${path}.aria2`));
  const isTrusted = existing === "trust" && !isUnfinished;
  return {
    previous: { existing: isUnfinished ? "replace" : "check" },
    bytesToHash: checksum || isTrusted ? file.size : undefined,
  };
}

/** A whole file, on the disk or else in the folder's bucket. `path` is absolute. */
export interface Wanted {
  path: string;
  bytes: number;
  checksum: Checksum | undefined;
}

/** A row's file. `path` is relative to DIR. */
export interface StoredFile {
  path: string;
  sha256: string;
  bytes?: number;
}

export interface ExistingTasks {
  /** Removes the files, and their objects, unless someone has changed them. Gives the paths of those that stay. */
  removeStored(
    folder: { output: string; upload: string | undefined },
    owner: string,
    files: StoredFile[],
  ): Promise<string[]>;
  /** `hashed` counts the bytes as they are read. */
  checkExisting(
    folder: { output: string; upload: string | undefined },
    files: Wanted[],
    hashed: BigInt64Array,
  ): Promise<Found[]>;
}

/** Undefined for a file that cannot be read, or has not its checksum. */
export type Found = { sha256: string; bytes: number } | undefined;
