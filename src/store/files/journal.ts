/**
 * A file gets its name before its result is committed. So whoever names one first adds a line to a journal of its own,
 * by which the file is known as ours after a kill.
 */

import { randomBytes } from "node:crypto";
import { closeSync, existsSync, mkdirSync, openSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Stored, Unplaced } from "../../model/outcome.js";
import { JOURNAL } from "../../model/places.js";
import { DETAIL, type Details } from "../../model/result.js";
import { now } from "../../runtime/clock.js";

export type JournalEntry = [fetch: number, path: string, bytes: number, details: Details];

/** A journal goes on in a new file once this one has so many lines and is so old. */
const SEGMENT = { lines: 1000, time: 1000 };

export class Journal {
  readonly #folder: string;
  readonly #name = randomBytes(6).toString("hex");
  #descriptor: number | undefined;
  #segments = 0;
  #lines = 0;
  #openedAt = 0;

  constructor(output: string) {
    this.#folder = join(output, JOURNAL);
  }

  /** Sets the outcome's `spentJournal` where a segment is no longer needed once that outcome is committed. */
  add(fetch: number, path: string, outcome: Stored | Unplaced): void {
    const isFull = this.#lines >= SEGMENT.lines && now() - this.#openedAt >= SEGMENT.time;
    if (isFull) this.close();
    this.#descriptor ??= this.#open();
    // The line starts with its break, so one that a full disk has cut spoils no other.
    writeFileSync(this.#descriptor, `\n[${fetch},${JSON.stringify(path)},${outcome.bytes},${outcome.details}]`);
    this.#lines++;
    // Outcomes can overtake each other by a little, so the last segment stays too.
    if (isFull && this.#segments > 2) outcome.spentJournal = `${this.#name}-${this.#segments - 2}`;
  }

  close(): void {
    if (this.#descriptor !== undefined) closeSync(this.#descriptor);
    this.#descriptor = undefined;
  }

  #open(): number {
    mkdirSync(this.#folder, { recursive: true });
    this.#lines = 0;
    this.#openedAt = now();
    return openSync(join(this.#folder, `${this.#name}-${++this.#segments}`), "a");
  }
}

/** The name and the entries of each segment of every journal. */
export function* readJournals(output: string): Generator<[name: string, entries: JournalEntry[]]> {
  const folder = join(output, JOURNAL);
  for (const name of existsSync(folder) ? readdirSync(folder) : []) {
    const entries: JournalEntry[] = [];
    try {
      for (const line of readFileSync(join(folder, name), "utf8").split("\n")) {
        if (line.endsWith("]]")) entries.push(JSON.parse(line) as JournalEntry);
      }
    } catch {
      // The segment has just been removed, or a power cut has spoiled its end.
    }
    yield [name, entries];
  }
}

/** Whether the fetch has given a file with this hash its name. */
export function wasNamed(output: string, fetch: number, sha256: string): boolean {
  for (const [, entries] of readJournals(output)) {
    if (entries.some(([id, , , details]) => id === fetch && details[DETAIL.sha256] === sha256)) return true;
  }
  return false;
}

/** Removes one segment, or with an empty name all. Their entries must be committed. */
export function removeJournal(output: string, name: string): void {
  if (/^[\w-]*$/.test(name)) rmSync(join(output, JOURNAL, name), { recursive: true, force: true, maxRetries: 3 });
}
