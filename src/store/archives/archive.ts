/** An archive's record, and its files. */

import { join } from "node:path";
import { STATE } from "../../model/places.js";
import type { Result } from "../../model/result.js";
import type { Outgoing } from "../upload/destination.js";
import { formatOf } from "./format.js";

export interface Archive {
  number: number;
  /** Such as `00000.tar`. */
  name: string;
  /** Until it is finished, it is `file` in `.politeget/`. */
  finished: boolean;
  file: string;
  /** The bytes that its recorded samples take. */
  length: number;
  samples: number;
  began: number;
  /** Of a finished one, unless version 0.1 finished it. */
  description?: Description | undefined;
}

export type FailureCount = [error: string, httpStatus: number | null, rows: number];

/** What an archive's Parquet and stats files say beyond its samples. `schema` is JSON. */
export interface Description {
  schema: string;
  ended: number;
  failures: FailureCount[];
}

export interface Sample {
  result: Result;
  caption: string | undefined;
  /** Where its content starts in the archive. */
  position: number;
}

/** `seq` is the sequence number of its result. */
export type ArchivedSample = Sample & { seq: number };

/** The frontier's table provides it. */
export interface ArchiveStorage {
  all(): Archive[];
  put(archive: Archive, isUploaded?: boolean): void;
  remove(archive: Archive): void;
  move(sample: ArchivedSample, position: number): void;
  /** In the order of their results. */
  samples(archive: Archive): Iterable<ArchivedSample>;
  /** The sequence numbers of its first and last results. */
  firstResult(archive: Archive): number;
  lastResult(archive: Archive): number;
  /** The results that are not `ok`, after one sequence number and up to another. */
  failures(after: number, upTo: number | undefined): FailureCount[];
  /** The `meta` of each of its samples that has one. */
  metas(archive: Archive): Iterable<Result["meta"]>;
}

export function finalPaths(output: string, name: string): { archive: string; parquet: string; stats: string } {
  const stem = join(output, name.slice(0, name.indexOf(".")));
  return { archive: join(output, name), parquet: `${stem}.parquet`, stats: `${stem}_stats.json` };
}

/** The length of its file once it is finished. */
export const finalLength = ({ name, length }: Pick<Archive, "name" | "length">): number =>
  length + formatOf(name).tail.length;

export const unfinishedPath = (output: string, { file }: Pick<Archive, "file">): string => join(output, STATE, file);

export const PARQUET_TYPE = "application/vnd.apache.parquet";

/** The stats file goes last, since tools for img2dataset's output take it for the sign of a finished shard. */
export function objectsOf(name: string, bytes?: number): [Outgoing, ...Outgoing[]] {
  const { parquet, stats } = finalPaths(".", name);
  return [
    { path: name, bytes, contentType: formatOf(name).contentType },
    { path: parquet, contentType: PARQUET_TYPE },
    { path: stats, contentType: "application/json" },
  ];
}
