/** What the disk of an output folder refuses to do, as SMB and exFAT may. */
import { chmodSync, linkSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { isDiskFault } from "../../model/errors.js";
import { STATE } from "../../model/places.js";

/** Room for the state to be opened and for its first commits. */
const LEAST_ROOM = 4 << 20;

/** It is tried, since a disk's free space does not show a quota. */
export function isNearlyFull(output: string): boolean {
  const probe = join(output, STATE, "probe");
  try {
    writeFileSync(probe, Buffer.alloc(LEAST_ROOM));
    return false;
  } catch (error) {
    if (isDiskFault(error)) return true;
    throw error;
  } finally {
    rmSync(probe, { force: true });
  }
}

/** Also makes the state readable by its owner only, since lists can hold passwords. Gives the one warning, if any. */
export function checkDisk(output: string): string | undefined {
  const [probe, link] = ["probe", "probe-link"].map((name) => join(output, STATE, name)) as [string, string];
  const trials: Record<string, () => void> = {
    [`modes, so others may be able to read ${STATE} and the passwords of lists`]: () =>
      chmodSync(join(output, STATE), 0o700),
    "times, so files do not get the server's": () => utimesSync(probe, 1, 1),
    "hard links, so files are renamed into place": () => linkSync(probe, link),
  };
  rmSync(link, { force: true });
  writeFileSync(probe, "");
  const refused = Object.keys(trials).filter((what) => {
    try {
      return void trials[what]?.();
    } catch {
      return true;
    }
  });
  for (const path of [probe, link]) rmSync(path, { force: true });
  return refused.length > 0 ? `the disk of ${output} refuses ${refused.join("; and ")}` : undefined;
}
