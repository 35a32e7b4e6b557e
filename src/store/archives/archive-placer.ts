/**
 * The layouts of archives, on the frontier's thread: it gives each machine an archive to fill, and has full ones sealed.
 *
 * Workers write samples at reserved places, in any order. A sample is recorded only when all before it are, so the
 * recorded ones have no gap, and after a kill an archive is cut back to them. A gap that stays, as when a thread dies,
 * takes the archive from its writer, and the samples behind the gap are fetched again.
 */

import { randomBytes } from "node:crypto";
import {
  createReadStream,
  createWriteStream,
  existsSync,
  readdirSync,
  rmSync,
  statSync,
  truncateSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { UsageError } from "../../model/errors.js";
import type { Stored } from "../../model/outcome.js";
import { STATE } from "../../model/places.js";
import type { NewResult } from "../../model/result.js";
import { now } from "../../runtime/clock.js";
import { quoted } from "../../runtime/units.js";
import type { Settings } from "../../settings/settings.js";
import type { Placer, PlacerHooks } from "../store.js";
import type { WriterEvent } from "../writers.js";
import { type Archive, type ArchiveStorage, finalPaths, unfinishedPath } from "./archive.js";
import { formatOf } from "./format.js";
import { HeldSamples } from "./held-samples.js";
import { ArchiveNumbers } from "./numbers.js";
import { Sealer } from "./sealer.js";

/** How long a gap may stay: this, and its bytes at 1 MB/s. It is looked at this often. */
const GAP = { patience: 5000, perByte: 1 / 1000, check: 1000 };

interface Filling {
  archive: Archive;
  /** Undefined once its writer has gone on to another. */
  writer: string | undefined;
  /** The samples behind a gap, by position. */
  held: Map<number, NewResult>;
  /** How far places are known to be reserved, and since when it has had this gap. */
  reserved: number;
  gapSince: number;
}

export class ArchivePlacer implements Placer {
  readonly waiting = 0;
  readonly #settings: Pick<Settings, "output" | "shardSize" | "redis">;
  readonly #storage: ArchiveStorage;
  readonly #hooks: PlacerHooks;
  readonly #numbers: ArchiveNumbers;
  readonly #onHolders: HeldSamples;
  /** By file. */
  readonly #filling = new Map<string, Filling>();
  /** Unfinished archives without a writer. One that had a writer who may still act is copied before it is used. */
  readonly #idle = new Map<Archive, { mayBeWritten: boolean }>();
  /** The writers that were taken for gone, by the file that they had. */
  readonly #dismissed = new Map<string, string>();
  readonly #unsaved = new Set<Archive>();
  readonly #sealer: Sealer;
  readonly #timer = setInterval(() => this.#closeOldGaps(), GAP.check);
  /** Ends the copy of an archive, which the next run then removes. */
  readonly #closing = new AbortController();
  /** Archives are assigned or reopened one after the other. */
  #assigning = Promise.resolve();

  constructor(settings: Settings, storage: ArchiveStorage, hooks: PlacerHooks) {
    this.#settings = settings;
    this.#storage = storage;
    this.#hooks = hooks;
    this.#numbers = new ArchiveNumbers(settings);
    this.#onHolders = new HeldSamples(settings.shardSize, this.#numbers, storage, hooks);
    this.#sealer = new Sealer(settings, storage, hooks);
  }

  get held(): number {
    return this.#onHolders.count;
  }

  recover(): void {
    const { output, redis } = this.#settings;
    const all = this.#storage.all();
    for (const name of readdirSync(join(output, STATE))) {
      const isUnrecorded = formatOf(name) && !all.some(({ file, finished }) => file === name && !finished);
      if (isUnrecorded) rmSync(join(output, STATE, name));
    }
    for (const archive of all) {
      this.#numbers.taken.add(archive.number);
      if (archive.finished) continue;
      const path = unfinishedPath(output, archive);
      const size = statSync(path, { throwIfNoEntry: false })?.size;
      if (size === undefined && existsSync(finalPaths(output, archive.name).archive)) {
        // A kill came between its renaming and the record of that.
        this.#sealer.seal({ ...archive, finished: true });
      } else if ((size ?? 0) < archive.length) {
        throw new UsageError(`${path} has lost data: run politeget verify ${quoted(output)} first`);
      } else if (archive.samples >= this.#settings.shardSize) this.#sealer.seal(archive);
      else this.#idle.set(archive, { mayBeWritten: redis !== undefined });
    }
  }

  hear(event: WriterEvent): void {
    const own = [...this.#filling.values()].find(({ writer }) => writer === event.writer);
    if (event.kind === "stopped") this.#onHolders.order(event.writer);
    if (event.kind === "gone") this.#onHolders.lose(event.writer);
    if (event.kind === "gone" && own) this.#dismissed.set(this.#takeBack(own), event.writer);
    if (event.kind !== "needs") return;
    // A request can cross an assignment.
    if (own && own.archive.file !== event.used?.file) return;
    if (own) {
      own.writer = undefined;
      this.#noteReserved(own, event.used?.length ?? 0);
      own.gapSince ||= now();
    }
    this.#assign(event.writer);
  }

  fetchesLeft(count: number): void {
    if (count === this.#onHolders.count) this.#onHolders.orderRest();
  }

  add(result: NewResult): void {
    const { holder } = result.outcome as Stored;
    if (holder) return this.#onHolders.add(holder, result);
    const { file, position, length } = sampleOf(result);
    const filling = this.#filling.get(file);
    if (!filling) {
      const writer = this.#dismissed.get(file);
      if (writer && this.#dismissed.delete(file)) this.#assign(writer);
      return this.#hooks.refetch(result);
    }
    const { archive, held } = filling;
    held.set(position, result);
    for (let next = held.get(archive.length); next; next = held.get(archive.length)) {
      held.delete(archive.length);
      this.#hooks.record(next, [archive.number, archive.length + formatOf(file).contentOffset]);
      archive.length += sampleOf(next).length;
      archive.samples++;
      filling.gapSince = filling.writer ? 0 : now();
      this.#unsaved.add(archive);
    }
    this.#noteReserved(filling, position + length);
    if (archive.samples >= this.#settings.shardSize && this.#filling.delete(file)) this.#sealer.seal(archive);
  }

  save(): void {
    for (const archive of this.#unsaved) this.#storage.put(archive);
    this.#unsaved.clear();
  }

  async seal(): Promise<void> {
    await this.#assigning;
    for (const filling of [...this.#filling.values()]) this.#takeBack(filling, this.#settings.redis !== undefined);
    for (const archive of [...this.#idle.keys()])
      if (archive.samples > 0) this.#inTurn(async () => this.#sealer.seal(await this.#reopen(archive)));
    await this.#assigning;
    await this.#sealer.finish();
  }

  async close(): Promise<void> {
    clearInterval(this.#timer);
    this.#sealer.stop();
    this.#closing.abort();
    await this.#assigning;
    await this.#sealer.close();
  }

  #noteReserved(filling: Filling, length: number): void {
    filling.reserved = Math.max(filling.reserved, length);
    if (filling.reserved > filling.archive.length) filling.gapSince ||= now();
  }

  #closeOldGaps(): void {
    for (const filling of [...this.#filling.values()]) {
      const { archive, writer, reserved, gapSince } = filling;
      if (!gapSince || now() - gapSince < GAP.patience + (reserved - archive.length) * GAP.perByte) continue;
      this.#takeBack(filling);
      if (writer) this.#assign(writer);
      this.#hooks.changed();
    }
  }

  /** Returns the file that the writer had. */
  #takeBack({ archive, held }: Filling, mayBeWritten = true): string {
    this.#filling.delete(archive.file);
    for (const result of held.values()) this.#hooks.refetch(result);
    if (archive.samples > 0) this.#idle.set(archive, { mayBeWritten });
    else {
      this.#numbers.taken.delete(archive.number);
      rmSync(unfinishedPath(this.#settings.output, archive), { force: true });
    }
    return archive.file;
  }

  #assign(writer: string): void {
    const assign = async (): Promise<void> => {
      await this.#sealer.hasRoom();
      if (this.#sealer.isStopped || [...this.#filling.values()].some((filling) => filling.writer === writer)) return;
      const number = this.#numbers.next;
      const [idle] = [...this.#idle.keys()].filter((each) => each.number < number).sort((a, b) => a.number - b.number);
      const archive = idle ? await this.#reopen(idle) : this.#begin();
      const { name, file, length, samples } = archive;
      this.#filling.set(file, { archive, writer, held: new Map(), reserved: length, gapSince: 0 });
      this.#hooks.assign(writer, { name, file, length, room: this.#settings.shardSize - samples });
    };
    this.#inTurn(assign);
  }

  #inTurn(step: () => Promise<void>): void {
    this.#assigning = this.#assigning.then(step).catch((error: Error) => {
      if (error.name !== "AbortError") this.#hooks.fail(error);
    });
  }

  #begin(): Archive {
    const { number, name } = this.#numbers.take();
    const [file, head] = [newFileFor(name), formatOf(name).head(name)];
    writeFileSync(unfinishedPath(this.#settings.output, { file }), head);
    return { number, name, file, finished: false, length: head.length, samples: 0, began: Date.now() };
  }

  /** Cuts an idle archive back to its recorded samples, in a file that no earlier writer can reach. */
  async #reopen(archive: Archive): Promise<Archive> {
    const { output } = this.#settings;
    const { mayBeWritten } = this.#idle.get(archive) ?? {};
    this.#idle.delete(archive);
    if (mayBeWritten) {
      const [old, file] = [unfinishedPath(output, archive), newFileFor(archive.name)];
      await pipeline(createReadStream(old), createWriteStream(unfinishedPath(output, { file })), {
        signal: this.#closing.signal,
      });
      archive.file = file;
      this.#unsaved.add(archive);
      this.#hooks.commit();
      rmSync(old);
    }
    truncateSync(unfinishedPath(output, archive), archive.length);
    return archive;
  }
}

const sampleOf = ({ outcome }: NewResult): NonNullable<Stored["sample"]> => (outcome as Required<Stored>).sample;

/** No two turns of an archive have the same file. */
const newFileFor = (name: string): string => `${randomBytes(4).toString("hex")}-${name}`;
