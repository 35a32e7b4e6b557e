import { lstatSync, realpathSync, type Stats } from "node:fs";
import { join } from "node:path";
import type { Checksum } from "../../model/row.js";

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

export interface Wanted {
  path: string;
  checksum: Checksum | undefined;
}

export interface ExistingTasks {
  /** `hashed` counts the bytes as they are read. */
  checkExisting(files: Wanted[], hashed: BigInt64Array): Found[];
}

/** Undefined for a file that cannot be read, or has not its checksum. */
export type Found = { sha256: string; bytes: number } | undefined;
