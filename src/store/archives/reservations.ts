/** The threads of a machine fill one archive at a time. Each reserves a sample's place in counters that they share. */

import type { Archive } from "./archive.js";

/** An archive that a machine, its writer, may fill: `room` more samples, from `length` on. */
export interface OpenArchive extends Pick<Archive, "name" | "file" | "length"> {
  room: number;
}

export interface SharedArchive extends OpenArchive {
  counters: BigInt64Array;
}

const RESERVED = { samples: 0, bytes: 1 };

export function shareArchive(archive: OpenArchive): SharedArchive {
  return { ...archive, counters: new BigInt64Array(new SharedArrayBuffer(16)) };
}

/** Where the last reserved place ends. */
export const reservedLength = ({ length, counters }: SharedArchive): number =>
  length + Number(Atomics.load(counters, RESERVED.bytes));

/** The position of a place for a sample of so many bytes, or undefined if the archive is full. */
export function reserve({ length, room, counters }: SharedArchive, bytes: number): number | undefined {
  if (Atomics.add(counters, RESERVED.samples, 1n) >= room) return undefined;
  return length + Number(Atomics.add(counters, RESERVED.bytes, BigInt(bytes)));
}
