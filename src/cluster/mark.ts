/** A cluster run's mark in DIR. By it a joiner knows that it sees the same folder, and that the run has finished. */
import { readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { STATE } from "../output/places.js";

export interface Mark {
  session: string;
  finished: boolean;
}

const pathIn = (output: string): string => join(output, STATE, "cluster.json");

export function readMark(output: string): Mark | undefined {
  try {
    return JSON.parse(readFileSync(pathIn(output), "utf8")) as Mark;
  } catch {
    return undefined;
  }
}

export function writeMark(output: string, mark: Mark): void {
  writeFileSync(`${pathIn(output)}.new`, JSON.stringify(mark));
  renameSync(`${pathIn(output)}.new`, pathIn(output));
}
