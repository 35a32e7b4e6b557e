/** The threads of a machine fill one archive at a time. Each reserves a sample's place in a counter that they share. */

import { type Archive, BLOCK } from "./archive.js";

/** An archive that a machine, its writer, may fill: `room` more samples, from `length` on. */
export interface OpenArchive extends Pick<Archive, "name" | "file" | "length"> {
  room: number;
}

export interface SharedArchive extends OpenArchive {
  /** The low 35 bits count the blocks that are reserved, and the high bits the samples. */
  counter: BigInt64Array;
}

/** A writer `needs` an archive, having `used` its last one up to a length; or is `gone`. */
export type WriterEvent =
  | { kind: "needs"; writer: string; used: Pick<Archive, "file" | "length"> | undefined }
  | { kind: "gone"; writer: string };

const PLACE = 2n ** 35n;

export function shareArchive(archive: OpenArchive): SharedArchive {
  return { ...archive, counter: new BigInt64Array(new SharedArrayBuffer(8)) };
}

const positionAt = ({ length }: SharedArchive, count: bigint): number => length + Number(count % PLACE) * BLOCK;

/** Where the last reserved place ends. */
export const reservedLength = (archive: SharedArchive): number => positionAt(archive, Atomics.load(archive.counter, 0));

/** The position of a place for a sample of `length` bytes, or undefined if the archive is full. */
export function reserve(archive: SharedArchive, length: number): number | undefined {
  for (;;) {
    const count = Atomics.load(archive.counter, 0);
    if (count / PLACE >= archive.room) return undefined;
    const next = count + PLACE + BigInt(length / BLOCK);
    if (Atomics.compareExchange(archive.counter, 0, count, next) === count) return positionAt(archive, count);
  }
}
