/** From version 1 of the stored format, which had a column for each detail of a result and a queue entry for each fetch. */

import type { Database } from "./database.js";
import { QUEUES, RESULTS } from "./schema.js";

const RESULTS_OF_1 = (table: string): string => `SELECT seq, row, status, error, message, temporary, host, http_status,
  bytes, archive, position, json_array(http_status, content_type, final_url, ip, etag, last_modified, fetched_at, sha256,
  member, attempts, worker, meta) AS details FROM ${table}`;

/** A served URL could hold a netrc password. */
const STATES_OF_1 = `SELECT host, json_object('state', json_remove(json -> '$.standing', '$.served'), 'run', json -> '$.run',
  'at', json -> '$.at', 'wall', json -> '$.wall') AS json FROM main.standings`;

/** It took a URL without a host, and then never queued it. */
const WITHOUT_HOST = `SELECT id, 'invalid', 'invalid_url', 'the URL has no host', json_array(${Array(9).fill("NULL")}, 0)
  FROM rows WHERE host IS NULL AND NOT EXISTS (SELECT 1 FROM results WHERE row = id)`;

/** One transaction, so a kill leaves the folder as it was. */
export function migrate(db: Database): void {
  db.exec(`BEGIN IMMEDIATE;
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
    UPDATE archives SET file = name;
    PRAGMA user_version = 2; COMMIT; PRAGMA wal_checkpoint(TRUNCATE)`);
}

/** Lets this connection read the folder as if it were migrated, and changes nothing in it. */
export function viewAsMigrated(db: Database): void {
  db.exec(`CREATE TEMP VIEW results AS ${RESULTS_OF_1("main.results")};
    CREATE TEMP VIEW host_states AS ${STATES_OF_1};
    CREATE TEMP VIEW rows AS SELECT *, wishes AS options FROM main.rows;
    CREATE TEMP VIEW archives AS SELECT *, name AS file, NULL AS description FROM main.archives`);
}
