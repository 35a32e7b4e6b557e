/** The entries of `--checksums`, found by the end of a URL's path. They lie in memory that threads share. */

import { createReadStream } from "node:fs";
import { crc32 } from "node:zlib";
import { UsageError } from "../model/errors.js";
import type { Checksum, Row } from "../model/row.js";
import { decodeBytes } from "../model/urls.js";
import { encodingOf } from "../runtime/encoding.js";
import { plural } from "../runtime/units.js";
import { CHUNK, openBytes } from "./bytes.js";
import { decode } from "./decoding.js";
import { ALGORITHMS } from "./entries.js";
import { checksumParser, MALFORMED } from "./formats/checksums.js";
import { linesOf } from "./lines.js";

/** Can be posted to a thread without a copy. */
export interface SharedChecksums {
  label: string;
  /** One after the other, each as `FIELD` says. */
  records: SharedArrayBuffer;
  /** A hash table, probed linearly: a record's offset plus one, or 0. */
  slots: Uint32Array;
  /** The most segments in a name. */
  depth: number;
}

/** Offsets in a record. The digest follows the name. */
const FIELD = { used: 0, digestLength: 1, nameLength: 2, name: 6 };

/** Offsets must fit a slot. This is some thirty million entries. */
const MOST_BYTES = 2 ** 31 - 1;

export class Checksums {
  readonly shared: SharedChecksums;
  readonly #records: Buffer;

  constructor(shared: SharedChecksums) {
    this.shared = shared;
    this.#records = Buffer.from(shared.records);
  }

  /** A file that is missing or malformed throws a `UsageError`. */
  static async load(path: string): Promise<Checksums> {
    const label = `--checksums ${path}`;
    const { blocks, bytes, count, depth } = await readRecords(path, label);
    const slots = new Uint32Array(new SharedArrayBuffer(2 * count * Uint32Array.BYTES_PER_ELEMENT));
    const table = new Checksums({ label, records: new SharedArrayBuffer(bytes), slots, depth });
    let offset = 0;
    for (const block of blocks) offset += block.copy(table.#records, offset);
    table.#index();
    return table;
  }

  /** Gives the row the entry with the longest name, unless it has a checksum of its own. */
  attach(row: Row): void {
    if (!(row.target instanceof URL)) return;
    const segments = row.target.pathname.split("/").slice(1).slice(-this.shared.depth);
    for (; segments.length > 0; segments.shift()) {
      const record = this.#recordIn(this.#slotOf(decodeBytes(segments.join("/"))));
      if (record < 0) continue;
      this.#records[record + FIELD.used] = 1;
      if (row.options?.checksum) return;
      const digest = this.#digest(record);
      const algorithm = ALGORITHMS[digest.length] as Checksum["algorithm"];
      row.options = { ...row.options, checksum: { algorithm, hex: digest.toString("hex") }, attached: true };
      return;
    }
  }

  /** The warning about entries that no row has asked for, if there are any. */
  unused(): string | undefined {
    const { label, slots } = this.shared;
    let [count, first] = [0, Infinity];
    for (const slot of slots) {
      if (slot === 0 || this.#records[slot - 1 + FIELD.used]) continue;
      count++;
      first = Math.min(first, slot - 1);
    }
    if (count === 0) return undefined;
    return `${label}: no row for ${plural(count, "entry", "entries")}, such as ${this.#shownName(first)}`;
  }

  /** Of several sums for one name, the longest is kept. */
  #index(): void {
    for (let record = 0; record < this.#records.length; ) {
      const [name, digest] = [this.#name(record), this.#digest(record)];
      const slot = this.#slotOf(name);
      const other = this.#recordIn(slot) < 0 ? undefined : this.#digest(this.#recordIn(slot));
      if (other?.length === digest.length && !other.equals(digest))
        throw new UsageError(`${this.shared.label} has two different sums for ${this.#shownName(record)}`);
      if (digest.length > (other?.length ?? 0)) this.shared.slots[slot] = record + 1;
      record += FIELD.name + name.length + digest.length;
    }
  }

  /** The slot that has this name, or the free one that it would take. */
  #slotOf(name: Buffer): number {
    const { length } = this.shared.slots;
    for (let slot = crc32(name) % length; ; slot = (slot + 1) % length) {
      const record = this.#recordIn(slot);
      if (record < 0 || this.#name(record).equals(name)) return slot;
    }
  }

  #recordIn(slot: number): number {
    return (this.shared.slots[slot] as number) - 1;
  }

  #name(record: number): Buffer {
    const start = record + FIELD.name;
    return this.#records.subarray(start, start + this.#records.readUInt32LE(record + FIELD.nameLength));
  }

  #shownName(record: number): string {
    return JSON.stringify(this.#name(record).toString("utf8", 0, 200));
  }

  #digest(record: number): Buffer {
    const start = record + FIELD.name + this.#records.readUInt32LE(record + FIELD.nameLength);
    return this.#records.subarray(start, start + this.#records.readUInt8(record + FIELD.digestLength));
  }
}

async function readRecords(path: string, label: string) {
  const found = { blocks: [] as Buffer[], bytes: 0, count: 0, depth: 0 };
  const stream = createReadStream(path, { highWaterMark: CHUNK });
  try {
    const { chunks, head } = await openBytes(stream, label);
    const parse = checksumParser();
    for await (const batch of linesOf(decode(chunks, encodingOf(head)), label)) {
      const records = parse(batch).map(({ line, entry }) => {
        if (!entry) throw new UsageError(`${label}, line ${line}: ${MALFORMED}`);
        found.depth = Math.max(found.depth, entry.path.split("/").length);
        return toRecord(decodeBytes(Buffer.from(entry.path).toString("latin1")), entry.checksum.hex);
      });
      const block = Buffer.concat(records);
      found.blocks.push(block);
      found.count += records.length;
      found.bytes += block.length;
      if (found.bytes > MOST_BYTES) throw new UsageError(`${label} has over 2 GiB of entries: give it in parts`);
    }
  } finally {
    stream.destroy();
  }
  if (found.count === 0) throw new UsageError(`${label} has no checksum in it`);
  return found;
}

function toRecord(name: Buffer, hex: string): Buffer {
  const record = Buffer.allocUnsafe(FIELD.name + name.length + hex.length / 2);
  record.writeUInt8(0, FIELD.used);
  record.writeUInt8(hex.length / 2, FIELD.digestLength);
  record.writeUInt32LE(name.length, FIELD.nameLength);
  record.write(hex, FIELD.name + name.copy(record, FIELD.name), "hex");
  return record;
}
