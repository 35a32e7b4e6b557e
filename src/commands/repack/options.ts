import { OPTIONS } from "../../options.js";
import { choice, count, flag, folder } from "../../values/kinds.js";

export const REPACK_OPTIONS = {
  output: { kind: folder("DIR2"), alias: "o", help: "Folder for the new archives: empty, or an unfinished repack" },
  shuffle: { kind: flag, default: false, help: "Mix the samples; without it they are in row order" },
  seed: { kind: count(0), default: 0, help: "The same seed gives the same order" },
  unique: { kind: flag, default: false, help: "Keep one sample for each sha256: the first row's" },
  where: { ...OPTIONS.where, help: "Only the rows for which this SQL condition on their columns and results is true" },
  format: {
    kind: choice("tar", "parquet"),
    default: "tar",
    help: "WebDataset archives, or Parquet files with the files inside",
  },
  upload: { ...OPTIONS.upload, help: "Move each finished archive to this bucket" },
  shardSize: OPTIONS.shardSize,
  shardDigits: OPTIONS.shardDigits,
  threads: { ...OPTIONS.threads, shown: "cores", help: "Threads that write archives" },
};

export interface RepackOptions {
  output: string;
  shuffle?: boolean | undefined;
  seed?: number | undefined;
  unique?: boolean | undefined;
  where?: string | undefined;
  format?: "tar" | "parquet" | undefined;
  upload?: string | undefined;
  shardSize?: number | undefined;
  shardDigits?: number | undefined;
  threads?: number | undefined;
  signal?: AbortSignal | undefined;
  onProgress?: ((progress: Repacking) => void) | undefined;
}

export interface Repacking {
  /** The folder's rows, and how many the first pass has seen. */
  rows: number;
  scannedRows: number;
  /** Samples to write, and what is written so far. */
  totalSamples: number;
  samples: number;
  archives: number;
  /** Rows that `unique` has left out. */
  repeats: number;
}
