/** What a run that was killed or stopped leaves in `.politeget/`. */
import { existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { PARTIAL, TEMPORARY } from "../model/places.js";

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
