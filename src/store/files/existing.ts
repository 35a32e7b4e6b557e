import { lstatSync, realpathSync, type Stats } from "node:fs";
import { join } from "node:path";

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
