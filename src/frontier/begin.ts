/** What a run records in its folder before anything else, and the tables that it needs. */

import type { Admission } from "../admission/admission.js";
import { hasArchives } from "../model/layout.js";
import { RobotsPolicy } from "../robots/policy.js";
import { now } from "../runtime/clock.js";
import type { Settings } from "../settings/settings.js";
import type { Database } from "./db/database.js";
import { readFact, type SyncFact, writeFact } from "./db/folder.js";
import type { FrontierStart } from "./messages.js";
import type { OwnFetches } from "./own-fetches.js";
import { type List, Lists, readingOptions, unrecorded } from "./tables/lists.js";
import { unqueueAll } from "./tables/requeue.js";
import { RobotsTable } from "./tables/robots.js";
import { openRowTables, type RowTables } from "./tables/row-tables.js";
import { Unfinished } from "./tables/unfinished.js";

export interface RunPlan {
  records: Lists;
  lists: List[];
  tables: RowTables;
  unfinished: Unfinished;
  sync: SyncFact | undefined;
  /** Stored rows wait for the lists, which may have new URLs or sums for them, or drop them. */
  holdsStoredRows: boolean;
  /** Marks the folder's objects, if it has a bucket. */
  owner: string;
}

/** A sync reads its lists whole each time, so they have no records. A run that goes on finishes the last one's sync. */
function chooseLists(start: FrontierStart, records: Lists, unfinished: Unfinished): Pick<RunPlan, "lists" | "sync"> {
  const { settings, sources, goingOn } = start;
  const earlier = unfinished.sync;
  if (earlier || (settings.sync && !goingOn)) records.outdate();
  if (goingOn && earlier?.lists) return { lists: earlier.lists.map(unrecorded), sync: earlier };
  if (earlier) unfinished.endSync();
  if (goingOn) return { lists: records.unfinished(), sync: undefined };
  if (!settings.sync) return { lists: records.register(sources, readingOptions(settings)), sync: undefined };

  const lists = records.withOptions(sources, readingOptions(settings));
  const hasPipe = sources.some((source) => source.kind === "stdin" || (source.kind === "file" && !source.regular));
  const sync = { lists: hasPipe ? undefined : lists, delete: settings.delete };
  unfinished.beginSync(sync);
  return { lists: lists.map(unrecorded), sync };
}

export function beginRun(db: Database, start: FrontierStart): RunPlan {
  const { settings } = start;
  const { delay, perIp, channels, layout, handler, images, redis } = settings;
  const [records, unfinished] = [new Lists(db), new Unfinished(db)];
  const { lists, sync } = chooseLists(start, records, unfinished);
  const holdsStoredRows =
    !!sync || lists.some(({ ended, options }) => !ended && (options.idColumn ?? options.checksums) !== undefined);
  // What a fetch may replace is decided as it is queued, so what the last run allowed does not hold for this one.
  const replacesFiles = settings.existing !== "keep";
  if (settings.refresh || replacesFiles || readFact(db, "replacesFiles") || holdsStoredRows) unqueueAll(db);
  writeFact(db, "replacesFiles", replacesFiles);
  writeFact(db, "remembered", start.remember);
  writeFact(db, "limits", { delay, perIp, channels });
  const tables = openRowTables(db, hasArchives(layout) || !!(handler || images || redis));
  return { records, lists, tables, unfinished, sync, holdsStoredRows, owner: readFact(db, "id") ?? "" };
}

export function makeRobotsPolicy(
  db: Database,
  settings: Settings,
  fetches: OwnFetches,
  unblock: Admission["unblock"],
): RobotsPolicy {
  return new RobotsPolicy(new RobotsTable(db), settings, (url, host, learn) =>
    fetches.ask({ kind: "small", url }, ({ outcome }) => {
      learn(outcome, now());
      unblock(host);
    }),
  );
}
