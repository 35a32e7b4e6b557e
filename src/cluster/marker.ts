/**
 * A cluster run's mark in DIR. By it a joiner knows that it sees the same folder, and that the run has finished, and `status`
 * knows the joiners.
 */
import { readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { STATE } from "../model/places.js";

export interface JoinerStatus {
  /** Its host name and process id. */
  name: string;
  channels: number;
  /** What it has fetched and not yet uploaded. Null if it shares DIR. */
  not_uploaded: { files: number; bytes: number } | null;
}

export interface Marker {
  session: string;
  finished: boolean;
  /** The joiners, and the wall time at which they were noted. */
  joiners?: { all: JoinerStatus[]; at: number };
}

/** In milliseconds. Joiners that were noted long ago are those of a run that was killed. */
export const JOINERS_NOTED = { every: 1000, validFor: 10_000 };

const pathIn = (output: string): string => join(output, STATE, "cluster.json");

export function readMarker(output: string): Marker | undefined {
  try {
    return JSON.parse(readFileSync(pathIn(output), "utf8")) as Marker;
  } catch {
    return undefined;
  }
}

export function writeMarker(output: string, mark: Marker): void {
  writeFileSync(`${pathIn(output)}.new`, JSON.stringify(mark));
  renameSync(`${pathIn(output)}.new`, pathIn(output));
}

/** Undefined unless a run with joiners is going on. */
export function joinersOf(output: string): JoinerStatus[] | undefined {
  const { all, at = 0 } = readMarker(output)?.joiners ?? {};
  return Date.now() - at < JOINERS_NOTED.validFor ? all : undefined;
}
