/** Reads one further piece of a split file into its place. Whatever goes wrong, it costs the row nothing. */
import { again, type Outcome } from "../../src/model/outcome.js";
import type { Share } from "../../src/model/request.js";
import { FileWriter } from "../../src/store/file-writer.js";
import { leastPiece, Pieces } from "../../src/store/pieces.js";
import type { PartialFile, TempFiles } from "../../src/store/temp-files.js";
import type { BodyReader, ReaderOwner } from "./reader.js";

const done = (): Outcome => ({ kind: "unchanged", status: 206 });

export class PieceReader implements BodyReader {
  readonly total: number;
  /** What to ask for. There may be nothing left that is worth it. */
  readonly wanted: PartialFile | undefined;
  readonly #owner: ReaderOwner;
  readonly #path: string;
  readonly #pieces: Pieces;
  #open: { slot: number; writer: FileWriter } | undefined;
  #position: number;

  constructor(owner: ReaderOwner, { table, ...file }: Share, temp: TempFiles, split: number) {
    this.#owner = owner;
    this.#path = temp.absolute(file.file);
    this.#pieces = new Pieces(table);
    const range = this.#pieces.is("over") ? undefined : this.#pieces.nextRange(file.total, leastPiece(split));
    this.total = file.total;
    this.wanted = range && { ...file, bytes: range[0], until: range[1] };
    this.#position = range?.[0] ?? 0;
  }

  get size(): number {
    return this.#position - (this.wanted?.bytes ?? 0);
  }

  /** The server has agreed to the range, so the piece before this one may stop there. */
  open(): void {
    const writer = new FileWriter(this.#path, this.#position);
    this.#open = { writer, slot: this.#pieces.add(this.#position) };
    this.#pieces.set("asking", false);
  }

  write(chunk: Buffer): void {
    if (!this.#open || this.#pieces.is("over")) return this.#owner.end(done());
    this.#open.writer.write(chunk);
    this.#position += chunk.length;
    const hasMore = this.#position < (this.wanted?.until as number);
    if (hasMore && this.#pieces.isTaken(this.#open.slot, this.#position)) this.#owner.complete();
  }

  tick(): void {
    if (this.#pieces.is("over")) this.#owner.end(this.#open ? done() : again("lost"));
    else this.#report();
  }

  async finish(): Promise<Outcome> {
    this.#report();
    return done();
  }

  close(outcome: Outcome, mayWrite: boolean): void {
    const [pieces, open] = [this.#pieces, this.#open];
    if (outcome.kind !== "again" && (!open || this.size === 0)) pieces.set("refused");
    if (!open) return pieces.set("asking", false);
    try {
      if (mayWrite && !pieces.is("over")) this.#report();
    } finally {
      open.writer.close();
      pieces.leave(open.slot);
    }
  }

  #report(): void {
    if (!this.#open) return;
    this.#open.writer.flush();
    this.#pieces.report(this.#open.slot, this.#position);
  }
}
