/**
 * Which bytes of a split file are written, in memory that its pieces' threads share. A piece goes on until it reaches the
 * start of another. All are of one version and name their position, so where two overlap no harm is done, and no lock is
 * needed. Only one piece at a time is `asking`, and only that one adds a slot.
 */
import { now } from "../runtime/clock.js";

/** From a first byte to the one after the last. */
export type Span = [start: number, end: number];

/**
 * The first request sets `asking` with its offer, and the new piece clears it once it is answered. A piece that the server
 * turns down sets `refused`, and the first request sets `over` at its end. Neither is cleared.
 */
const FLAGS = { asking: 0, refused: 1, over: 2 } as const;
const COUNT = 3;
const SLOT = { first: 4, start: 0, end: 1, heardAt: 2, size: 3 };
const MOST_NEW_PIECES = 256;

/** A piece reports ten times a second. After this long, its thread has died. */
const SILENCE = 10_000;

interface Slot {
  start: number;
  end: number;
  isLive: boolean;
}

export class Pieces {
  readonly #cells: BigInt64Array;

  constructor(readonly table: SharedArrayBuffer) {
    this.#cells = new BigInt64Array(table);
  }

  static of(written: Span[]): Pieces {
    const pieces = new Pieces(new SharedArrayBuffer(8 * (SLOT.first + SLOT.size * (written.length + MOST_NEW_PIECES))));
    for (const [start, end] of written) pieces.leave(pieces.add(start), end);
    return pieces;
  }

  is(flag: keyof typeof FLAGS): boolean {
    return this.#get(FLAGS[flag]) === 1;
  }

  set(flag: keyof typeof FLAGS, value = true): void {
    this.#set(FLAGS[flag], Number(value));
  }

  /** Returns the slot of a new, live piece. */
  add(start: number): number {
    const count = this.#get(COUNT);
    const slot = SLOT.first + count * SLOT.size;
    this.#set(slot + SLOT.start, start);
    this.report(slot, start);
    this.#set(COUNT, count + 1);
    return slot;
  }

  /** The piece's bytes up to `end` are in the file. */
  report(slot: number, end: number): void {
    this.#set(slot + SLOT.end, end);
    this.#set(slot + SLOT.heardAt, Math.ceil(now()));
  }

  leave(slot: number, end = this.#get(slot + SLOT.end)): void {
    this.#set(slot + SLOT.end, end);
    this.#set(slot + SLOT.heardAt, 0);
  }

  get anyLive(): boolean {
    return this.#slots().some(({ isLive }) => isLive);
  }

  /** Whether the piece has come to bytes that a later one has written, or is about to. */
  isTaken(slot: number, position: number): boolean {
    const own = this.#get(slot + SLOT.start);
    // This is asked for every chunk, so it makes no list of the slots.
    for (let index = 0, count = this.#get(COUNT); index < count; index++) {
      const start = this.#get(SLOT.first + index * SLOT.size + SLOT.start);
      if (start <= own || start > position) continue;
      const { end, isLive } = this.#slots()[index] as Slot;
      if (isLive || end > position) return true;
    }
    return false;
  }

  /** In order, and joined where they touch. */
  written(): Span[] {
    return joined(this.#slots().filter(({ start, end }) => end > start));
  }

  /** What one more piece should ask for: half of the longest rest, or all of one that no piece is on its way through. */
  nextRange(total: number, least: number): Span | undefined {
    if (SLOT.first + (this.#get(COUNT) + 1) * SLOT.size > this.#cells.length) return undefined;
    const slots = this.#slots().filter(({ start, end, isLive }) => isLive || end > start);
    const spans = joined(slots);
    const ranges = spans.map(([, from], index): Span => {
      const to = spans[index + 1]?.[0] ?? total;
      if (!slots.some(({ end, isLive }) => isLive && end === from)) return [from, to];
      return [to - from >= 2 * least ? Math.ceil((from + to) / 2) : to, to];
    });
    return ranges.filter(([from, to]) => to > from).sort((a, b) => b[1] - b[0] - (a[1] - a[0]))[0];
  }

  #slots(): Slot[] {
    const liveSince = now() - SILENCE;
    return Array.from({ length: this.#get(COUNT) }, (_, index) => {
      const slot = SLOT.first + index * SLOT.size;
      const isLive = this.#get(slot + SLOT.heardAt) > liveSince;
      return { start: this.#get(slot + SLOT.start), end: this.#get(slot + SLOT.end), isLive };
    });
  }

  #get(index: number): number {
    return Number(Atomics.load(this.#cells, index));
  }

  #set(index: number, value: number): void {
    Atomics.store(this.#cells, index, BigInt(value));
  }
}

function joined(slots: Slot[]): Span[] {
  const spans: Span[] = [];
  for (const { start, end } of slots.toSorted((a, b) => a.start - b.start)) {
    const last = spans.at(-1);
    if (last && start <= last[1]) last[1] = Math.max(last[1], end);
    else spans.push([start, end]);
  }
  return spans;
}

export const lengthOf = (spans: Span[]): number => spans.reduce((sum, [start, end]) => sum + end - start, 0);

/** A smaller piece is not worth a request. */
export const leastPiece = (split: number): number => Math.ceil(split / 16);
