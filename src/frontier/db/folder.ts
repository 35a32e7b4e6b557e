/** Opens the state in `DIR/.politeget/`: to read it at any time, or to change it as the only one. */

import { accessSync, constants, existsSync, mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import type { ReadingOptions } from "../../lists/row.js";
import type { Source } from "../../lists/sources.js";
import { codeOf, diskHalt, HaltError, isDiskFault, messageOf, UsageError } from "../../model/errors.js";
import { DATABASE, LOCK, STATE } from "../../model/places.js";
import type { Recalled, Remembered } from "../../settings/settings.js";
import { Database } from "./database.js";
import { migrate, viewAsMigrated } from "./migration.js";
import { FORMAT_VERSION, SCHEMA } from "./schema.js";

/** A run that has just been killed may hold the lock a moment longer. */
const LOCK_TIMEOUT = 500;

export interface SyncFact {
  /** Missing where they cannot be read again, as from a pipe. */
  lists?: { source: Source; options: ReadingOptions }[] | undefined;
  delete: boolean;
}

interface Facts {
  remembered: Remembered;
  /** The last run had `--existing check` or `trust`. */
  replacesFiles: boolean;
  /** Counts the runs. */
  run: number;
  /** A run has begun and not saved its hosts; and the wall time by which the last such run was dead. */
  running: boolean;
  killedBy: number;
  firstHost: string;
  /** Marks the folder's objects in a bucket. */
  id: string;
  /** The files of all results up to this sequence number are in the bucket. */
  uploadedUpTo: number;
  /** The folder has been given a bucket, and nothing has gone there yet. */
  nothingUploaded: boolean;
  /** Set from a run's first order to a holder until it ends: the paths of objects that may belong to no row. */
  strays: string[] | null;
  /** How many rows `--sync` has removed, and the highest number that a row had then. */
  forgotten: { rows: number; lastRow: number };
  /** A `--sync` has begun and not ended. */
  sync: SyncFact | null;
  /** A `--refresh` has begun and not ended: it is for the results up to this sequence number. */
  refreshUpTo: number | null;
  /** No row is large. */
  smallRows: boolean;
  /** The limits that the last run kept, for the report. */
  limits: { delay: number; perIp: number; channels: number };
}

export function readFact<Name extends keyof Facts>(db: Database, name: Name): Facts[Name] | undefined {
  const json = db.value<string>("SELECT json FROM facts WHERE name = ?", name);
  return json === undefined ? undefined : (JSON.parse(json) as Facts[Name]);
}

export function writeFact<Name extends keyof Facts>(db: Database, name: Name, value: Facts[Name]): void {
  db.run("REPLACE INTO facts VALUES (?, ?)", name, JSON.stringify(value));
}

/** Undefined where no run has stored anything. */
export function openToRead(output: string): Database | undefined {
  if (!existsSync(join(output, DATABASE))) return undefined;
  return explaining(output, () => {
    const db = canWrite(join(output, STATE)) ? openWritable(output) : openUnwritable(output);
    const version = versionOf(db, output);
    if (version === 0) return void db.close();
    // A sort that outgrows the cache, as of millions of failures by host, goes on in a temporary file.
    db.exec("PRAGMA temp_store = FILE; PRAGMA cache_size = -8192");
    if (version === 1) viewAsMigrated(db);
    db.exec("PRAGMA query_only = ON");
    return db;
  });
}

function canWrite(folder: string): boolean {
  try {
    accessSync(folder, constants.W_OK);
    return true;
  } catch {
    return false;
  }
}

function openWritable(output: string): Database {
  const db = new Database(join(output, DATABASE));
  try {
    db.value("PRAGMA user_version");
    return db;
  } catch (error) {
    db.close();
    if (isDiskFault(error)) return openWithoutLocks(output);
    throw error;
  }
}

function openUnwritable(output: string): Database {
  const path = join(output, DATABASE);
  if (!existsSync(`${path}-wal`)) return new Database(`${pathToFileURL(path)}?immutable=1`);
  return existsSync(`${path}-shm`) ? new Database(path) : openWithoutLocks(output);
}

/** SQLite shares a log through an index file beside it. Where it cannot make that, as on a full disk, it must do without locks. */
function openWithoutLocks(output: string): Database {
  const db = new Database(`${pathToFileURL(join(output, DATABASE))}?mode=ro&vfs=unix-none`);
  db.exec("PRAGMA locking_mode = EXCLUSIVE");
  return db;
}

export function requireRun(output: string): Database {
  const db = openToRead(output);
  if (db) return db;
  const advice = /(^|\/)s3:\//.test(output) ? ". Name the local folder that was uploaded, not its bucket" : "";
  throw new UsageError(`${output} is not the output folder of a run: it has no ${DATABASE}${advice}`);
}

export function recall(output: string): Recalled | undefined {
  const db = openToRead(output);
  try {
    const remembered = db && readFact(db, "remembered");
    return remembered && { ...remembered, nothingUploaded: readFact(db, "nothingUploaded") };
  } finally {
    db?.close();
  }
}

/** The lock is the operating system's, so it ends with the process, however that ends. */
export function openToChange(output: string): { db: Database; close(): void } {
  return explaining(output, () => {
    mkdirSync(output, { recursive: true });
    mkdirSync(join(output, STATE), { recursive: true, mode: 0o700 });
    const lock = takeLock(output);
    try {
      const db = new Database(join(output, DATABASE));
      const version = versionOf(db, output);
      db.exec(`PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA cache_size = -12288;
        PRAGMA temp_store = MEMORY; PRAGMA wal_autocheckpoint = 16384;
        PRAGMA journal_size_limit = ${64 << 20}`);
      if (version > 0 && version < FORMAT_VERSION) migrate(db, version);
      if (version === 0) db.exec(`BEGIN; ${SCHEMA}; PRAGMA user_version = ${FORMAT_VERSION}; COMMIT`);
      return { db, close: () => void [db, lock].map((each) => each.close()) };
    } catch (error) {
      lock.close();
      throw error;
    }
  });
}

export function takeLock(output: string): Database {
  const lock = tryLock(join(output, LOCK));
  if (lock) return lock;
  // SQLite says "busy" too where the file system has no locks. A file that nobody else knows tells the two apart.
  const unknown = `${join(output, LOCK)}-${process.pid}`;
  const other = tryLock(unknown);
  other?.close();
  rmSync(unknown, { force: true });
  throw new HaltError(
    other
      ? `${output} is in use by another run: wait for it to end, or use another folder`
      : `the file system of ${output} gives no locks: mount it with locking, or use a folder on another disk`,
  );
}

function tryLock(path: string): Database | undefined {
  const lock = new Database(path, LOCK_TIMEOUT);
  try {
    lock.exec("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE");
    return lock;
  } catch (error) {
    lock.close();
    if (/^SQLITE_(BUSY|IOERR_(RD|CHECKRESERVED)?LOCK)/.test(codeOf(error))) return undefined;
    throw error;
  }
}

function versionOf(db: Database, output: string): number {
  const version = db.value<number>("PRAGMA user_version") ?? 0;
  if (version <= FORMAT_VERSION) return version;
  db.close();
  throw new UsageError(
    `${output} was written by a newer politeget (format ${version}; this one reads ${FORMAT_VERSION}): upgrade politeget`,
  );
}

function explaining<Result>(output: string, open: () => Result): Result {
  try {
    return open();
  } catch (error) {
    const code = codeOf(error);
    if (error instanceof UsageError || error instanceof HaltError) throw error;
    if (code.startsWith("SQLITE_BUSY"))
      throw new HaltError(`${output} is in use by another run: wait for it to end, or use another folder`);
    if (/^SQLITE_(NOTADB|CORRUPT)/.test(code))
      throw new UsageError(`${join(output, DATABASE)} is damaged: ${messageOf(error)}`);
    if (isDiskFault(error)) throw diskHalt(output, error);
    throw new UsageError(`cannot use ${output} as the output folder: ${messageOf(error)}`);
  }
}
