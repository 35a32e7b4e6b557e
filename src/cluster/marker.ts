/** A cluster run's mark in DIR. By it a joiner knows that it sees the same folder, and that the run has finished. */
import { readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { STATE } from "../model/places.js";

export interface Marker {
  session: string;
  finished: boolean;
}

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
