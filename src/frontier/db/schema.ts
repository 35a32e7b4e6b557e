/** The stored format. A change to it needs a new version, and a migration from each released one. */
export const FORMAT_VERSION = 3;

/** The tables that the migration from version 1 makes anew. */
export const QUEUES = `
-- A fetch stays here until it has its result. An entry has up to 32 fetches of one host: "rows" is a JSON array, and
-- "open" has a bit for each that is left. A fetch's ticket is its entry's plus its index. "era" is ticket >> 24, the
-- range of tickets that the entry is in. It keeps new entries in a small part of the tree.
CREATE TABLE queue (
  era INTEGER, host INTEGER, ticket INTEGER, open INTEGER NOT NULL, rows TEXT NOT NULL, PRIMARY KEY (era, host, ticket)
) WITHOUT ROWID;

-- Hops, retries and other fetches of this run that wait outside their queue. Only a wait for a 'time' has a "due".
CREATE TABLE deferred (id INTEGER PRIMARY KEY, host INTEGER NOT NULL, wait TEXT NOT NULL, due REAL, fetch TEXT NOT NULL);
CREATE INDEX deferred_by_host ON deferred (host, wait) WHERE due IS NULL;
CREATE INDEX deferred_by_time ON deferred (due) WHERE due IS NOT NULL;
`;

export const RESULTS = `
-- A row without a result is pending. "details" is JSON. "host" and "http_status" are for counting failures.
CREATE TABLE results (
  seq INTEGER PRIMARY KEY AUTOINCREMENT, row INTEGER NOT NULL UNIQUE, status TEXT NOT NULL DEFAULT 'ok',
  error TEXT, message TEXT, temporary INTEGER, host INTEGER, http_status INTEGER,
  bytes INTEGER, archive INTEGER, position INTEGER, details TEXT NOT NULL
);
CREATE INDEX failures ON results (seq, error, host, http_status) WHERE error IS NOT NULL;
CREATE INDEX samples ON results (archive) WHERE archive IS NOT NULL;
`;

/** The tables that came with version 3. */
export const SYNC = `
-- See tables/unmatched.ts. They are empty between runs.
CREATE TABLE unmatched_listed (place INTEGER PRIMARY KEY, json TEXT NOT NULL);
CREATE TABLE unmatched_stored (rank INTEGER PRIMARY KEY, key TEXT, name TEXT, url TEXT NOT NULL);
CREATE INDEX unmatched_by_url ON unmatched_stored (url, name, key);
CREATE INDEX unmatched_by_name ON unmatched_stored (name, key);
CREATE INDEX unmatched_by_key ON unmatched_stored (key);

-- Samples whose rows have changed or left since, as their archives have them.
CREATE TABLE as_archived (
  seq INTEGER PRIMARY KEY, id INTEGER, url TEXT, target TEXT, status TEXT, error TEXT, message TEXT, path TEXT, bytes INTEGER,
  meta TEXT, details TEXT, position INTEGER, size INTEGER, caption TEXT, archive INTEGER
);
CREATE INDEX as_archived_by_archive ON as_archived (archive);
`;

export const SCHEMA = `
CREATE TABLE facts (name TEXT PRIMARY KEY, json TEXT NOT NULL);

-- "rows" counts those that have been taken in. A negative size marks a URL: see tables/lists.ts. "version" is JSON.
CREATE TABLE lists (
  path TEXT NOT NULL, options TEXT NOT NULL, size INTEGER, modified REAL, rows INTEGER, ended INTEGER, first_host TEXT,
  version TEXT,  UNIQUE (path, options)
);

-- "target" is the URL to fetch where that is not "url". "fetch" is the earlier row whose fetch this one shares.
-- "key" is the id column; it, "meta", "options" and "previous" are JSON. An invalid row has no host.
CREATE TABLE rows (
  id INTEGER PRIMARY KEY, url TEXT NOT NULL, target TEXT, host INTEGER, path TEXT, fetch INTEGER,
  key TEXT, meta TEXT, options TEXT, previous TEXT
);
CREATE INDEX sharers ON rows (fetch) WHERE fetch IS NOT NULL;

-- Who has a path or an identity, by its hash: a row, which may be gone, or 0 for a folder. New claims pass through a small table.
CREATE TABLE claims (hash INTEGER PRIMARY KEY, row INTEGER NOT NULL);
CREATE TABLE new_claims (hash INTEGER PRIMARY KEY, row INTEGER NOT NULL);

${QUEUES}
-- Fetches without a result that have yet to be queued again.
CREATE TABLE requeue (row INTEGER PRIMARY KEY);

CREATE TABLE hosts (
  id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, rows INTEGER, pending INTEGER, last INTEGER,
  cursor INTEGER, waiting INTEGER, away INTEGER, status INTEGER, rank REAL, address TEXT
);
CREATE INDEX ready_hosts ON hosts (rank) WHERE status = 1;
CREATE INDEX sleeping_hosts ON hosts (rank) WHERE status = 3;
CREATE INDEX parked_hosts ON hosts (address, rank) WHERE status = 4;
CREATE TABLE host_states (host INTEGER PRIMARY KEY, json TEXT NOT NULL);
CREATE TABLE robots (fetch INTEGER PRIMARY KEY, origin TEXT NOT NULL UNIQUE, json TEXT NOT NULL);

${RESULTS}
CREATE TABLE totals (status TEXT PRIMARY KEY, rows INTEGER NOT NULL, bytes INTEGER NOT NULL) WITHOUT ROWID;
INSERT INTO totals VALUES ('ok', 0, 0), ('failed', 0, 0), ('skipped', 0, 0), ('invalid', 0, 0);

-- An unfinished archive is "file" in .politeget/, and its results cover "length" of that. Times are in milliseconds.
-- "description" is JSON.
CREATE TABLE archives (
  number INTEGER PRIMARY KEY, name TEXT NOT NULL, finished INTEGER, length INTEGER, samples INTEGER, began INTEGER, file TEXT,
  description TEXT, uploaded INTEGER
);
CREATE INDEX waiting_archives ON archives (number) WHERE uploaded IS NULL;

${SYNC}
-- For the report.
CREATE TABLE timeline (second INTEGER PRIMARY KEY, ok INTEGER, failed INTEGER, bytes INTEGER);
CREATE TABLE workers (name TEXT PRIMARY KEY, rows INTEGER) WITHOUT ROWID;
`;
