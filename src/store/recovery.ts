/** What a run that was killed or stopped leaves in `.politeget/`. */
import { existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { LISTS, PARTIAL, TEMPORARY } from "../model/places.js";
import { TempFiles } from "./temp-files.js";

export function clearTemporary(output: string): void {
  // A worker on another machine may still be writing there.
  rmSync(join(output, TEMPORARY), { recursive: true, force: true, maxRetries: 3 });
}

/** The fetches that have a partial file. Files that no note names are removed. */
export function findPartials(output: string): Set<number> {
  const folder = join(output, PARTIAL);
  const names = existsSync(folder) ? readdirSync(folder) : [];
  const notes = names.filter((name) => name.endsWith(".json"));
  const named = new Set(notes.map((note) => /"name":"([^"]+)"/.exec(readFileSync(join(folder, note), "utf8"))?.[1]));
  for (const name of names)
    if (!name.endsWith(".json") && !named.has(name)) rmSync(join(folder, name), { force: true });
  return new Set(notes.map((note) => Number.parseInt(note, 10)));
}

/** After a power cut, unfinished files can have holes. Only those stay that a checksum will prove once they are whole. */
export function dropUnprovable(output: string, withChecksum: (fetches: number[]) => Set<number>): void {
  const temp = new TempFiles(output);
  const fetches = [...findPartials(output)];
  const provable = withChecksum(fetches);
  for (const fetch of fetches) if (!provable.has(fetch)) temp.removePartial(fetch);
  rmSync(join(output, LISTS), { recursive: true, force: true });
}

/** The absolute path of a worker's temporary file. On a cluster its name has come over a network. */
export function temporaryPath(output: string, temporary: string): string {
  const isOurs = [TEMPORARY, PARTIAL].some(
    (folder) => temporary.startsWith(folder) && /^(\/[\w-]+)+$/.test(temporary.slice(folder.length)),
  );
  if (!isOurs) throw new Error(`a worker names a file outside its folder: ${temporary}`);
  return join(output, temporary);
}
