/** The stored format. A change to it needs a new version, and a migration from each released one. */
export const FORMAT_VERSION = 1;

export const SCHEMA = `
CREATE TABLE facts (name TEXT PRIMARY KEY, json TEXT NOT NULL);

-- A size of -1 marks a URL that was given as an argument. "rows" counts those that have been taken in.
CREATE TABLE lists (
  path TEXT NOT NULL, options TEXT NOT NULL, size INTEGER, modified REAL, rows INTEGER, ended INTEGER, first_host TEXT,
  UNIQUE (path, options)
);

-- "target" is the URL to fetch where that is not "url". "fetch" is the earlier row whose fetch this one shares.
-- "key" is the id column; it, "meta", "wishes" and "previous" are JSON. An invalid row has no host.
CREATE TABLE rows (
  id INTEGER PRIMARY KEY, url TEXT NOT NULL, target TEXT, host INTEGER, path TEXT, fetch INTEGER,
  key TEXT, meta TEXT, wishes TEXT, previous TEXT
);
CREATE INDEX sharers ON rows (fetch) WHERE fetch IS NOT NULL;

-- Who has a path or an identity, by its hash: a row, or 0 for a folder. New claims pass through a small table.
CREATE TABLE claims (hash INTEGER PRIMARY KEY, row INTEGER NOT NULL);
CREATE TABLE new_claims (hash INTEGER PRIMARY KEY, row INTEGER NOT NULL);

-- A fetch stays here until it has its result. The era is ticket >> 19: it keeps new entries in a small part of the tree.
CREATE TABLE queue (
  era INTEGER, host INTEGER, ticket INTEGER, row INTEGER NOT NULL, PRIMARY KEY (era, host, ticket)
) WITHOUT ROWID;

-- Fetches without a result that have yet to be queued again.
CREATE TABLE backlog (row INTEGER PRIMARY KEY);

-- Hops, retries and other jobs of this run that wait outside their queue.
CREATE TABLE aside (id INTEGER PRIMARY KEY, host INTEGER NOT NULL, due INTEGER NOT NULL, job TEXT NOT NULL);
CREATE INDEX aside_by_host ON aside (host, due) WHERE due <= 1;
CREATE INDEX aside_by_time ON aside (due) WHERE due > 1;

CREATE TABLE hosts (
  id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, rows INTEGER, pending INTEGER, last INTEGER,
  cursor INTEGER, waiting INTEGER, away INTEGER, state INTEGER, rank REAL, address TEXT
);
CREATE INDEX ready_hosts ON hosts (rank) WHERE state = 1;
CREATE INDEX sleeping_hosts ON hosts (rank) WHERE state = 3;
CREATE INDEX parked_hosts ON hosts (address, rank) WHERE state = 4;
CREATE TABLE standings (host INTEGER PRIMARY KEY, json TEXT NOT NULL);
CREATE TABLE robots (fetch INTEGER PRIMARY KEY, origin TEXT NOT NULL UNIQUE, json TEXT NOT NULL);

-- A row without a result is pending. "final_url" is null where it is the row's own.
CREATE TABLE results (
  seq INTEGER PRIMARY KEY AUTOINCREMENT, row INTEGER NOT NULL UNIQUE, host INTEGER,
  status TEXT NOT NULL, error TEXT, message TEXT, temporary INTEGER,
  http_status INTEGER, content_type TEXT, final_url TEXT, ip TEXT, etag TEXT, last_modified TEXT, fetched_at INTEGER,
  bytes INTEGER, sha256 TEXT, archive INTEGER, member TEXT, position INTEGER, attempts INTEGER, worker TEXT, meta TEXT
);
CREATE INDEX failures ON results (seq, error, host, http_status) WHERE error IS NOT NULL;
CREATE INDEX samples ON results (archive) WHERE archive IS NOT NULL;

CREATE TABLE totals (status TEXT PRIMARY KEY, rows INTEGER NOT NULL, bytes INTEGER NOT NULL) WITHOUT ROWID;
INSERT INTO totals VALUES ('ok', 0, 0), ('failed', 0, 0), ('skipped', 0, 0), ('invalid', 0, 0);
CREATE TRIGGER counted AFTER INSERT ON results BEGIN
  UPDATE totals SET rows = rows + 1, bytes = bytes + coalesce(NEW.bytes, 0) WHERE status = NEW.status;
END;
CREATE TRIGGER uncounted AFTER DELETE ON results BEGIN
  UPDATE totals SET rows = rows - 1, bytes = bytes - coalesce(OLD.bytes, 0) WHERE status = OLD.status;
END;

-- "length" is how much of an unfinished archive its results cover. Times are in milliseconds.
CREATE TABLE archives (
  number INTEGER PRIMARY KEY, name TEXT NOT NULL, finished INTEGER, length INTEGER, samples INTEGER, began INTEGER
);

-- For the report.
CREATE TABLE timeline (second INTEGER PRIMARY KEY, ok INTEGER, failed INTEGER, bytes INTEGER);
CREATE TABLE workers (name TEXT PRIMARY KEY, rows INTEGER) WITHOUT ROWID;
`;
