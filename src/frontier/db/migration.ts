/**
 * From the older versions of the stored format. Version 1 had a column for each detail of a result, and a queue entry for each
 * fetch. In version 2 no row could leave a folder.
 */

import type { Database } from "./database.js";
import { FORMAT_VERSION, QUEUES, RESULTS, SYNC } from "./schema.js";

const RESULTS_OF_1 = (table: string): string => `SELECT seq, row, status, error, message, temporary, host, http_status,
  bytes, archive, position, json_array(http_status, content_type, final_url, ip, etag, last_modified, fetched_at, sha256,
  member, attempts, worker, meta) AS details FROM ${table}`;

/** A served URL could hold a netrc password. */
const STATES_OF_1 = `SELECT host, json_object('state', json_remove(json -> '$.standing', '$.served'), 'run', json -> '$.run',
  'at', json -> '$.at', 'wall', json -> '$.wall') AS json FROM main.standings`;

/** It took a URL without a host, and then never queued it. */
const WITHOUT_HOST = `SELECT id, 'invalid', 'invalid_url', 'the URL has no host', json_array(${Array(9).fill("NULL")}, 0)
  FROM rows WHERE host IS NULL AND NOT EXISTS (SELECT 1 FROM results WHERE row = id)`;

const FROM_1 = `
    DROP TRIGGER counted; DROP TRIGGER uncounted; DROP INDEX failures; DROP INDEX samples;
    ALTER TABLE results RENAME TO old_results; ${RESULTS}
    INSERT INTO results ${RESULTS_OF_1("old_results")};
    DROP TABLE old_results;
    INSERT INTO results (row, status, error, message, details) ${WITHOUT_HOST};
    UPDATE totals SET rows = rows + changes() WHERE status = 'invalid';

    ALTER TABLE backlog RENAME TO requeue;
    INSERT OR IGNORE INTO requeue SELECT row FROM queue;
    DROP TABLE queue; DROP TABLE aside; ${QUEUES}
    REPLACE INTO facts SELECT 'running', 'true' FROM hosts WHERE state = 2 LIMIT 1;
    ALTER TABLE hosts RENAME COLUMN state TO status;
    UPDATE hosts SET pending = 0, last = 0, cursor = 0, status = 0;

    CREATE TABLE host_states (host INTEGER PRIMARY KEY, json TEXT NOT NULL);
    INSERT INTO host_states ${STATES_OF_1};
    PRAGMA secure_delete = ON; DROP TABLE standings; PRAGMA secure_delete = OFF;

    ALTER TABLE rows RENAME COLUMN wishes TO options;
    ALTER TABLE lists ADD COLUMN version TEXT;
    ALTER TABLE archives ADD COLUMN file TEXT;
    ALTER TABLE archives ADD COLUMN description TEXT;
    ALTER TABLE archives ADD COLUMN uploaded INTEGER;
    CREATE INDEX waiting_archives ON archives (number) WHERE uploaded IS NULL;
    UPDATE archives SET file = name;`;

/** Older releases counted some lists' rows otherwise, so their counts do not tell where to go on. */
const FROM_2 = "UPDATE lists SET rows = 0 WHERE NOT ended;";

/** One transaction, so a kill leaves the folder as it was. */
export function migrate(db: Database, version: number): void {
  db.exec(`BEGIN IMMEDIATE; ${version === 1 ? FROM_1 : ""} ${FROM_2} ${SYNC}
    PRAGMA user_version = ${FORMAT_VERSION}; COMMIT; PRAGMA wal_checkpoint(TRUNCATE)`);
}

/** Lets this connection read a folder of version 1 as if it were migrated, and changes nothing in it. */
export function viewAsMigrated(db: Database): void {
  db.exec(`CREATE TEMP VIEW results AS ${RESULTS_OF_1("main.results")};
    CREATE TEMP VIEW host_states AS ${STATES_OF_1};
    CREATE TEMP VIEW rows AS SELECT *, wishes AS options FROM main.rows;
    CREATE TEMP VIEW archives AS SELECT *, name AS file, NULL AS description FROM main.archives`);
}
