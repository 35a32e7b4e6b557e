/** The first request of a split file. It writes the first piece, asks for others, notes what is there, and waits for all. */
import { setTimeout as sleep } from "node:timers/promises";
import type { Share } from "../../src/model/request.js";
import { now } from "../../src/runtime/clock.js";
import type { Body } from "../../src/store/body.js";
import { leastPiece, lengthOf, Pieces, type Span } from "../../src/store/pieces.js";
import type { TempFiles, Version } from "../../src/store/temp-files.js";
import type { ReaderOwner } from "./reader.js";

/** In milliseconds. */
const EVERY = { note: 500, look: 20 };

/** Where the thread is this busy, the connection is not the limit, and more of them would only cost. */
const BUSY = 0.7;

export class Split {
  readonly #owner: ReaderOwner;
  readonly #body: Body;
  readonly #temp: TempFiles;
  readonly #share: Share;
  readonly #pieces: Pieces;
  /** Undefined where no more pieces may be asked for. */
  readonly #least: number | undefined;
  #slot: number | undefined;
  #notedAt = 0;
  #usage = performance.eventLoopUtilization();

  /** The body is in the fetch's partial file. `split` is the option, where it applies to this file. */
  constructor(owner: ReaderOwner, body: Body, temp: TempFiles, version: Version, split: number | undefined) {
    const { validator, etag, total, written = [] } = version;
    this.#owner = owner;
    this.#body = body;
    this.#temp = temp;
    this.#least = split && leastPiece(split);
    this.#pieces = Pieces.of([[0, body.size], ...written.slice(1)]);
    this.#slot = this.#pieces.add(body.size);
    this.#share = { file: body.flush(), total, validator, etag, table: this.#pieces.table };
    // From here on the file's length says nothing of what it has.
    this.#note();
  }

  get size(): number {
    return lengthOf(this.#pieces.written());
  }

  /** Its own piece has come to the start of another. */
  get isOwnPieceWhole(): boolean {
    return this.#slot !== undefined && this.#pieces.isTaken(this.#slot, this.#body.size);
  }

  tick(at: number): void {
    const pieces = this.#pieces;
    this.#body.flush();
    if (this.#slot !== undefined) pieces.report(this.#slot, this.#body.size);
    if (at >= this.#notedAt + EVERY.note) this.#note();
    const { utilization } = performance.eventLoopUtilization(this.#usage);
    this.#usage = performance.eventLoopUtilization();
    if (!this.#least || pieces.is("asking") || pieces.is("refused") || utilization > BUSY) return;
    if (!pieces.nextRange(this.#share.total, this.#least)) return;
    pieces.set("asking");
    this.#owner.offer(this.#share);
  }

  /** Waits for the other pieces, and hashes what has no hole before it. Returns whether the file is whole. */
  async gather(): Promise<boolean> {
    const pieces = this.#pieces;
    const prefix = (): number => (pieces.written()[0] as Span)[1];
    this.#leave();
    this.#owner.release();
    while (pieces.anyLive && this.#owner.mayGoOn()) {
      if (prefix() === this.#share.total) pieces.set("over");
      else this.tick(now());
      await (prefix() > this.#body.size ? this.#body.catchUp(prefix()) : sleep(EVERY.look));
    }
    pieces.set("over");
    if (prefix() < this.#share.total || !this.#owner.mayGoOn()) return false;
    this.#note();
    // One that was asking may have come in since, and must not write once the file is another's.
    while (pieces.anyLive) await sleep(EVERY.look);
    await this.#body.catchUp(prefix());
    return true;
  }

  /** The pieces stop. With `keep`, a later attempt can go on from all that they have. */
  close(keep: boolean): void {
    this.#pieces.set("over");
    if (!keep) return;
    this.#leave();
    this.#note();
  }

  #leave(): void {
    this.#body.flush();
    if (this.#slot !== undefined) this.#pieces.leave(this.#slot, this.#body.size);
    this.#slot = undefined;
  }

  #note(): void {
    const { file, validator, etag, total } = this.#share;
    this.#temp.note(file, this.#owner.request.fetch, { validator, etag, total, written: this.#pieces.written() });
    this.#notedAt = now();
  }
}
