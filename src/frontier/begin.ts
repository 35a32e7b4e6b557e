/** What a run records in its folder before anything else, and the tables and the placer that it needs. */

import type { Settings } from "../settings/settings.js";
import type { Placer, PlacerHooks } from "../store/store.js";
import { ArchivePlacer } from "../store/tar/archive-placer.js";
import type { Database } from "./db/database.js";
import { readFact, writeFact } from "./db/folder.js";
import { FilePlacer } from "./file-placer.js";
import { holdsStoredRows } from "./import/importer.js";
import type { FrontierStart } from "./messages.js";
import { Archives } from "./tables/archives.js";
import { type List, Lists, readingOptions } from "./tables/lists.js";
import { unqueueAll } from "./tables/requeue.js";
import { openRowTables, type RowTables } from "./tables/row-tables.js";

export function beginRun(db: Database, start: FrontierStart): { records: Lists; lists: List[]; tables: RowTables } {
  const { settings, sources, goingOn } = start;
  const { delay, perIp, channels, layout, handler, images, redis } = settings;
  const records = new Lists(db);
  const lists = goingOn ? records.unfinished() : records.register(sources, readingOptions(settings));
  // What a fetch may replace is decided as it is queued, so what the last run allowed does not hold for this one.
  const replacesFiles = settings.existing !== "keep";
  if (settings.refresh || replacesFiles || readFact(db, "replacesFiles") || holdsStoredRows(lists)) unqueueAll(db);
  writeFact(db, "replacesFiles", replacesFiles);
  writeFact(db, "remembered", start.remember);
  writeFact(db, "limits", { delay, perIp, channels });
  return { records, lists, tables: openRowTables(db, layout === "tar" || !!(handler || images || redis)) };
}

export function makePlacer(db: Database, settings: Settings, tables: RowTables, hooks: PlacerHooks): Placer {
  return settings.layout === "tar"
    ? new ArchivePlacer(settings, new Archives(db), hooks)
    : new FilePlacer(settings, tables, hooks);
}
